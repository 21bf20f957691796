"""A result under many supernova systematics, from about one chain for each cosmological model."""
