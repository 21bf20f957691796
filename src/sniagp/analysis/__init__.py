"""What is done with likelihoods and posteriors. Nothing here knows CosmoSIS or draws."""
