"""The CosmoSIS side of a scan: any pipeline as cosmological models that can be fitted and sampled."""
