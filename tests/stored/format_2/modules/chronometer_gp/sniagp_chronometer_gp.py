"""The chronometer_gp module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.chronometers import ChronometerGpModule
from sniagp.pipeline.module import connect

setup, execute = connect(ChronometerGpModule)
