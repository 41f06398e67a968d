"""What users ship: the datapath between two AXI4-Stream ports, plain or protected."""
