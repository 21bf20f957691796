"""A scan's source from a finished chain: its likelihood, less its supernovae, learnt from its rows."""

from sniagp.scan.sources.chain.source import chain_source

__all__ = ["chain_source"]
