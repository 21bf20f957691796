"""Reading finished chains: one reader for each format, all of which give a Posterior."""
