"""The NumPy reference: networks, training, hardening, faults, arithmetic and campaigns."""
