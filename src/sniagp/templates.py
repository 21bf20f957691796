"""Named systematics: fixed shapes whose amplitudes, in mag, add to the predicted magnitudes."""

from collections.abc import Callable

import numpy as np

from sniagp.arrays import Arrays
from sniagp.data.sample import Sample


def _mass_step(sample: Sample, z_step: float) -> Arrays:
    mass = sample.coordinate(["HOST_LOGMASS"], "templates = mass_step")
    return {"mass_step": np.heaviside(mass - 10, 1) - 0.5}


def _dipole(sample: Sample, z_step: float) -> Arrays:
    return dict(zip(("dipole_x", "dipole_y", "dipole_z"), sample.directions("templates = dipole").T))


# Each gives its shapes under the names of their amplitudes, with NaN where a row's value is missing.
TEMPLATES: dict[str, Callable[[Sample, float], Arrays]] = {
    "low_z_step": lambda sample, z_step: {"low_z_step": 1.0 * (sample.z < z_step)},
    "linear_z": lambda sample, z_step: {"linear_z": sample.z},
    "log_z": lambda sample, z_step: {"log_z": np.log1p(sample.z)},
    "mass_step": _mass_step,
    "dipole": _dipole,
}
