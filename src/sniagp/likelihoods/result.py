"""What every likelihood returns."""

from typing import NamedTuple


class Result(NamedTuple):
    chi2: float  # with any calibration prior
    log_det: float  # with the terms that marginalising adds

    @property
    def log_like(self) -> float:
        return -0.5 * (self.chi2 + self.log_det)
