"""From a design file to the cheapest core that meets it."""
