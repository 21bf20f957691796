"""Reads a chain in GetDist's plain format, as CosmoMC, MontePython and the Planck archive have it."""

import re
from pathlib import Path

import numpy as np

from sniagp.chains.names import FOREIGN, foreign_keys, foreign_name, usual_name
from sniagp.chains.posterior import Posterior, Range, split_columns
from sniagp.chains.rows import existing, uncompressed
from sniagp.chains.weighted import is_in_order, numbered_files, pooled, read_files
from sniagp.errors import InputError, reading

_BOOKKEEPING = re.compile(r"(chi2|minuslogprior)(_.*)?")
_ENDINGS = (r"\.(txt|paramnames|ranges|properties\.ini)$", r"[._]\d+\.txt$")


def getdist_root(path: Path) -> Path | None:
    """What comes before .paramnames, given that or one of the run's files. None if there is no such run."""
    stems = [str(path), *(re.sub(ending, "", str(uncompressed(path))) for ending in _ENDINGS)]
    return next((Path(stem) for stem in stems if Path(f"{stem}.paramnames").is_file()), None)


def _range(low: float | None, high: float | None) -> Range:
    """The format gives a prior's limits and not its shape, so one with two limits is taken to be flat."""
    if low is not None and high is not None:
        return Range.uniform(low, high)
    limits = -np.inf if low is None else low, np.inf if high is None else high
    return Range(*limits, False, limits)


def _key(key: str, name: str, label: str) -> str:
    """MontePython stores some parameters times a power of ten, which only their labels show."""
    scaled = label.startswith("10") and not usual_name(key).label.startswith("10")
    return FOREIGN + name if scaled else key


def read_getdist(root: Path, burn: float) -> Posterior:
    """`burn` is the share to drop from the start of each Markov chain."""
    from getdist import IniFile, ParamNames
    from getdist.parampriors import ParamBounds

    paths = numbered_files(f"{root}_") or numbered_files(f"{root}.")
    if not (paths := paths or list(filter(None, [existing(Path(f"{root}.txt"))]))):
        raise InputError(f"There is no {root}_1.txt or {root}.txt beside {root.name}.paramnames.")
    ranges, record = Path(f"{root}.ranges"), Path(f"{root}.properties.ini")
    with reading(root):
        parameters = ParamNames(f"{root}.paramnames").names
        bounds = ParamBounds(str(ranges) if ranges.is_file() else None)
        properties = IniFile(str(record) if record.is_file() else None)
        burn = 0.0 if properties.bool("burn_removed", False) else burn
        kind, temperature = properties.string("sampler", ""), properties.float("temperature", 1.0)
    names = [parameter.name for parameter in parameters]
    if len(set(names)) < len(names):
        raise InputError(f"{root}.paramnames names {max(names, key=names.count)} twice. Rename one of them.")
    files = read_files(root, paths, len(names) + 2)
    kind = kind or ("nested" if is_in_order(files[0].table[:, 1]) else "mcmc")
    samples = pooled(root, files, names, burn, kind == "mcmc", temperature)

    columns, fixed = split_columns(
        {name: values for name, values in samples.columns.items() if not _BOOKKEEPING.fullmatch(name)}
    )
    fixed |= bounds.fixedValueDict()
    labels = {parameter.name: parameter.label or "" for parameter in parameters}
    keys = {x: _key(key, x, labels.get(x, "")) for x, key in foreign_keys([*columns, *fixed], []).items()}
    sampled = [parameter.name for parameter in parameters if not parameter.isDerived]
    return Posterior(
        path=root,
        sampler="GetDist's format",
        columns={keys[name]: values for name, values in columns.items()},
        weights=samples.weights,
        walkers=samples.walkers,
        priors={keys[x]: _range(bounds.getLower(x), bounds.getUpper(x)) for x in sampled if x in columns},
        fixed={keys[name]: value for name, value in fixed.items()},
        notes=samples.notes,
        names={keys[name]: foreign_name(keys[name], name, labels[name]) for name in columns},
    )
