"""Everything that a scan prints and writes: the answer, the tables, the figures and the numbers."""
