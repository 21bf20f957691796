"""The usual names of a table's columns, in order of preference, and the columns that must not be fitted."""

from collections.abc import Sequence

import numpy as np

from sniagp.data.cells import measured
from sniagp.data.tables import Table
from sniagp.data.text import NUMBER, plain
from sniagp.errors import InputError, nearest

NAMES = ("cid", "name", "snid", "sn", "sn_name", "supernova", "object")
REDSHIFTS = ("zhd", "zcmb", "z_hd", "z_cmb", "z", "redshift")
HELIOCENTRIC = ("zHEL", "zHELIO", "z_HEL", "z_HELIO")
_OTHER_MODULI = ("mu_obs", "distance_modulus", "distmod")  # whose errors often go by mu's name
_STANDARDISED = ("m_b_corr", "MU", "MU_SH0ES", "mB_corr", *_OTHER_MODULI, "m_corr", "mag_corr")
_PERHAPS_RAW = ("mag", "magnitude", "mB", "Bmag", "mB_max", "B_max", "m")
MAGNITUDES = (*_STANDARDISED, *_PERHAPS_RAW)
_STRETCHES = ("x1", "s", "stretch", "sBV", "dm15", "delta_m15", "SALT2_x1")
_COLOURS = ("c", "color", "colour", "B-V", "SALT2_c")


def error_names(*quantities: str) -> list[str]:
    """The usual names of the error on a column that is called one of `quantities`.

    SNANA's MUERR_RENORM and DES's MUERR_FINAL come first, since they weigh likely contaminants down.
    """
    forms = (
        "{}ERR_RENORM",
        "{}ERR_FINAL",
        "{}ERR",
        "{}_err",
        "{}_error",
        "d{}",
        "e_{}",
        "sigma_{}",
        "sig_{}",
    )
    rarer = ("err_{}", "error_{}", "delta_{}", "{}_sigma", "{}_sig", "{}_std", "{}_unc", "{}_uncertainty")
    own = [form.format(quantity) for form in (*forms, *rarer) for quantity in dict.fromkeys(quantities)]
    return [*own, "error", "err", "sigma", "uncertainty"]


def choose(table: Table, option: str, chosen: str | None, usual: Sequence[str]) -> str:
    """The column that the user has `chosen` with `option`, or else the first of the `usual` ones."""
    if not chosen:
        return table.first(usual, f"Set {option}, or name the columns in order with the option columns.")
    if (name := table.find([chosen])) is None:
        raise InputError(
            f"{option} = {chosen} is not a column of {table.path}. {nearest(chosen, table.names)}"
        )
    return name


def magnitude_column(table: Table, chosen: str | None) -> str:
    name = choose(table, "mag_column", chosen, MAGNITUDES)
    if chosen or plain(name) in map(plain, _STANDARDISED):
        return name
    for shape in filter(None, (table.find([usual]) for usual in (*_STRETCHES, *_COLOURS))):
        if not any(map(NUMBER.match, table.text(shape))):
            continue
        values = measured(table, shape)
        # The Pantheon tables fill these columns with 0, and a stretch factor's neutral value is 1.
        if not any((np.isnan(values) | (values == neutral)).all() for neutral in (0, 1)):
            raise InputError(
                f"{table.path} has {name} beside a stretch or colour ({shape}), so {name} is not "
                f"standardised. Add a standardised column, or set mag_column = {name} if it is one."
            )
    return name


def error_column(table: Table, magnitude: str, chosen: str | None) -> str:
    usual = error_names(
        magnitude, "mu" if plain(magnitude) in map(plain, _OTHER_MODULI) else plain(magnitude)
    )
    if chosen:
        return choose(table, "error_column", chosen, usual)
    if not table.find(usual) and (name := table.find([f"{magnitude}_err_DIAG"])):
        raise InputError(
            f"{table.path}: {name} is for plots, and Pantheon+ forbids fitting with it. Give the release's "
            f"covmat_file with covmat_kind = total, or set error_column = {name} to use it all the same."
        )
    name = choose(table, "error_column", None, usual)
    if plain(name) == "muerr" and (beams := table.find(["PROBCC_BEAMS"])):
        errors, contaminant = measured(table, name), measured(table, beams) > 0.75
        # Dividing by the root of the chance of being a Type Ia would have doubled these errors, at least.
        if 0 < contaminant.sum() < len(table) and np.median(errors[contaminant]) < 2 * np.median(errors):
            raise InputError(
                f"{table.path}: {name} gives full weight to likely contaminants ({beams}). Add the column "
                f"MUERR_RENORM = MUERR / sqrt(1 - {beams}), or set error_column = {name} to use it as it is."
            )
    return name
