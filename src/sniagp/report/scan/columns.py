"""The columns of a scan's tables, for one sample and the lines that all samples share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sniagp.report.cells import Math, Phrase
from sniagp.report.scan.layout import Column, PrintedTable
from sniagp.report.scan.lines import SECTIONS, Line, lines
from sniagp.report.scan.naming import Result, estimate, full_name, null_name, symbol, unit
from sniagp.report.scan.phrases import (
    CHI2,
    DAGGER,
    LOG_B,
    LOG_Z,
    SIGMA,
    Words,
    for_terminal,
    label,
    number,
    phrase,
    sentence,
    sigmas,
)
from sniagp.scan.result import NO_PREFERENCE, Setting, Verdict

EMPTY = Math("...", r"\cdots")  # a row that the sample has, but whose numbers are not known well enough
_SMALL_ERROR = 0.1  # below which one error in the heading serves a whole column
_NO_ERROR = 0.05  # of Delta chi2, below which it does not reach the last digit
_SHORT_NAME = 9  # characters, of a model's name that fits in a heading


@dataclass(frozen=True)
class Quantity:
    heading: Words
    cell: Callable[[Verdict], Words | None]
    below: Words = ""


def is_on_edge(verdict: Verdict) -> bool:
    return "best fit is on the edge" in verdict.notes


def _plain(heading: Words, field: str, form: str, below: Words = "") -> Quantity:
    return Quantity(
        heading, lambda x: None if (value := getattr(x, field)) is None else number(value, form), below
    )


def _with_errors(result: Result, heading: Words, field: str, form: str, negligible: float) -> Quantity:
    verdicts = (verdict for scan in result.samples.values() for verdict in scan.table.values())
    largest = max(getattr(verdict, f"{field}_error") or 0.0 for verdict in verdicts)
    if largest < _SMALL_ERROR:
        error = f"{max(largest, 0.01):.2f}"
        return _plain(
            heading, field, form, Math(f"±{error}", rf"\pm{error}") if largest >= negligible else ""
        )

    def cell(verdict: Verdict) -> Words | None:
        if (value := getattr(verdict, field)) is None:
            return None
        text, error = number(value, form).text, f"{max(getattr(verdict, f'{field}_error'), 0.1):.1f}"
        return Math(f"{text} ± {error}", rf"{text} \pm {error}")

    return Quantity(heading, cell)


def is_only_bounded(setting: Setting, verdict: Verdict) -> bool:
    """Whether a chain gives this row, but only a bound on its significance."""
    return bool(setting.test and setting.test.degrees and verdict.sound and verdict.significance is None)


def _significance(setting: Setting, verdict: Verdict) -> Words | None:
    if is_only_bounded(setting, verdict):
        return Math(f"< {NO_PREFERENCE}", f"< {NO_PREFERENCE}")
    return None if verdict.significance is None else number(verdict.significance, ".1f")


def in_sigmas(value: float | None) -> Words | None:
    return None if value is None else sigmas(value)


def _under(setting: Setting, model: str) -> Words:
    name = null_name(setting) if model == "null" else full_name(setting)
    return name if len(for_terminal(name)) <= _SHORT_NAME else model


def quantities(result: Result) -> dict[str, Quantity]:
    """By field of a Verdict or key of a parameter. Those that no row has are left out."""
    setting = result.setting
    null, full = (_under(setting, model) if setting.test else "" for model in ("null", "full"))
    in_sigma = phrase("[", SIGMA, "]")
    found = {
        "delta_chi2": _with_errors(result, CHI2, "delta_chi2", "+.1f", _NO_ERROR),
        "significance": Quantity("Sig.", partial(_significance, setting), in_sigma),
        "log_bayes": _with_errors(result, LOG_B, "log_bayes", "+.1f", 0.0),
        "log_z_change": _plain(LOG_Z, "log_z_change", "+.1f", null),
        "log_z_change_full": _plain(LOG_Z, "log_z_change_full", "+.1f", full),
        "weight": _plain("Weight", "weight", ".2f"),
        "tension": Quantity("Tension", lambda x: in_sigmas(x.tension), null),
        "tension_full": Quantity("Tension", lambda x: in_sigmas(x.tension_full), full),
    }
    for key in setting.shown:
        below = unit(setting, key) and f"[{unit(setting, key)}]"
        found[key] = Quantity(symbol(setting, key), partial(estimate, setting, key=key), below)
    verdicts = [verdict for scan in result.samples.values() for verdict in scan.table.values()]
    return {name: x for name, x in found.items() if any(x.cell(verdict) for verdict in verdicts)}


def _cell(quantity: Quantity, verdict: Verdict | None, marked: bool) -> Words:
    if verdict is None or not verdict.sound:
        return "" if verdict is None else EMPTY
    cell = quantity.cell(verdict) or ""
    return phrase(DAGGER, cell) if marked and is_on_edge(verdict) else cell


def first_column(every: Sequence[Line]) -> Column:
    return Column("", [label(line.label) for line in every])


def table_of(result: Result, names: Sequence[str], title: Words = "") -> PrintedTable:
    """The quantities of these names that exist, for each sample. The caption explains the marks in it."""
    known, every = quantities(result), lines(result)
    names = [name for name in names if name in known]
    marked = next((name for name in names if name in ("delta_chi2", "significance")), None)
    columns = [
        Column(
            known[name].heading,
            [_cell(known[name], line.verdicts.get(sample), name == marked) for line in every],
            known[name].below,
            scan.title if len(result.samples) > 1 else "",
        )
        for sample, scan in result.samples.items()
        for name in names
    ]
    table = PrintedTable(title, [], [first_column(every), *columns], [SECTIONS[line.group] for line in every])
    return replace(table, caption=list(_marks(table)))


def _marks(table: PrintedTable) -> Iterator[Phrase]:
    cells = {for_terminal(cell) for column in table.columns[1:] for cell in column.cells}
    if any(cell.startswith(("<", ">", "(<", "(>")) for cell in cells):
        yield sentence("A limit is one-sided, at 95%.")
    if any(cell.endswith("*") for cell in cells):
        yield sentence("An asterisk marks a posterior that reaches the edge or the tail of its prior.")
    if any(cell.startswith(DAGGER.text) for cell in cells):
        yield sentence("A dagger marks a best fit on the edge of the prior.")
    if "" in cells and table.columns[-1].sample:
        yield sentence("A blank marks a row that does not apply to a sample.")
    if EMPTY.text in cells:
        yield sentence("Dots mark a row that could not be computed reliably.")
