"""Seeded mock samples, with any GP or template planted."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Arrays
from sniagp.cosmology.distances import Distances
from sniagp.data.sample import Sample
from sniagp.data.text import refuse_oversized
from sniagp.errors import InputError
from sniagp.likelihoods.supernovae import SupernovaLikelihood

_COLUMNS = ("IDSURVEY", "RA", "DEC", "c", "x1", "HOST_LOGMASS")  # that a saved mock always keeps


def survey(n: int, seed: int = 0) -> Sample:
    """A survey of n supernovae, over the whole sky, whose redshifts and errors resemble Pantheon+'s.

    Its covariance is dense: beside each row's own error, ten calibration errors vary smoothly with
    redshift, and one follows colour. Its magnitudes are placeholders for `simulate` to replace.
    """
    if n < 1:
        raise InputError(f"A survey needs at least one supernova, not {n}.")
    refuse_oversized("The survey", n)
    rng = np.random.default_rng([seed, 1])
    nearby = rng.random(n) < 0.4
    z = np.where(nearby, 0.01 + rng.gamma(2, 0.011, n), 0.08 + 2.2 * rng.beta(1.6, 10, n))
    z = np.sort(z.round(5))
    columns = {
        "IDSURVEY": 1.0 + (z > 0.08),
        "RA": rng.uniform(0, 360, n),
        "DEC": np.degrees(np.arcsin(rng.uniform(-1, 1, n))),
        "c": rng.normal(0, 0.08, n),
        "x1": rng.normal(0, 1, n),
        "HOST_LOGMASS": rng.normal(10, 0.8, n),
    }
    shifts = np.cos(np.outer(np.log1p(z), np.arange(1, 11)) * 2.5) * 0.012 / np.arange(1, 11)
    shifts = np.column_stack([shifts, 0.1 * columns["c"]])
    covariance = shifts @ shifts.T
    # Intrinsic scatter and photometry, lensing, and peculiar velocities of 250 km/s.
    covariance[np.diag_indices(n)] += rng.uniform(0.1, 0.17, n) ** 2 + (0.055 * z) ** 2 + (0.0018 / z) ** 2
    return replace(Sample.from_arrays(z, 5 * np.log10(z) + 24, covariance, columns=columns), title="Survey")


def simulate(
    sample: Sample, distances: Distances, parameters: Mapping[str, float], seed: int = 0, **model: Any
) -> Sample:
    """`sample` with new magnitudes, drawn from a model whose keywords are SupernovaLikelihood's.

    There is no GP unless a kernel is named. `m` defaults to -19.253, or to 0 for distance moduli.
    """
    sampled = dict.fromkeys(("marginalise_m", "marginalise_gp", "marginalise_templates"), False)
    likelihood = SupernovaLikelihood(sample, **{"kernel": "none", **model, **sampled, "solver": "dense"})
    terms = likelihood.model.templates
    aliases = {term.alias: term.parameter.name for term in terms}
    given = {aliases.get(name.lower(), name.lower()): value for name, value in parameters.items()}
    # Of a template's several amplitudes, those that are not given are 0.
    planted = {term.template for term in terms if term.parameter.name in given}
    values = (
        {"m": sample.m_fiducial} | {t.parameter.name: 0.0 for t in terms if t.template in planted} | given
    )
    likelihood.check_names(values)
    if unused := [name for name in values if name not in likelihood.parameters]:
        raise InputError(
            f"This mock has no use for {', '.join(unused)}. Name the kernel or envelope to plant."
        )
    distances = distances.through(likelihood.design.theory.own_grid)
    expected = likelihood.predict(distances.z, distances.d_a, values, distances.unphysical)
    if np.isnan(expected).any():
        raise InputError("This cosmology has no real, positive distances over the sample's redshifts.")
    noise = likelihood.noise(values).factor.colour(np.random.default_rng(seed).standard_normal(len(sample)))
    return replace(sample, magnitude=expected + noise, title="Mock", notes=())


def save(sample: Sample, table: Path, matrix: Path, comment: str, extra: Arrays) -> None:
    """Writes a table and its total covariance, as `dataset = custom` reads them, with `extra` columns."""
    columns = {
        "zHD": sample.z,
        "zHEL": sample.z_hel,
        "m_b_corr" if sample.m_fiducial else "MU": sample.magnitude,
    }
    columns["error"] = np.sqrt(sample.covariance.diagonal())
    columns |= {name: sample.lookup([name], name) for name in _COLUMNS if name.lower() in sample.columns}
    columns |= {name: x for name, x in extra.items() if name.lower() not in map(str.lower, columns)}
    if not sample.flow.all():
        columns |= {"IS_CALIBRATOR": 1.0 * ~sample.flow, "CEPH_DIST": sample.cepheid_mu}
    rows = np.nan_to_num(np.column_stack(list(columns.values())), nan=-999)
    lines = [f"mock{index + 1:05d} " + " ".join(map(repr, row)) for index, row in enumerate(rows.tolist())]
    table.write_text("\n".join([f"# {comment}", " ".join(["CID", *columns]), *lines, ""]), encoding="utf-8")
    np.save(matrix, sample.covariance)
