"""An exported core at work, on a simulator or a board: predicting, comparing and repairing."""
