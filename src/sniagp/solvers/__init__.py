"""Chi-square and log-determinant of the covariance plus a Gaussian process."""
