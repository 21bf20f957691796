"""The tables of a scan, with what their reader must be told."""

from collections.abc import Iterator

from sniagp.report.cells import PRIOR_NOTE, Cell, Math, measurement
from sniagp.report.parameters import label, short
from sniagp.report.tables import render
from sniagp.scan.result import Scan, Verdict
from sniagp.scan.reweighting import SOUND
from sniagp.scan.tipping import LEVELS
from sniagp.scan.variants import ANY, NO_SUPERNOVAE

_CHI2 = Math("Delta chi2", r"\Delta\chi^2")
_LARGEST = 5  # single supernovae, and surveys, that the shares list
Table = tuple[str, list[list[Cell]], list[str]]  # a title, the rows under their headings, and notes


def _number(value: float | None, form: str) -> Cell:
    if value is None:
        return ""
    text = format(value, form.replace(".", "z."))
    return Math(text, text)


def _caption(scan: Scan) -> Iterator[str]:
    setting, table = scan.setting, scan.table
    priors = ", ".join(f"{short(name)} {prior}" for name, prior in setting.priors.items())
    yield " ".join([f"Data: {' + '.join(setting.data)}.", *setting.caveats])
    yield f"Priors behind the evidences, flat unless stated: {priors}."
    if setting.null:
        null = ", ".join(f"{short(name)} = {value:g}" for name, value in setting.null.items())
        degrees = f"{len(setting.null)} degree{'s' if len(setting.null) > 1 else ''} of freedom"
        fits = f"The significance is two-sided, with {degrees}."
        yield (f"The null has {null}, and ln B is positive against it. {fits}")
        floor = f" {NO_SUPERNOVAE} is no floor." if NO_SUPERNOVAE in table else ""
        yield f"Quote {ANY}, and not the lowest row: a real signal too has a row that hides it.{floor}"
        yield (
            "Delta ln Z is a row's evidence against none. A real signal looks like a systematic under the "
            "null, so read both of those columns."
        )
    else:
        yield f"Delta ln Z is a row's evidence against none. {ANY} averages the rows above it."
    step = " The step at z = 0.1 was proposed after the DES data were seen." if "low_z_step" in table else ""
    yield f"Each systematic adds to the release's own errors. The widths of the priors decide the rows.{step}"
    if "age_corrected" in table:
        yield "age_corrected is the correction of arXiv:2510.13121, which arXiv:2601.13785 disputes."
    if any(verdict.calibrators for verdict in table.values()):
        yield (
            "Most systematics move the calibrators and the nearby supernovae together, and so cannot move "
            "H0. Those that can are set by their priors."
        )
    if unsound := [name for name, verdict in table.items() if not verdict.sound]:
        yield f"Left blank, with under {SOUND} effective samples: {', '.join(unsound)}. Scan again."


def _verdicts(scan: Scan, form: str) -> Table:
    columns: dict[str, tuple[Cell, str]] = {
        "delta_chi2": (_CHI2, ".1f"),
        "significance": (Math("sigma", r"\sigma"), ".1f"),
        "log_bayes": (Math("ln B", r"\ln B"), "+.1f"),
        "log_z_change": (Math("Delta ln Z, null", r"\Delta\ln Z_\mathrm{null}"), "+.1f"),
        "log_z_change_full": (Math("full", r"\Delta\ln Z_\mathrm{full}"), "+.1f"),
        "effective_samples": ("Samples", ".0f"),
    }
    if not scan.setting.null:
        columns["log_z_change"] = Math("Delta ln Z", r"\Delta\ln Z"), "+.1f"
    verdicts = scan.table.values()
    shown = {name: x for name, x in columns.items() if any(getattr(v, name) is not None for v in verdicts)}
    rows: list[list[Cell]] = [["Variant", *(heading for heading, _ in shown.values()), "Prior"]]
    for verdict in verdicts:
        numbers = (_number(getattr(verdict, name), digits) for name, (_, digits) in shown.items())
        rows.append([verdict.variant, *numbers, verdict.prior])
    skipped = [] if form == "latex" else scan.skipped  # a paper has no use for these
    return "The result under each supernova systematic", rows, [*_caption(scan), *skipped]


def _estimate(verdict: Verdict, name: str) -> Cell:
    if (moments := verdict.parameters.get(name.split("--")[1])) is None:
        return ""
    return measurement(*moments, name in verdict.set_by_prior)


def _parameters(scan: Scan) -> Table:
    names = scan.setting.shown
    rows: list[list[Cell]] = [["Variant", "Rows", *(Math(short(name), label(name)) for name in names)]]
    rows += [
        [v.variant, _number(v.rows, ".0f"), *(_estimate(v, x) for x in names)] for v in scan.table.values()
    ]
    notes = ["Means and standard deviations."]
    if any(verdict.set_by_prior for verdict in scan.table.values()):
        notes.append(PRIOR_NOTE)
    return "Parameters of the full model" if scan.setting.null else "Parameters", rows, notes


def _tipping(scan: Scan) -> Table:
    rows: list[list[Cell]] = [["Variant", "Fixed", "Searched, mag", *(f"{x} sigma at" for x in LEVELS)]]
    for trend in scan.trends:
        if trend.kind != "width":
            form = "+.3f" if trend.kind == "amplitude" else ".3f"
            found = (", ".join(f"{x:{form}}" for x in trend.crossings(level)) or "never" for level in LEVELS)
            rows.append([trend.variant, trend.kind, f"{trend.sizes[0]:.3g} to {trend.sizes[-1]:.3g}", *found])
    note = "Both models are refitted with the systematic at a fixed size, in mag. Positive is fainter."
    return "Tipping points", rows, [note]


def _shares(scan: Scan) -> Table:
    rows: list[list[Cell]] = [["From", "Which", "Rows", _CHI2]]
    for kind in ("probe", "redshift", "survey", "supernova"):
        own = scan.leading_shares(kind, _LARGEST)
        rows += [[kind, x.name, _number(x.rows, ".0f"), _number(x.delta_chi2, "+.2f")] for x in own]
    note = "Negative favours the full model. shares.csv has every survey and supernova."
    return "What supplies Delta chi2 in the row none", rows, [note]


def document(scan: Scan, form: str) -> str:
    """Every table, as text, markdown or latex."""
    tables = [_verdicts(scan, form), _parameters(scan), _tipping(scan), _shares(scan)]
    return "\n\n".join(render(rows, notes, form, title) for title, rows, notes in tables if len(rows) > 1)
