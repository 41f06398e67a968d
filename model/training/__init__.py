"""From rows of data to a network."""
