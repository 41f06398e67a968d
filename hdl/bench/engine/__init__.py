"""The gateware that runs campaigns: it makes the faults, injects them and scores them."""
