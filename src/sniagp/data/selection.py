"""From a release or a user's files to a Sample: read, calibrate, cut."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.catalogue import Catalogue, read_supernovae
from sniagp.data.cells import measured
from sniagp.data.covariance import Covariance, sample_covariance
from sniagp.data.goodness import Goodness, fit_supernovae
from sniagp.data.meanings import HELIOCENTRIC, MAGNITUDES, NAMES, REDSHIFTS, choose, magnitude_column
from sniagp.data.options import CalibratedOptions, SampleOptions
from sniagp.data.releases import FILES, RELEASES
from sniagp.data.sample import Sample
from sniagp.data.surveys import survey_name, survey_number
from sniagp.data.tables import NoHeader, Table, read_table
from sniagp.data.text import MISSING, same_name
from sniagp.errors import InputError, nearest

_HUBBLE_LENGTH = 4100.0  # Mpc, for H0 = 73: gives a redshift to a calibrator that has none
_LIKE_A_TOTAL = 0.3  # of the variance. Systematics give a few per cent, and a total matrix about a half.
_MAX_REDSHIFT = 20.0  # anything larger is a velocity


def _open_catalogue(options: SampleOptions) -> Catalogue:
    release = RELEASES[options.dataset]
    path = Path(options.data_file).expanduser() if options.data_file else release.table
    if path is None:
        raise InputError("dataset = custom needs a data_file.")
    if options.columns and not options.data_file:
        raise InputError("columns describes a data_file, but none is given.")
    chosen = [name for name in (options.z_column, options.mag_column) if name]
    try:
        table = read_supernovae(path, [*chosen, *REDSHIFTS, *MAGNITUDES], options.columns)
    except NoHeader as error:
        if len(error.cells) < 2:
            raise
        named = "." not in error.cells[0].replace(",", ".")
        example = " ".join(["name", "z", "mu", "mu_err"][0 if named else 1 :][: len(error.cells)])
        raise InputError(f"{error} Or list them in order, such as columns = {example}") from None
    return Catalogue(
        table, Path(options.metadata_file).expanduser() if options.metadata_file else release.metadata
    )


def _named(catalogue: Catalogue, wanted: tuple[str, ...]) -> Array:
    names = catalogue.names("exclude_names")
    keys = np.array([same_name(name) for name in names])
    for name in wanted:
        if same_name(name) not in keys:
            raise InputError(f"exclude_names: {name} matches no row. {nearest(name, names)}")
    return np.isin(keys, [same_name(name) for name in wanted])


def _from_surveys(catalogue: Catalogue, wanted: tuple[str, ...]) -> Array:
    surveys = catalogue.values(["IDSURVEY"], "exclude_surveys")
    for label in wanted:
        if survey_number(label) not in surveys:
            present = np.unique(surveys[np.isfinite(surveys)])
            names = [survey_name(number) for number in present]
            hint = nearest(label, names).partition(" Valid:")[0] if np.isnan(survey_number(label)) else ""
            listed = ", ".join(
                name if name[0].isdigit() else f"{name} ({x:g})" for name, x in zip(names, present)
            )
            raise InputError(
                f"exclude_surveys: {label} matches no row. The surveys are {listed}. {hint}".strip()
            )
    return np.isin(surveys, [survey_number(label) for label in wanted])


def _allowed(catalogue: Catalogue, options: SampleOptions) -> Array:
    """Which rows pass the cuts that apply to calibrators too."""
    keep = np.ones(len(catalogue.table), dtype=bool)
    if options.exclude_names:
        keep &= ~_named(catalogue, options.exclude_names)
    if options.exclude_surveys:
        keep &= ~_from_surveys(catalogue, options.exclude_surveys)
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


def _redshifts(table: Table, name: str, allowed: Array, cepheid_mu: Array) -> tuple[Array, Array]:
    """The redshifts, and which rows have none. Those are NaN, or for calibrators follow from the distance."""
    z, calibrator = table.numbers(name, blanks=True), ~np.isnan(cepheid_mu)
    if "is_calibrator" in table.columns and np.isnan(z).any():
        allowed = allowed & (measured(table, "is_calibrator") != 1)
    unknown = np.isin(z, MISSING) | (~(z >= 0) & (calibrator | ~allowed))
    table.require(unknown | ~np.isnan(z), name, "is not a finite number")
    table.require(unknown | (z >= 0), name, "is a negative redshift")
    return np.where(unknown, 10 ** (cepheid_mu / 5 - 5) / _HUBBLE_LENGTH, z), unknown


def _heliocentric(
    table: Table, options: SampleOptions, z: Array, z_name: str, flow: Array, keep: Array
) -> tuple[Array, str]:
    """The heliocentric redshifts, and a note if any in the Hubble flow are missing."""
    if not (options.zhel_column or table.find(HELIOCENTRIC)):
        return z, f"No heliocentric redshift in the table: using zHEL = zHD (column {z_name})"
    name = choose(table, "zhel_column", options.zhel_column, HELIOCENTRIC)
    z_hel = measured(table, name)
    unknown = np.isnan(z_hel) | (flow & (z_hel == 0))
    plausible = (np.abs(z_hel - z) < 0.1) & ((z_hel >= 0) | ~flow)
    table.require(plausible | unknown | ~keep, name, f"is negative or far from {z_name}")
    count = np.sum(unknown & flow)
    note = f"{count} rows have no {name}: using zHEL = zHD there" if count else ""
    return np.where(unknown, z, z_hel), note


def _is_mock(catalogue: Catalogue, options: SampleOptions) -> bool:
    """Whether these are the two files of `sniagp simulate`, unsorted. A planted signal may be any size."""
    table = catalogue.table
    paired = Path(options.covmat_file or "").name == f"{table.path.stem}_cov.npy"
    unmoved = catalogue.supernovae == [f"mock{row + 1:05d}" for row in range(len(table))]
    return paired and unmoved and options.covmat_kind == "total"


def _refuse_repeated_rows(table: Table, names: str) -> None:
    first: dict[tuple[str, ...], int] = {}
    for row, cells in enumerate(zip(*table.columns.values())):
        if first.setdefault(cells, row) != row:
            problem = f"repeats row {first[cells] + 1} in every column, and would count twice"
            raise table.error(row, names, problem, "Remove it, or set check_fit = F if the file is right.")


def _check_fit(
    goodness: Goodness, catalogue: Catalogue, covariance: Covariance, options: SampleOptions
) -> None:
    own_files = options.data_file or options.covmat_file
    if not (options.check_fit and own_files):
        return
    table = catalogue.table
    if covariance.diagonal and (names := table.find(NAMES)):
        _refuse_repeated_rows(table, names)
    if goodness.halved and covariance.matrix_share > _LIKE_A_TOTAL:
        raise InputError(
            f"The covariance of {table.path}, from {covariance.origin}, seems to count the errors twice: the "
            f"matrix alone is as large as they are, and {goodness}. Set covmat_kind = total, or "
            "check_fit = F if the files are right."
        )
    if goodness.hopeless and not _is_mock(catalogue, options):
        raise InputError(
            f"{table.path} does not fit its covariance, from {covariance.origin}: {goodness}. The likely "
            "causes are magnitudes that are not standardised, a systematic matrix given as total "
            "(covmat_kind), rows in another order than the matrix, errors that lack the intrinsic scatter, "
            "or a few wrong rows. Set check_fit = F if the files are right."
        )


def _shoes_2016(sample: Sample, magnitude: str) -> Sample:
    if not sample.m_fiducial:
        raise InputError(
            f"calibration = shoes_2016 needs apparent magnitudes, but {magnitude} is a distance modulus."
        )
    shoes = read_table(FILES / "shoes_2016.csv", ["m"])
    return replace(sample, m_measurements=np.column_stack([shoes.numbers("m"), shoes.numbers("m_error")]))


def load_sample(dataset: str = "pantheon_plus", **keywords: Any) -> Sample:
    """Loads a sample. The keywords are the supernovae module's sample options and `calibration`."""
    options = CalibratedOptions.parse({"dataset": dataset, **keywords})
    release, catalogue = RELEASES[options.dataset], _open_catalogue(options)
    table = catalogue.table
    if options.calibration == "cepheids" and release.arbitrary_zero_point and not options.data_file:
        raise InputError(f"{release.title} has no Cepheid calibrators. Set calibration = none.")
    z_name = choose(table, "z_column", options.z_column, REDSHIFTS)
    mag_name = magnitude_column(table, options.mag_column)

    allowed = _allowed(catalogue, options)
    cepheid_mu = np.full(len(table), np.nan)
    if options.calibration == "cepheids":
        cepheid_mu = _cepheid_mu(catalogue, allowed)
    z, no_redshift = _redshifts(table, z_name, allowed, cepheid_mu)
    z_min = options.lowest_z
    flow = allowed & np.isnan(cepheid_mu) & (z > z_min) & (z < options.z_max)
    if not flow.any():
        raise InputError(
            f"No supernova passes the cuts (z_min = {z_min:g}, z_max = {options.z_max:g}) in {table.path}."
        )
    keep = flow | (allowed & ~np.isnan(cepheid_mu))
    table.require((z < _MAX_REDSHIFT) | ~keep, z_name, "is too large for a redshift")
    z_hel, hel_note = _heliocentric(table, options, z, z_name, flow, keep)
    magnitude = table.numbers(mag_name, blanks=True)
    plausible = (magnitude > 0) & (magnitude < 60)
    table.require(plausible | ~keep, mag_name, "is not a magnitude or a distance modulus")

    covariance = sample_covariance(table, options, z_name, mag_name, keep)
    kept = z[keep], z_hel[keep], magnitude[keep]
    matrix = covariance.matrix
    goodness = fit_supernovae(*kept, cepheid_mu[keep], matrix.diagonal() if covariance.diagonal else matrix)
    _check_fit(goodness, catalogue, covariance, options)

    notes = [
        f"{release.title}: {len(table)} rows read from {table.path.name}, {np.sum(~keep)} cut, "
        f"{np.sum(keep & ~flow)} calibrators kept; {keep.sum()} rows used, "
        f"Hubble flow from z = {z[flow].min():g} to {z[flow].max():g}",
        f"Columns {z_name} and {mag_name}; covariance from {covariance.origin}; "
        f"median error {covariance.typical_error:.3f} mag",
        f"Goodness of fit: {goodness}",
    ]
    if options.exclude_surveys:
        names = dict.fromkeys(survey_name(survey_number(label)) for label in options.exclude_surveys)
        notes.append(f"Surveys left out: {', '.join(names)}")
    if cut := np.sum(no_redshift & allowed & ~keep):
        notes.append(f"{cut} rows have no redshift, and are among those cut")
    if placed := np.sum(no_redshift & keep):
        notes.append(f"{placed} calibrators have no redshift: a GP or template takes it from CEPH_DIST")
    if hel_note:
        notes.append(hel_note)
    if options.calibration != "none":
        notes.append(f"SH0ES calibration is on ({options.calibration}); it is in tension with the CMB")
    sample = Sample(
        *kept,
        matrix,
        cepheid_mu[keep],
        catalogue,
        np.flatnonzero(keep),
        release.title,
        arbitrary_zero_point=release.arbitrary_zero_point,
        notes=tuple(notes),
    )
    return _shoes_2016(sample, mag_name) if options.calibration == "shoes_2016" else sample
