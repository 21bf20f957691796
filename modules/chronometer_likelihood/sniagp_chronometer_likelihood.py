"""The chronometer_likelihood module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.chronometers import ChronometerLikelihoodModule
from sniagp.pipeline.module import connect

setup, execute = connect(ChronometerLikelihoodModule)
