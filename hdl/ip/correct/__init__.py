"""The core that outvotes its faults, with its parts of the data sheet and the testbench."""
