"""The likelihoods, on NumPy arrays."""
