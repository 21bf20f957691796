"""The terms of the supernova model, and the parameters that they own."""
