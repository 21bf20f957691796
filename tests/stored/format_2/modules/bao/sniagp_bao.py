"""The bao module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.module import connect
from sniagp.pipeline.probes import BaoModule

setup, execute = connect(BaoModule)
