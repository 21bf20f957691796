"""The Gaussian process: kernels, envelopes, separations and regression."""
