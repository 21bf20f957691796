"""A mock's rows and best fits, found as a scan finds them, with nothing linearised."""

import configparser
from collections.abc import Sequence

import numpy as np

from sniagp.arrays import Array
from sniagp.chains.names import COSMOLOGICAL
from sniagp.cosmology.batch import distances_at
from sniagp.data.sample import Sample
from sniagp.folders import shipped
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.scan.best_fits import Fit, explore, maximise
from sniagp.scan.curve import Curve
from sniagp.scan.hypotheses import choose_null, model_spaces
from sniagp.scan.rows import Row, no_supernovae, sample_rows
from sniagp.scan.samples import ScannedSample
from sniagp.scan.source import UNPHYSICAL, Evaluation, FreeParameter, Source
from sniagp.scan.space import Space
from sniagp.scan.variants import ALL, ANY, NO_SUPERNOVAE, NONE, Sections, make_variants
from sniagp.solvers.problem import shared_factor

ROWS = (NONE, ANY, ALL, NO_SUPERNOVAE)


def scan_rows(sample: Sample, sections: Sections, curve: Curve) -> dict[str, Row]:
    """Each of ROWS, for a scan of this sample with these variants."""
    variants, skipped = make_variants({}, sample, sections)
    factor = shared_factor(sample.covariance, variants[0].model.covariance_digest)
    scanned = ScannedSample("mock", sample.title, sample.title, variants, skipped, factor)
    rows = [*sample_rows(scanned, curve, cautious=False), no_supernovae(curve)]
    named = {row.name: row for row in rows}
    return {name: named[name] for name in ROWS}


def spaces(probes: Sequence[GaussianProbe], curve: Curve) -> dict[str, Space]:
    """Lambda-CDM as "null" and w0-wa as "full", with these probes and the priors of the default scan."""
    ini = configparser.ConfigParser()
    ini.read(shipped("values/desi_cmb.ini"), encoding="utf-8")
    ranges = {name: text.split() for name, text in ini["cosmological_parameters"].items()}
    z = np.unique(np.concatenate([curve.z, *(probe.redshifts for probe in probes)]))

    def evaluate(points: Array, curve: Curve, lcdm: bool) -> Evaluation:
        distances = distances_at(z, dict(zip(ranges, points.T)))
        ratios = distances.d_m[:, np.searchsorted(z, curve.z)] / (curve.z * (1 + curve.z))
        log_likes = {probe.title: probe.log_likes(distances) for probe in probes}
        status = np.where(distances.unphysical == 0, 0, UNPHYSICAL)
        return Evaluation(curve.vectors(np.log(ratios)), log_likes, status, {})

    parameters = tuple(
        FreeParameter(COSMOLOGICAL + name, float(low), float(high), float(start), f"{low} to {high}")
        for name, (low, start, high) in ranges.items()
    )
    source = Source(parameters=parameters, evaluate=evaluate, identity="mock", name="mock")
    return model_spaces(source, curve, choose_null(source, None))


def _best_fit(row: Row, space: Space, starts: list[Array]) -> Fit:
    fit, scale = explore(space, row.total)
    # A mean of likelihoods can have several peaks, so the best fit of each member is a start too.
    members = [maximise(space, member.total, [fit.point], scale).point for member in row.members]
    return maximise(space, row.total, [fit.point, *starts, *members], scale)


def delta_chi2(row: Row, models: dict[str, Space]) -> float:
    """The least chi-square of w0-wa less that of Lambda-CDM."""
    null = _best_fit(row, models["null"], [])
    full = _best_fit(row, models["full"], list(models["null"].whole(null.values.points)))
    return -2 * (full.log_like - null.log_like)
