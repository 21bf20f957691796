"""What gives a scan its distances and the other data: a CosmoSIS pipeline, or a finished chain."""
