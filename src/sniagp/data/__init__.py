"""Readers, the built-in releases, and the selection of a sample."""
