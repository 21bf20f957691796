"""Distances from an expansion history, modelled or reconstructed."""
