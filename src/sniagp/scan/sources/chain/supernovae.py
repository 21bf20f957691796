"""A chain's own supernovae: which sample they are, and their chi-square at its rows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.cosmology.distances import Grid, GridOptions
from sniagp.data.options import CalibratedOptions
from sniagp.data.releases import RELEASES
from sniagp.data.selection import load_sample
from sniagp.errors import InputError, nearest
from sniagp.likelihoods.supernovae import SupernovaLikelihood
from sniagp.model.linear import M
from sniagp.model.options import ModelOptions
from sniagp.scan.sources.chain.background import Background
from sniagp.scan.sources.chain.contents import Contents, ShownSupernovae

BUILT_IN = tuple(name for name, release in RELEASES.items() if release.table)
NONE = "none"
MATCH = 0.1  # the scatter in chi-square within which we take a stored column to be a likelihood of ours
_TRIAL_ROWS = 200


@dataclass(frozen=True, eq=False)
class OwnSupernovae:
    chi2: Array  # at the fitted rows, with any likelihood that calibrates them; zero if there are none
    options: Mapping[str, Any] | None = None  # of the sample, if it is known
    parameters: tuple[str, ...] = ()
    present: bool = True
    checked: bool = False  # our distances give their stored column
    # If the distances should match a stored column and do not, this says so, for the error message.
    missed: str = ""
    named: bool = False  # only --chain-sample says which they are


def check_name(chain_sample: str | None) -> str | None:
    name = None if chain_sample is None else chain_sample.lower()
    if name not in (None, NONE, *BUILT_IN):
        raise InputError(f"--chain-sample {chain_sample} is unknown. {nearest(str(name), (*BUILT_IN, NONE))}")
    return name


def _computed(contents: Contents, background: Background, rows: Array, options: Mapping[str, Any]) -> Array:
    """-2 ln L at these rows, for these options of the supernovae module."""
    sample = load_sample(**CalibratedOptions.among(options))
    if (shown := contents.supernovae) and shown.fingerprint not in (None, sample.fingerprint()):
        raise InputError(
            f"The supernovae's files have changed since {contents.chain.path} was made: see [{shown.name}] "
            "in its header. Put back the files that it used."
        )
    likelihood = SupernovaLikelihood(sample, **ModelOptions.among(options))
    given: dict[str, Any] = {**contents.fixed, **{key: x[rows] for key, x in contents.chain.columns.items()}}
    if missing := [parameter.name for parameter in likelihood.sampled if parameter.key not in given]:
        raise InputError(f"{contents.chain.path} has no column for the supernovae's {missing[0]}.")
    columns = {p.name: np.broadcast_to(given[p.key], len(rows)) for p in likelihood.sampled}
    z = Grid(max(GridOptions.zmax, sample.z.max()), GridOptions.nz).z
    d_a = background.at(background.parameters.points(rows), z).distances.d_a
    values = ({name: float(column[i]) for name, column in columns.items()} for i in range(len(rows)))
    return -2 * np.array([likelihood.evaluate(z, curve, x).log_like for curve, x in zip(d_a, values)])


def _plain(name: str, contents: Contents) -> dict[str, Any]:
    return {"dataset": name, "kernel": "none", "marginalise_m": M.key not in contents.priors}


def _candidates(contents: Contents, shown: ShownSupernovae, name: str | None) -> Iterator[Mapping[str, Any]]:
    if shown.options and name in (None, CalibratedOptions(**CalibratedOptions.among(shown.options)).dataset):
        yield shown.options
    if not shown.certain or name:
        yield from (_plain(each, contents) for each in ([name] if name else BUILT_IN))
    if not shown.certain and name in (None, "pantheon_plus"):
        yield _plain("pantheon_plus", contents) | {"calibration": "cepheids"}


def _m_prior(contents: Contents, shown: ShownSupernovae, rows: Array) -> dict[str, str]:
    """The option that stands for a Gaussian prior on a sampled m, and for any likelihood of m alone."""
    if M.key not in shown.parameters:
        return {}
    m, prior = contents.chain.columns[M.key][rows], contents.priors[M.key]
    chi2 = np.broadcast_to(shown.calibration, contents.chi2.shape)[rows] - 2 * prior.log_density(m)
    if np.ptp(chi2) < 1e-6:
        return {}
    parabola = np.polyfit(m - m.mean(), chi2, 2)
    if np.std(chi2 - np.polyval(parabola, m - m.mean())) > MATCH or parabola[0] <= 0:
        raise InputError(
            f"The calibration of the supernovae in {contents.chain.path} is not a Gaussian in their absolute "
            "magnitude, so the scan cannot repeat it. Scan a chain that has a Gaussian one, or none."
        )
    return {"m_prior": f"gaussian {m.mean() - parabola[1] / 2 / parabola[0]:.5f} {parabola[0] ** -0.5:.4g}"}


def _own(
    contents: Contents, shown: ShownSupernovae, rows: Array, chi2: Array, options: Mapping[str, Any] | None
) -> OwnSupernovae:
    chi2 = chi2 + np.broadcast_to(shown.calibration, contents.chi2.shape)[rows]
    if options is None:
        return OwnSupernovae(chi2, None, shown.parameters)
    usual = vars(CalibratedOptions())
    given = vars(CalibratedOptions(**CalibratedOptions.among(options)))
    kept = {name: value for name, value in given.items() if name == "dataset" or value != usual[name]}
    kept |= {"m_prior": options["m_prior"]} if options.get("m_prior") else _m_prior(contents, shown, rows)
    return OwnSupernovae(chi2, kept, shown.parameters)


def _from_column(
    contents: Contents, shown: ShownSupernovae, background: Background, rows: Array, name: str | None
) -> OwnSupernovae:
    """A stored column can be taken away whatever its sample was."""
    assert shown.chi2 is not None
    trial, missed = rows[:: max(len(rows) // _TRIAL_ROWS, 1)], ""
    for options in _candidates(contents, shown, name):
        with suppress(InputError):  # its files may be elsewhere, or its m of another kind
            scatter = np.std(_computed(contents, background, trial, options) - shown.chi2[trial])
            if scatter < MATCH:
                return replace(_own(contents, shown, rows, shown.chi2[rows], options), checked=True)
            missed = missed or f"the stored chi-square of {shown.name} by {scatter:.2g}"
    if name:
        raise InputError(
            f"--chain-sample {name} does not give the stored chi-square of {shown.name} in "
            f"{contents.chain.path}. Leave it out, since that column is enough, or give the chain's model "
            "with --model."
        )
    return replace(
        _own(contents, shown, rows, shown.chi2[rows], None), missed=missed if shown.certain else ""
    )


def named_supernovae(contents: Contents, background: Background, rows: Array, name: str) -> OwnSupernovae:
    """As if the chain held this built-in sample as released, or none."""
    if name == NONE:
        return OwnSupernovae(np.zeros(len(rows)), present=False, named=True)
    shown = contents.supernovae or ShownSupernovae(
        name=name, parameters=tuple(contents.priors.keys() & {M.key})
    )
    options = _plain(name, contents)
    return replace(
        _own(contents, shown, rows, _computed(contents, background, rows, options), options), named=True
    )


def own_supernovae(
    contents: Contents, background: Background, rows: Array, name: str | None
) -> OwnSupernovae:
    """`name` is that of --chain-sample."""
    shown, path = contents.supernovae, contents.chain.path
    if shown and name == NONE:
        raise InputError(
            f"--chain-sample none is wrong: {path} holds the supernovae {shown.name}. Leave it out."
        )
    if shown and shown.chi2 is not None:
        return _from_column(contents, shown, background, rows, name)
    if shown and shown.certain and shown.options is not None:
        dataset = CalibratedOptions(**CalibratedOptions.among(shown.options)).dataset
        if name not in (None, dataset):
            raise InputError(
                f"--chain-sample {name} is wrong: the header of {path} has {dataset}. Leave it out."
            )
        return _own(
            contents, shown, rows, _computed(contents, background, rows, shown.options), shown.options
        )
    if not shown and not contents.unidentified:
        if name not in (None, NONE) and contents.all_ours:
            raise InputError(f"--chain-sample {name} is wrong: {path} holds no supernovae. Leave it out.")
        name = name or NONE
    if name is None:
        suspects = [shown.name] if shown else contents.unidentified
        raise InputError(
            f"{path} does not show which supernovae it holds, if any, among {', '.join(suspects)}. Name them "
            f"with --chain-sample: {', '.join(BUILT_IN)} or {NONE}."
        )
    return named_supernovae(contents, background, rows, name)
