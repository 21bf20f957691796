"""A CosmoSIS pipeline as the source of a scan."""
