"""The supernovae module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.supernovae import SupernovaeModule
from sniagp.pipeline.module import connect

setup, execute = connect(SupernovaeModule)
