"""The chronometer_gp module, as CosmoSIS loads it. module.yaml lists its options, inputs and outputs."""

from sniagp.pipeline.chronometers import ChronometerGpModule
from sniagp.pipeline.module import connect

setup, execute = connect(ChronometerGpModule)
