"""Reads a Cobaya chain as a Posterior. Neither Cobaya nor CosmoSIS is needed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sniagp.arrays import Array, Arrays
from sniagp.chains.cobaya_info import Info, file_prefix, read_info
from sniagp.chains.cobaya_overlap import refuse_overlap
from sniagp.chains.names import foreign_keys, foreign_name
from sniagp.chains.posterior import OUTER, Posterior, Range, split_columns
from sniagp.chains.rows import Rows, existing, has_rows, leading_comments
from sniagp.chains.weighted import is_in_order, numbered_files, pooled, read_files
from sniagp.errors import InputError, reading

_BOOKKEEPING = re.compile(r"(chi2|minuslogprior)(__.*)?")
_TAIL = 0.01  # Leading rows whose weights are below this share of the mean weight count as adding nothing.


@dataclass(frozen=True, eq=False, kw_only=True)
class CobayaChain(Posterior):
    """Every array is (n,), with one value for each row, and is at a temperature of 1."""

    info: Info  # the run's configuration, as `read_info` gives it
    keys: Mapping[str, str]  # from Cobaya's name for a parameter to its key in `columns` or `fixed`
    chi2s: Arrays  # each column chi2__NAME by NAME, which is a likelihood or a type such as CMB
    minus_log_priors: Arrays  # each column minuslogprior__NAME; "0" sums the priors of single parameters
    log_post: Array


def prior_distribution(prior: Mapping[str, Any]) -> Any:
    """SciPy's frozen distribution, from the `prior` of a parameter in Cobaya's configuration."""
    from scipy import stats  # slow to import, and most priors are flat

    arguments = {name: x for name, x in prior.items() if name not in ("dist", "periodic", "min", "max")}
    kind = prior.get("dist", "uniform").lower()
    if "min" in prior or "max" in prior:
        low, high = prior.get("min", 0.0), prior.get("max", 1.0)
        if kind == "truncnorm":
            mean, width = arguments.get("loc", 0.0), arguments.get("scale", 1.0)
            arguments |= {"a": (low - mean) / width, "b": (high - mean) / width}
        else:
            arguments |= {"loc": low, "scale": high - low}
    return getattr(stats, kind)(**arguments)


def _range(prior: Any) -> Range:
    """From a prior as Cobaya has it: two limits, or a distribution of SciPy's with its arguments."""
    if not isinstance(prior, dict):
        return Range.uniform(prior[0], prior[1])
    flat = prior.get("dist", "uniform").lower() == "uniform"
    if flat and ("min" in prior or "max" in prior):
        return Range.uniform(prior.get("min", 0.0), prior.get("max", 1.0))
    distribution = prior_distribution(prior)
    low, high = map(float, distribution.support())
    return Range(low, high, flat, tuple(distribution.ppf([OUTER, 1 - OUTER])))


def _read_files(root: Path) -> tuple[list[Rows], list[str]]:
    """The run's files, and the names of their columns after the weight and -ln(posterior)."""
    prefix = file_prefix(root)
    paths = numbered_files(prefix) or list(filter(None, [existing(Path(f"{prefix}txt"))]))
    if not paths:
        raise InputError(f"There is no {prefix}1.txt: the run has not written any samples.")
    comments = ((path, line[1:].split()) for path in paths for line in leading_comments(path))
    headers = {path: words for path, words in comments if words[:2] == ["weight", "minuslogpost"]}
    names = next(iter(headers.values()), [])
    if not names and any(map(has_rows, paths)):
        raise InputError(f"{paths[0]} lacks the first line, in which Cobaya names the columns. Put it back.")
    for path, header in headers.items():
        if header != names:
            raise InputError(
                f"{path} and {next(iter(headers)).name} have different columns, and so come from different "
                "runs. Move the older one away."
            )
    return read_files(root, paths, len(names)), names[2:]


def _sampler(root: Path, info: Info) -> tuple[str, str]:
    """The sampler's name, and its kind: "mcmc" or "nested". Both are empty if no file tells."""
    name = next(iter(info["sampler"]), "")
    kind = info["sampler"].get(name, {}).get("sampler_type") or {"polychord": "nested"}.get(name, name)
    if kind not in ("mcmc", "nested", ""):
        raise InputError(f"{root} comes from Cobaya's {name} sampler, which gives no posterior.")
    return name, kind


def _refuse_lost_tail(root: Path, weights: Array) -> None:
    """A nested run's first rows may be skipped only while they carry no weight."""
    if weights[: len(weights) // 100 + 1].mean() > _TAIL * weights.mean():
        raise InputError(
            f"{root} has lost the tails of its posterior, since a nested run has no burn-in. Run cobaya post "
            "again without `skip`."
        )


def _with_prefix(columns: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): values for name, values in columns.items() if name.startswith(prefix)}


def read_cobaya(root: Path, burn: float) -> CobayaChain:
    """`root` is the run's `output`, and `burn` is the share to drop from the start of each Markov chain."""
    with reading(root):
        info = read_info(root)
        sampler, kind = _sampler(root, info)
        refuse_overlap(root, info)
        files, names = _read_files(root)
        if not kind:
            misfits = (files[0].table[:, i] for i, name in enumerate(names, 2) if name.startswith("chi2"))
            kind = "nested" if any(map(is_in_order, misfits)) else "mcmc"
        # `cobaya post` has already cooled a heated chain, and may have dropped its burn-in.
        temperature = 1 if "post" in info else info["sampler"][sampler].get("temperature") or 1
        if info.get("post", {}).get("skip"):
            burn = 0.0
            if kind == "nested":
                _refuse_lost_tail(root, files[0].table[:, 0])
        samples = pooled(root, files, names, burn, kind == "mcmc", temperature)

        params, likelihoods = info["params"], info["likelihood"].values()
        if lacking := [name for name, entry in params.items() if "prior" in entry and name not in names]:
            raise InputError(
                f"{files[0].path} has no column for {lacking[0]}, which {root.name}'s configuration samples. "
                "They come from different runs: put the chain's own .updated.yaml beside it."
            )
        columns, fixed = split_columns(
            {name: values for name, values in samples.columns.items() if not _BOOKKEEPING.fullmatch(name)}
        )
        values = {name: entry.get("value") for name, entry in params.items()}
        fixed |= {name: float(value) for name, value in values.items() if isinstance(value, int | float)}
        templates = re.findall(r"\w+", str([entry.get("templates") for entry in likelihoods]).lower())
        keys = foreign_keys([*columns, *fixed], templates)
        priors = {
            keys[name]: _range(params[name]["prior"]) for name in columns if "prior" in params.get(name, ())
        }

    notes = list(samples.notes)
    if any(entry.get(f"marginalise_{term}") for entry in likelihoods for term in ("gp", "templates")):
        notes.append(f"The systematics that {root.name} integrates out are not shown.")
    chi2 = samples.columns.get("chi2")
    return CobayaChain(
        path=root,
        sampler=f"Cobaya's {sampler or kind}",
        columns={keys[name]: values for name, values in columns.items()},
        weights=samples.weights,
        walkers=samples.walkers,
        log_like=None if chi2 is None else -0.5 * chi2,
        priors=priors,
        fixed={keys[name]: value for name, value in fixed.items()},
        notes=tuple(notes),
        names={keys[x]: foreign_name(keys[x], x, params.get(x, {}).get("latex")) for x in columns},
        info=info,
        keys=keys,
        chi2s=_with_prefix(samples.columns, "chi2__"),
        minus_log_priors=_with_prefix(samples.columns, "minuslogprior__"),
        log_post=samples.log_post,
    )
