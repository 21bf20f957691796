"""Numbers that several layers share. This imports nothing, so that `sniagp --help` stays instant."""

BURN = 0.3  # the share of a Markov chain that is dropped from its start
QUICK = 0.005  # seconds a call, below which a pipeline's calls are not worth sparing or sharing out
