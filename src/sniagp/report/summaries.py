"""The tables of `sniagp report` and `sniagp compare`."""

import math

from sniagp.pipeline.chains import Chain
from sniagp.pipeline.comparability import differences, may_hold_planck
from sniagp.report.parameters import SIGMA, M, label, set_by_prior, short, shown
from sniagp.report.tables import Cell, Math, measurement, render, upper_limit

PLANCK_H0 = (67.36, 0.54)  # Planck 2018, as arXiv:2308.05157 quotes it
_PRIOR_NOTE = "* Set in part by the prior: the posterior reaches the edge of its range."


def hubble_tension(chain: Chain) -> float | None:
    """With Planck, in standard deviations. None unless the run measures H0 without Planck."""
    if may_hold_planck(chain):
        return None
    if M in shown(chain) and chain.flat_prior(M) and any(chain.at_edges(M)):
        return None  # H0 only mirrors the prior on m
    for key, scale in (("hubble", 1), ("h0", 100)):
        name = f"cosmological_parameters--{key}"
        if name in chain.columns and not (chain.flat_prior(name) and all(chain.at_edges(name))):
            return abs(scale * chain.mean(name) - PLANCK_H0[0]) / math.hypot(
                scale * chain.error(name), PLANCK_H0[1]
            )
    return None


def _estimate(chain: Chain, name: str) -> Math:
    return measurement(chain.mean(name), chain.error(name), set_by_prior(chain, name))


def _limit(chain: Chain) -> Math:
    return upper_limit(chain.quantile(SIGMA, 0.95), set_by_prior(chain, SIGMA))


def _with_notes(rows: list[list[Cell]], notes: list[str], form: str) -> str:
    marked = any(isinstance(cell, Math) and cell.text.endswith("*") for row in rows for cell in row)
    return render(rows, [_PRIOR_NOTE] * marked + notes, form)


def summary(chain: Chain) -> str:
    names = shown(chain)
    rows: list[list[Cell]] = [[chain.path.name, "mean +- standard deviation"]]
    rows += [[short(name), _estimate(chain, name)] for name in names]
    if SIGMA in names:
        rows.append(["sigma, 95% limit", _limit(chain)])
    rows.append(["ln Z", measurement(*chain.log_z) if chain.log_z else f"not given by {chain.sampler}"])
    if (tension := hubble_tension(chain)) is not None:
        rows.append(["H0 tension with Planck", f"{tension:.1f} sigma"])
    return _with_notes(rows, list(chain.notes), "text")


def _bayes_factors(chains: list[Chain], labels: list[str]) -> tuple[list[Cell], list[str]]:
    """Each chain's ln Z less that of the first chain on the same data, and notes that explain the gaps."""
    cells: list[Cell] = []
    notes: list[str] = []
    references: list[tuple[str, Chain, tuple[float, float]]] = []
    for name, chain in zip(labels, chains):
        if chain.log_z is None:
            cells.append("")
            notes.append(f"{name} has no evidence: {chain.sampler} does not compute one.")
            continue
        for other, reference, (log_z, error) in references:
            if not differences(reference, chain):
                cells.append(measurement(chain.log_z[0] - log_z, math.hypot(chain.log_z[1], error), sign="+"))
                if other != references[0][0]:
                    notes.append(f"{name} is compared with {other}.")
                break
        else:
            for other, reference, _ in references:
                why = ", ".join(differences(reference, chain))
                notes.append(f"No Bayes factor between {name} and {other}: they differ in {why}.")
            references.append((name, chain, chain.log_z))
            cells.append("reference")
    return cells, notes


def comparison(chains: list[Chain], labels: list[str], names: list[str], form: str) -> str:
    """One row for each chain, with the parameters `names`."""
    limits = [Math("sigma, 95%", r"\sigma,\ 95\%")] * (SIGMA in names)
    evidence = [Math("ln Z", r"\ln Z"), Math("Delta ln Z", r"\Delta \ln Z")]
    rows: list[list[Cell]] = [
        ["Chain", *(Math(short(name), label(name)) for name in names), *limits, *evidence]
    ]
    factors, notes = _bayes_factors(chains, labels)
    for chain, title, factor in zip(chains, labels, factors):
        has = shown(chain)
        row: list[Cell] = [title, *(_estimate(chain, name) if name in has else "" for name in names)]
        row += [_limit(chain) if SIGMA in has else "" for _ in limits]
        rows.append([*row, measurement(*chain.log_z) if chain.log_z else "", factor])
    return _with_notes(rows, notes + [note for chain in chains for note in chain.notes], form)
