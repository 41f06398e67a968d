"""Hardware-in-the-loop simulation of fault-tolerant RBF networks."""
