"""The checks on a CosmoSIS run, its outputs and its record, and every use of the insides of CosmoSIS."""
