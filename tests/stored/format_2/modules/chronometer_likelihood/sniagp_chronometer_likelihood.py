"""The chronometer_likelihood module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.chronometers import ChronometerLikelihoodModule
from sniagp.pipeline.module import connect

setup, execute = connect(ChronometerLikelihoodModule)
