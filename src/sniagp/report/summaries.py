"""The tables of `sniagp report` and `sniagp compare`."""

from collections.abc import Iterator

from sniagp.analysis.summary import Summary
from sniagp.chains.summaries import BayesFactor
from sniagp.model.kernels import SIGMA
from sniagp.report.cells import PRIOR_NOTE, Cell, Math, interval, measurement, upper_limit
from sniagp.report.parameters import typeset
from sniagp.report.tables import render

_LOG_Z = Math("ln Z", r"\ln Z")
SUMMARY_COLUMNS = (
    "name",
    "unit",
    "value",
    "error",
    "median",
    "lower",
    "upper",
    "set_by_prior",
    "marginalised",
)


def _heading(summary: Summary, key: str) -> Math:
    name = summary.joint.name(key)
    return Math(name.text, typeset(name))


def _limit(summary: Summary) -> Cell:
    limit = summary.sigma_limit
    return "" if limit is None else upper_limit(limit, summary.marginal(SIGMA.key).set_by_prior)


def _with_notes(rows: list[list[Cell]], notes: list[Cell], form: str, title: Cell) -> str:
    marked = any(isinstance(cell, Math) and cell.text.endswith("*") for row in rows for cell in row)
    return render(rows, [PRIOR_NOTE, *notes] if marked else notes, form, title)


def _probability(p: float) -> Math:
    if 0.001 <= p <= 0.999:
        return Math(f"{p:.3f}", f"{p:.3f}")
    text = "> 0.999" if p > 0.5 else "< 0.001"
    return Math(text, text)


def _fit_rows(summary: Summary) -> Iterator[list[Cell]]:
    chain = summary.chain
    if summary.sigma_limit is not None:
        yield [Math("sigma, 95% limit", r"\sigma\ [\mathrm{mag}],\ 95\%\ \mathrm{limit}"), _limit(summary)]
    if fit := summary.goodness:
        yield [Math("chi2, supernovae", r"\chi^2,\ \mathrm{supernovae}"), f"{fit.chi2:.1f}"]
        yield ["degrees of freedom", f"{fit.dof:.1f}"]
        yield [Math("p-value", r"p\mbox{-value}"), _probability(fit.p_value)]
    yield [_LOG_Z, measurement(*chain.log_z) if chain.log_z else f"not given by {chain.sampler}"]
    if (tension := summary.hubble_tension) is not None:
        name = Math("H0 tension with Planck", r"H_0\ \mbox{tension with Planck}")
        yield [name, Math(f"{tension:.1f} sigma", rf"{tension:.1f}\,\sigma")]


def _explanations(summary: Summary) -> Iterator[str]:
    hidden = [own.name for own in summary.parameters.values() if own.marginalised]
    families = [name.template for name in hidden if name.template]
    names = dict.fromkeys(
        name.template if families.count(name.template) > 1 else name.text for name in hidden
    )
    if names:
        yield f"Integrated out of the likelihood, and recovered afterwards: {', '.join(names)}."
    if summary.goodness and summary.systematics:
        model = summary.systematics.likelihood.model
        added = ["the GP"] if model.process else []
        added += ["the marginalised templates' priors"] if families else []
        yield (
            f"Chi-square is that of the posterior's mean residuals in {len(model.sample)} rows, under the "
            f"release's covariance{''.join(f' plus {x}' for x in added)}. The degrees of freedom are the "
            "rows less the effective number of parameters that they fit."
        )
        if model.process:
            yield "The GP's parameters are averaged over and not counted, so the p-value is only a guide."


def summary_table(summary: Summary, form: str) -> str:
    """Outside the terminal it has a title."""
    name = summary.chain.path.name
    mean = Math("mean +- standard deviation", r"\mbox{Mean}\pm\mbox{s.d.}")
    rows: list[list[Cell]] = [[name if form == "text" else "Parameter", mean, "Median, 68%"]]
    for key in summary.joint.shown:
        own = summary.marginal(key)
        skewed = interval(own.median, own.lower, own.upper) if own.skewed else ""
        rows.append([_heading(summary, key), measurement(own.mean, own.error, own.set_by_prior), skewed])
    notes: list[Cell] = [*_explanations(summary), *summary.notes]
    any_skewed = any(row[2] for row in rows[1:])
    if any_skewed:
        notes.insert(0, "A skewed posterior also has its median and central 68% interval.")
    rows += [[*row, ""] for row in _fit_rows(summary)]
    rows = [row[: 3 if any_skewed else 2] for row in rows]
    return _with_notes(rows, notes, form, "" if form == "text" else f"Results of {name}")


def summary_numbers(summary: Summary) -> Iterator[list[object]]:
    """The rows of summary.csv, under SUMMARY_COLUMNS."""
    for name, own in summary.parameters.items():
        yield [name, own.name.unit, *own[1:]]
    others: dict[str, tuple[float | None, ...]] = {"sigma_limit": (summary.sigma_limit,)}
    if summary.goodness:
        others |= {name: (value,) for name, value in summary.goodness._asdict().items()}
    others |= {"log_z": summary.chain.log_z or (None,), "hubble_tension": (summary.hubble_tension,)}
    others["r_minus_one"] = (summary.chain.r_minus_one,)
    for name, values in others.items():
        if values[0] is not None:
            unit = SIGMA.unit if name == "sigma_limit" else ""
            yield [name, unit, *values, *[None] * (len(SUMMARY_COLUMNS) - 2 - len(values))]


def _estimate(summary: Summary, key: str, intervals: bool) -> Cell:
    if key not in summary.joint.shown:
        return ""
    own = summary.marginal(key)
    if intervals:
        return interval(own.median, own.lower, own.upper, own.set_by_prior)
    return measurement(own.mean, own.error, own.set_by_prior)


def comparison(
    summaries: list[Summary],
    labels: list[Cell],
    keys: list[str],
    factors: list[BayesFactor],
    notes: list[Cell],
    *,
    form: str,
    title: Cell,
    intervals: bool,
) -> str:
    """One row for each chain, with the parameters `keys`."""
    owners = [next(own for own in summaries if key in own.joint.shown) for key in keys]
    columns: list[list[Cell]] = [["Chain", *labels]]
    for key, owner in zip(keys, owners):
        columns.append([_heading(owner, key), *(_estimate(own, key, intervals) for own in summaries)])
    if SIGMA.key in keys:
        columns.append([Math("sigma, 95%", r"\sigma,\ 95\%"), *map(_limit, summaries)])
    columns.append([_LOG_Z, *(measurement(*x.chain.log_z) if x.chain.log_z else "" for x in summaries)])

    changes: list[Cell] = [
        measurement(*log, sign="+") if log else "" if against is None else "reference"
        for against, log in factors
    ]
    # One reference speaks for itself.
    if len({factor.against for factor in factors} - {None}) > 1 and any(factor.log for factor in factors):
        columns.append(["Against", *(labels[i] if log and i is not None else "" for i, log in factors)])
    columns.append([Math("Delta ln Z", r"\Delta \ln Z"), *changes])
    if intervals or title:
        kind = "Medians and central 68% intervals." if intervals else "Means and standard deviations."
        notes = [kind, *notes]
    rows = [list(row) for row in zip(*columns)]
    return _with_notes(rows, [*notes, *(note for own in summaries for note in own.notes)], form, title)
