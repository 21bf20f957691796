"""The only code that imports CosmoSIS: modules, the data block and chains."""
