"""The Amaranth gateware and the host driver that speaks to it."""
