"""The cmb module, as CosmoSIS loads it. module.yaml describes it."""

from sniagp.pipeline.module import connect
from sniagp.pipeline.probes import CmbModule

setup, execute = connect(CmbModule)
