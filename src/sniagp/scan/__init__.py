"""The scan: a cosmological result under each supernova systematic. study.py joins its steps."""
