"""The core that announces its faults, with its parts of the data sheet and the testbench."""
