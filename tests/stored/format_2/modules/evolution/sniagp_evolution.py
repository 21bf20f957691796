"""The evolution module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.evolution import EvolutionModule
from sniagp.pipeline.module import connect

setup, execute = connect(EvolutionModule)
