"""The bao and cmb modules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from cosmosis import DataBlock

from sniagp.data.probes import BaoOptions, CmbOptions, load_bao, load_cmb
from sniagp.errors import InputError
from sniagp.likelihoods.bao import BaoLikelihood
from sniagp.likelihoods.cmb import NO_HORIZON, CmbLikelihood
from sniagp.options import Options
from sniagp.pipeline.block import COSMOLOGY, LikelihoodWriter, number
from sniagp.pipeline.distance_section import SECTION, read_curve, read_distances, read_unphysical
from sniagp.pipeline.module import Module


@dataclass(frozen=True, kw_only=True)
class BaoName(Options):
    like_name: str = "bao"


@dataclass(frozen=True, kw_only=True)
class CmbName(Options):
    like_name: str = "cmb"


class BaoModule(Module):
    name = "bao"
    option_classes = (BaoOptions, BaoName)

    def __init__(self, options: Mapping[str, str], say: Callable[[str], None]) -> None:
        self.probe = BaoLikelihood(load_bao(**BaoOptions.among(options)))
        self.fingerprint = self.probe.fingerprint()
        self._write = LikelihoodWriter(BaoName(**BaoName.among(options)).like_name, len(self.probe))
        z = self.probe.data.z
        say(f"{self.probe.title}: {len(z)} measurements, z = {z.min():g} to {z.max():g}")

    def execute(self, block: DataBlock) -> None:
        z, d_m, unphysical = read_distances(block, b"d_m")
        rs_zdrag = number(block, SECTION, "rs_zdrag") if block.has_value(SECTION, "rs_zdrag") else None
        self._write(
            block, *self.probe.evaluate(z, d_m, read_curve(block, b"h", len(z)), rs_zdrag, unphysical)
        )


class CmbModule(Module):
    name = "cmb"
    option_classes = (CmbOptions, CmbName)

    def __init__(self, options: Mapping[str, str], say: Callable[[str], None]) -> None:
        self.probe = CmbLikelihood(load_cmb(**CmbOptions.among(options)))
        self.fingerprint = self.probe.fingerprint()
        self._write = LikelihoodWriter(CmbName(**CmbName.among(options)).like_name, len(self.probe))
        self._inputs = [(COSMOLOGY if name.startswith("om") else SECTION, name) for name in self.probe.inputs]
        say(f"Using {self.probe.title}: {', '.join(self.probe.data.quantities)}")
        if self.probe.caveat:
            say(self.probe.caveat)

    def execute(self, block: DataBlock) -> None:
        if not block.has_value(SECTION, "thetastar"):
            raise InputError(NO_HORIZON)
        model = {name: number(block, section, name) for section, name in self._inputs}
        self._write(block, *self.probe.evaluate(model, read_unphysical(block)))
