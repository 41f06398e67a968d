"""Simulators of the gateware. Each is a transport for the one host driver."""
