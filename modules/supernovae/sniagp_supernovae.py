"""The supernovae module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.module import connect
from sniagp.pipeline.supernovae import SupernovaeModule

setup, execute = connect(SupernovaeModule)
