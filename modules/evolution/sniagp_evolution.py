"""The evolution module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.evolution import EvolutionModule
from sniagp.pipeline.module import connect

setup, execute = connect(EvolutionModule)
