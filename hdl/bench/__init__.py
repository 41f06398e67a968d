"""The instrument: the design that runs campaigns, in a simulator or on a board."""
