"""The distances module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.distances import DistancesModule
from sniagp.pipeline.module import connect

setup, execute = connect(DistancesModule)
