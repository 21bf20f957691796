"""The supernovae module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.module import connect
from sniagp.pipeline.supernovae import SupernovaeModule

setup, execute = connect(SupernovaeModule)
