"""The bao and cmb modules, and what they share with chronometer_likelihood."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from cosmosis import DataBlock
from cosmosis.runtime.parameter import Parameter

from sniagp.data.probes import BaoOptions, CmbOptions, Measurements, describe, load_bao, load_cmb
from sniagp.errors import InputError
from sniagp.likelihoods.bao import BaoLikelihood
from sniagp.likelihoods.cmb import NO_HORIZON, CmbLikelihood
from sniagp.likelihoods.gaussian import GaussianProbe, Prediction
from sniagp.model.parameters import COSMOLOGY
from sniagp.options import Options
from sniagp.pipeline.block import LikelihoodWriter, NumberReader, has
from sniagp.pipeline.distance_section import SECTION, DistanceReader, read_unphysical
from sniagp.pipeline.module import Module, OverlapOptions
from sniagp.pipeline.runs import hooks, record
from sniagp.pipeline.runs.overlap import shared_redshifts

logger = logging.getLogger(__name__)

# The standard library's likelihoods of the CMB's acoustic peaks.
_FULL_CMB = ("planck*", "npipe", "hillipop", "wmap*", "shift", "act_dr6", "act_dr6_lite")
GEOMETRY_ALONE = (
    "The limit on the neutrino mass uses geometry alone, since a compressed CMB omits the effect of "
    "neutrinos on lensing."
)


@dataclass(frozen=True, kw_only=True)
class BaoName(Options):
    like_name: str = "bao"


@dataclass(frozen=True, kw_only=True)
class CmbName(Options):
    like_name: str = "cmb"


class ProbeModule(Module):
    """Compares what `predict` finds in the block with the data of a Gaussian probe."""

    probe: GaussianProbe

    def use(self, probe: GaussianProbe, like_name: str) -> None:
        self.probe, self.like_name, self.fingerprint = probe, like_name, probe.fingerprint()
        self._write = LikelihoodWriter(like_name, len(probe))

    def predict(self, block: DataBlock) -> Prediction:
        raise NotImplementedError

    def execute(self, block: DataBlock) -> None:
        prediction = self.predict(block)
        self._write(block, *self.probe.compare(prediction))
        if self.fisher:
            block["data_vector", f"{self.like_name}_theory"] = prediction.values
            block["data_vector", f"{self.like_name}_inverse_covariance"] = self.probe.precision


def _refuse_replaced_horizon(block: DataBlock) -> None:
    """CAMB overwrites a sampled rs_zdrag and says nothing, but the block's log shows it."""
    log = hooks.log(block)
    given = takewhile(lambda entry: entry[0] != "MODULE-START", log)
    if ("WRITE-OK", SECTION, "rs_zdrag") in given and ("REPLACE-OK", SECTION, "rs_zdrag") in log:
        raise InputError(
            "An earlier module computes rs_zdrag, so the one in the values file would be ignored. Remove it."
        )


class BaoModule(ProbeModule):
    name = "bao"
    option_classes = (BaoOptions, BaoName, OverlapOptions)
    double_counting = "Two sets of BAO that share a redshift often share their survey."
    probe: BaoLikelihood

    def __init__(self, options: Mapping[str, str]) -> None:
        data = load_bao(**BaoOptions.among(options))
        self.use(BaoLikelihood(data), BaoName(**BaoName.among(options)).like_name)
        self.claims = self.probe.redshifts.tolist()
        if shared_redshifts(self.claims, load_bao().z):
            self.overlaps = ("desi*",)
        self._distances, self._checked = DistanceReader(self.probe.to_data.own_grid, b"d_m", b"h"), False
        self._ruler = NumberReader([(SECTION, "rs_zdrag", math.nan)])
        logger.info(f"{data.title}: {len(data.z)} measurements, z = {data.z.min():g} to {data.z.max():g}")
        for line in describe(data):
            logger.info(line)

    def predict(self, block: DataBlock) -> Prediction:
        if not self._checked:
            _refuse_replaced_horizon(block)
            self._checked = True
        z, d_m, h, unphysical = self._distances(block)
        rs_zdrag = self._ruler(block)["rs_zdrag"]
        return self.probe.on_grid(z, d_m, h, None if math.isnan(rs_zdrag) else rs_zdrag, unphysical)


class CmbModule(ProbeModule):
    name = "cmb"
    option_classes = (CmbOptions, CmbName, OverlapOptions)
    probe: CmbLikelihood

    def __init__(self, options: Mapping[str, str]) -> None:
        data = load_cmb(**CmbOptions.among(options))
        self.use_data(data, CmbName(**CmbName.among(options)).like_name)
        if data.quantities == ("ombh2",):
            self.claims = self.overlaps = ("bbn",)
            self.double_counting = "It is a prior on ombh2 too, so nucleosynthesis would count twice."
        else:
            self.claims, self.overlaps = ("cmb",), _FULL_CMB
            self.double_counting = "It measures the same sky, so the CMB would count twice."
        logger.info(f"Using {data.title}: {', '.join(data.quantities)}")
        for line in describe(data):
            logger.info(line)
        if data.caveat:
            logger.info(data.caveat)

    def use_data(self, data: Measurements, like_name: str) -> None:
        self.use(CmbLikelihood(data), like_name)
        self._inputs = NumberReader(
            (COSMOLOGY if name.startswith("om") else SECTION, name, None) for name in self.probe.inputs
        )

    def cmb_record(self) -> tuple[str, float | None]:
        """For the chain's header: the dataset, and the neutrino mass in eV that its ommh2 assumed."""
        return self.probe.data.dataset, self.probe.data.assumed_mnu

    def check(self, varied: Mapping[str, Parameter]) -> None:
        """Refuses a user's prior that cannot serve a varied neutrino mass, and notes what any other omits."""
        data = self.probe.data
        masses = [key.split("--")[1] for key in record.NEUTRINO_MASSES if key in varied]
        if not masses or data.quantities == ("ombh2",):
            return
        mixed = [name for name in ("ommh2", "R") if name in data.quantities]
        if mixed and data.dataset == "custom":
            raise InputError(
                f"{masses[0]} is varied, but {mixed[0]} in the CMB's data_file includes the neutrino mass "
                f"that its own fit assumed, so the limit on {masses[0]} would be wrong. Give ombch2 or omch2 "
                f"in place of {mixed[0]}, use a built-in dataset, or fix {masses[0]}."
            )
        if GEOMETRY_ALONE not in data.caveat:
            self.probe.data = replace(data, caveat=f"{data.caveat} {GEOMETRY_ALONE}".strip())
            logger.info(GEOMETRY_ALONE)

    def predict(self, block: DataBlock) -> Prediction:
        try:
            model = self._inputs(block)
        except InputError:
            if not has(block, SECTION, "thetastar"):
                raise InputError(NO_HORIZON) from None
            raise
        return self.probe.from_values(model, read_unphysical(block))
