"""The seven CosmoSIS modules, and `connect`, which turns each into what CosmoSIS loads."""
