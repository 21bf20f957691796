"""The distances module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.distances import DistancesModule
from sniagp.pipeline.module import connect

setup, execute = connect(DistancesModule)
