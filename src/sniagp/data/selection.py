"""From a release or a user's files to a Sample: read, calibrate, cut."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.catalogue import HELIOCENTRIC, MAGNITUDES, REDSHIFTS, Catalogue, error_names, same_name
from sniagp.data.matrices import KINDS, read_covariance
from sniagp.data.releases import FILES, RELEASES
from sniagp.data.sample import Sample
from sniagp.data.tables import Table, read_table
from sniagp.errors import InputError, nearest
from sniagp.options import Options, between, choice

_MAX_TYPICAL_ERROR = 3.0  # mag. An inverse taken for a covariance, or the reverse, gives about 7.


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


@dataclass(frozen=True, kw_only=True)
class CalibratedOptions(SampleOptions):
    calibration: str = choice("none", ("none", "cepheids", "shoes_2016"))


def _magnitude_column(catalogue: Catalogue, options: SampleOptions) -> str:
    table = catalogue.table
    name = catalogue.column("mag_column", options.mag_column, MAGNITUDES)
    shapes = (np.nan_to_num(table.numbers(x, blanks=True)) for x in ("x1", "c") if x in table.columns)
    if name.lower() == "mb" and not options.mag_column and any(values.any() for values in shapes):
        raise InputError(
            f"{table.path} has mB beside non-zero x1 or c, so mB is not standardised. "
            "Add a standardised column, or set mag_column = mB if it is one."
        )
    return name


def _covariance(catalogue: Catalogue, options: SampleOptions, magnitude: str) -> tuple[Array, str]:
    """The total covariance of the whole table, and where it came from."""
    table, release = catalogue.table, RELEASES[options.dataset]
    if options.covmat_file and not options.covmat_kind:
        raise InputError(f"Say what {options.covmat_file} holds: set covmat_kind to {', '.join(KINDS)}.")
    if not options.covmat_file and options.covmat_kind not in (None, release.covmat_kind):
        raise InputError(f"covmat_kind = {options.covmat_kind} describes a covmat_file, but none is given.")
    path = Path(options.covmat_file).expanduser() if options.covmat_file else release.matrix
    kind = options.covmat_kind or release.covmat_kind
    if path and kind and kind != "systematic":
        return read_covariance(path, len(table), kind), f"{path.name} ({kind})"
    name = catalogue.column("error_column", options.error_column, error_names(magnitude))
    errors = table.numbers(name)
    if path and kind:
        table.require(errors >= 0, name, "is negative")
        return read_covariance(path, len(table), kind, errors), f"{path.name} plus column {name}"
    table.require(errors > 0, name, "is not positive")
    return np.diag(errors**2), f"column {name} alone"


def _check_order(table: Table, z_name: str, original: Path) -> None:
    """A table that borrows a release's matrix must keep the release's rows in their order."""
    theirs = read_table(original, REDSHIFTS)
    if len(theirs) == len(table):  # the matrix reader explains any other size
        z = theirs.numbers(theirs.first(REDSHIFTS))
        problem = f"is not that row's redshift in {original.name}, whose order the matrix follows"
        table.require(np.abs(table.numbers(z_name) - z) < 0.02, z_name, problem)


def _listed(option: str, wanted: tuple[str, ...], labels: list[str]) -> Array:
    """Which rows carry one of the `wanted` labels."""
    keys = np.array([same_name(label) for label in labels])
    for label in wanted:
        if same_name(label) not in keys:
            raise InputError(f"{option}: {label} matches no row. {nearest(label, labels)}")
    return np.isin(keys, [same_name(label) for label in wanted])


def _allowed(catalogue: Catalogue, options: SampleOptions) -> Array:
    """Which rows pass the cuts that apply to calibrators too."""
    keep = np.ones(len(catalogue.table), dtype=bool)
    if options.exclude_names:
        keep &= ~_listed("exclude_names", options.exclude_names, catalogue.names("exclude_names"))
    if options.exclude_surveys:
        surveys = [f"{survey:g}" for survey in catalogue.values(["IDSURVEY"], "exclude_surveys")]
        keep &= ~_listed("exclude_surveys", options.exclude_surveys, surveys)
    if options.selection == "spectroscopic":
        types = catalogue.values(["TYPE"], "selection = spectroscopic")
        if np.isnan(types).any():
            raise InputError(
                f"selection = spectroscopic needs every row's TYPE, but row {np.argmax(np.isnan(types)) + 1} "
                f"of {catalogue.table.path} has none. Give the release's own metadata_file."
            )
        keep &= types == 1
    return keep


def _cepheid_mu(catalogue: Catalogue, allowed: Array) -> Array:
    purpose = "calibration = cepheids"
    calibrator = catalogue.values(["IS_CALIBRATOR"], purpose) == 1
    mu = catalogue.values(["CEPH_DIST"], purpose)
    if not (calibrator & allowed).any():
        raise InputError(f"{purpose}, but no selected row has IS_CALIBRATOR = 1.")
    if (unknown := calibrator & ~(mu > 0)).any():
        raise InputError(
            f"{catalogue.table.path}, row {np.argmax(unknown) + 1}: a calibrator has no CEPH_DIST."
        )
    return np.where(calibrator, mu, np.nan)


def _open_catalogue(options: SampleOptions) -> Catalogue:
    release = RELEASES[options.dataset]
    path = Path(options.data_file).expanduser() if options.data_file else release.table
    if path is None:
        raise InputError("dataset = custom needs a data_file.")
    chosen = [name.lower() for name in (options.z_column, options.mag_column) if name]
    table = read_table(path, [*chosen, *REDSHIFTS, *MAGNITUDES])
    return Catalogue(
        table, Path(options.metadata_file).expanduser() if options.metadata_file else release.metadata
    )


def load_sample(dataset: str = "pantheon_plus", **keywords: Any) -> Sample:
    """Loads a sample. The keywords are the supernovae module's sample options and `calibration`."""
    options = CalibratedOptions.parse({"dataset": dataset, **keywords})
    release, catalogue = RELEASES[options.dataset], _open_catalogue(options)
    table = catalogue.table
    if options.calibration == "cepheids" and release.arbitrary_zero_point and not options.data_file:
        raise InputError(f"{release.title} has no Cepheid calibrators. Set calibration = none.")

    z_name = catalogue.column("z_column", options.z_column, REDSHIFTS)
    z = table.numbers(z_name)
    table.require(z >= 0, z_name, "is a negative redshift")
    has_hel = options.zhel_column or table.find(HELIOCENTRIC)
    hel_name = catalogue.column("zhel_column", options.zhel_column, HELIOCENTRIC) if has_hel else z_name
    z_hel = table.numbers(hel_name)
    table.require((z_hel >= 0) & (np.abs(z_hel - z) < 0.1), hel_name, f"is negative or far from {z_name}")
    mag_name = _magnitude_column(catalogue, options)
    magnitude = table.numbers(mag_name)
    table.require((magnitude > 0) & (magnitude < 60), mag_name, "is not a magnitude or a distance modulus")

    allowed = _allowed(catalogue, options)
    cepheid_mu = _cepheid_mu(catalogue, allowed) if options.calibration == "cepheids" else z * np.nan
    z_min = release.z_min if options.z_min is None else options.z_min
    flow = allowed & np.isnan(cepheid_mu) & (z > z_min) & (z < options.z_max)
    if not flow.any():
        raise InputError(f"No supernova passes the cuts (z_min = {z_min:g}, z_max = {options.z_max:g}).")
    keep = flow | (allowed & ~np.isnan(cepheid_mu))

    if options.data_file and release.table and not options.covmat_file:
        _check_order(table, z_name, release.table)
    covariance, origin = _covariance(catalogue, options, mag_name)
    typical = np.median(np.sqrt(covariance.diagonal()))
    if typical > _MAX_TYPICAL_ERROR:
        raise InputError(
            f"{origin} gives a median error of {typical:.1f} mag. Check covmat_kind and the units."
        )

    notes = [
        f"{release.title}: {len(table)} rows read from {table.path.name}, {np.sum(~keep)} cut, "
        f"{np.sum(keep & ~flow)} calibrators kept; {keep.sum()} rows used, "
        f"Hubble flow from z = {z[flow].min():g} to {z[flow].max():g}",
        f"Columns {z_name} and {mag_name}; covariance from {origin}; median error {typical:.3f} mag",
    ]
    if not has_hel:
        notes.append(f"No heliocentric redshift in the table: using zHEL = zHD (column {z_name})")
    if options.calibration != "none":
        notes.append(f"SH0ES calibration is on ({options.calibration}); it is in tension with the CMB")
    measurements = None
    if options.calibration == "shoes_2016":
        shoes = read_table(FILES / "shoes_2016.csv", ["m"])
        measurements = np.column_stack([shoes.numbers("m"), shoes.numbers("m_error")])
    sample = Sample(
        z[keep],
        z_hel[keep],
        magnitude[keep],
        covariance if keep.all() else covariance[np.ix_(keep, keep)],
        cepheid_mu[keep],
        catalogue,
        np.flatnonzero(keep),
        release.title,
        measurements,
        release.arbitrary_zero_point,
        tuple(notes),
    )
    if measurements is not None and not sample.m_fiducial:
        raise InputError(
            f"calibration = shoes_2016 needs apparent magnitudes, but {mag_name} is a distance modulus."
        )
    return sample
