"""The options that choose a supernova sample."""

import math
from dataclasses import dataclass

from sniagp.data.matrices import KINDS
from sniagp.data.releases import RELEASES
from sniagp.options import Options, between, choice


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    dataset: str = choice("pantheon_plus", RELEASES)
    z_min: float | None = between(None, 0, math.inf)
    z_max: float = between(math.inf, 0, math.inf)
    selection: str = choice("all", ("all", "spectroscopic"))
    exclude_surveys: tuple[str, ...] = ()
    exclude_names: tuple[str, ...] = ()
    data_file: str | None = None
    covmat_file: str | None = None
    covmat_kind: str | None = choice(None, KINDS)
    metadata_file: str | None = None
    z_column: str | None = None
    zhel_column: str | None = None
    mag_column: str | None = None
    error_column: str | None = None
    columns: tuple[str, ...] = ()
    check_fit: bool = True

    @property
    def lowest_z(self) -> float:
        """`z_min`, or else the release's own cut."""
        return RELEASES[self.dataset].z_min if self.z_min is None else self.z_min


@dataclass(frozen=True, kw_only=True)
class CalibratedOptions(SampleOptions):
    calibration: str = choice("none", ("none", "cepheids", "shoes_2016"))
