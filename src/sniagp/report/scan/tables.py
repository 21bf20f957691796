"""The tables of scan.md and scan.tex, each with its caption."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sniagp.report.cells import Math, Phrase, measurement
from sniagp.report.scan import captions
from sniagp.report.scan.columns import first_column, quantities, table_of
from sniagp.report.scan.layout import Column, PrintedTable, without_blank_rows
from sniagp.report.scan.lines import SECTIONS, Line, lines, row_labels
from sniagp.report.scan.naming import (
    Result,
    core_sentence,
    full_name,
    leading_parameters,
    null_name,
    with_unit,
)
from sniagp.report.scan.phrases import (
    CHI2,
    SIGMA,
    Words,
    capital,
    for_terminal,
    joined,
    label,
    listed,
    number,
    phrase,
    say,
    sentence,
    sigmas,
)
from sniagp.report.scan.shares import shares_caption, shown_shares
from sniagp.scan.result import Scan, Setting, Verdict
from sniagp.scan.tipping import LEVELS, Trend
from sniagp.scan.words import has_gp, without_size

_COMPARISON = ("delta_chi2", "significance", "log_bayes")
_EVIDENCE = ("log_z_change", "log_z_change_full", "weight")
_TENSION = ("tension", "tension_full")
_MOST_CLAUSES = 8  # of what one row assumes
# Notes that a caption or a cell already gives, or that advise the author.
_SAID_ELSEWHERE = re.compile(r"piles up at|no significance\.$|is one-sided\.$|^Scan again")


def _explained(result: Result, names: list[str]) -> Iterator[Phrase]:
    setting = result.setting
    if "log_bayes" in names:
        yield from captions.comparison(setting)
        if quantities(result)["log_bayes"].below:
            yield sentence("An error under a heading is the largest in its column.")
    if any("--" in name for name in names):
        yield say("Parameters are means and standard deviations in {}.", full_name(setting))
    if "log_z_change" in names:
        yield captions.evidence()
    if "weight" in names:
        whose = say(" under {}", full_name(setting)) if setting.test else ""
        yield say("The weight is a row's share of the average over single systematics{}.", whose)
    if "tension" in names:
        yield captions.tension(result)


def _table(result: Result, names: list[str], title: Words, first: bool = False) -> Iterator[PrintedTable]:
    known = quantities(result)
    names = [name for name in names if name in known]
    if names or first:
        table = without_blank_rows(table_of(result, names, title))
        caption = [captions.data(result), *_explained(result, names), *table.caption]
        if first:
            caption += [*captions.rows(result), captions.priors(result.setting), *captions.caveats(result)]
        yield replace(table, caption=caption)


def _results(result: Result) -> Iterator[PrintedTable]:
    """With several samples, each table has only a few quantities, so that the samples fit side by side."""
    setting, joint = result.setting, len(result.samples) > 1
    full, null = full_name(setting), null_name(setting)
    parameters = setting.shown if setting.chosen or not joint else leading_parameters(result, 2)
    if setting.test:
        title = capital(say("{} against {} under supernova systematics", full, null))
        yield from _table(result, [*_COMPARISON, *(() if joint else _TENSION)], title, first=True)
        yield from _table(result, parameters, say("The parameters of {}", full))
        if joint:
            yield from _table(result, [*_TENSION], "The agreement of the supernovae with the other data")
        else:
            yield from _table(result, [*_EVIDENCE], "The evidence for each systematic")
    else:
        title = say("The parameters of {} under supernova systematics", full)
        main = leading_parameters(result, 1 if joint else 2)
        yield from _table(result, [*main, "tension", *(() if joint else _EVIDENCE)], title, first=True)
        others = [key for key in parameters if key not in main]
        yield from _table(result, others, say("The other parameters of {}", full))


def row_notes(scan: Scan, verdict: Verdict) -> list[Phrase]:
    """A row's notes, for the reader of a paper."""
    notes = verdict.notes
    found = []
    if twin := re.search(r"This is the same model as (.*), and the combined rows count it once\.", notes):
        notes = notes.replace(twin[0], "")
        original = captions.quoted(scan.table[twin[1]].label)
        found.append(say("It is the same model as {}, and the combined rows count it once.", original))
    texts = (
        text for text in re.split(r"(?<=\.) ", notes.strip()) if text and not _SAID_ELSEWHERE.search(text)
    )
    return [*(core_sentence(scan.setting, text) for text in texts), *found]


def _assumption(verdict: Verdict) -> Phrase:
    clauses = verdict.prior.split("; ")
    if (extra := len(clauses) - _MOST_CLAUSES) > 1:
        clauses = [*clauses[:_MOST_CLAUSES], f"and {extra} more"]
    return capital(label("; ".join(clauses) + "."))


def _assumed(result: Result, line: Line) -> Phrase:
    """What all of the line's samples share is said once, and the rest under their titles."""
    owners: dict[Phrase, list[str]] = {}
    for sample, verdict in line.verdicts.items():
        scan = result.samples[sample]
        for words in (_assumption(verdict), *row_notes(scan, verdict)):
            owners.setdefault(words, []).append(scan.title)
    return joined(
        words if len(titles) == len(line.verdicts) else phrase(listed(titles), ": ", words)
        for words, titles in owners.items()
    )


def _beyond_label(result: Result, line: Line) -> Words:
    """What a line assumes, or nothing if its label says all of that."""
    words = _assumed(result, line)
    return "" if for_terminal(words) == f"{line.label}." else words


def _assumptions(result: Result) -> PrintedTable:
    every, columns, caption = lines(result), [], [captions.data(result)]
    if not isinstance(result, Scan):
        every = [line for line in every if _beyond_label(result, line)]
    else:
        verdicts = [line.verdicts[result.name] for line in every]
        columns.append(Column(Math("N", "N"), [number(x.rows, ".0f") for x in verdicts]))
        caption.append(say("{} counts the rows of the supernova table.", Math("N", "N")))
    if any(has_gp(verdict.prior) for line in every for verdict in line.verdicts.values()):
        symbols = Math("d", "d"), Math("\N{GREEK SMALL LETTER NU}", r"\nu")
        caption.append(
            say(
                "A GP has the amplitude sigma, the length {} and the smoothness {}, with flat "
                "priors unless stated.",
                *symbols,
            )
        )
    notes = [_beyond_label(result, line) for line in every]
    columns.append(Column("Further assumptions and notes", notes, prose=True))
    sections = [SECTIONS[line.group] for line in every]
    return PrintedTable("What the rows assume", caption, [first_column(every), *columns], sections)


def _crossings(trend: Trend, level: float) -> Words:
    form = "+.3f" if trend.kind == "amplitude" else ".3f"
    sizes = [number(size, form) for size in trend.crossings(level)]
    return joined(sizes, ", ") if sizes else "none"


def _tipping(scan: Scan) -> Iterator[PrintedTable]:
    trends = [trend for trend in scan.trends if trend.kind != "width"]
    sections = ["Significance"] * len(trends) + ["Tension"] * len(scan.tension_trends)
    if trends := [*trends, *scan.tension_trends]:
        labels = row_labels(scan)
        searched = [joined((number(x, ".3g") for x in trend.sizes[[0, -1]]), " to ") for trend in trends]
        columns = [
            Column("", [label(without_size(labels[trend.variant])) for trend in trends]),
            Column("Fixed", ["amplitude" if trend.kind == "amplitude" else SIGMA for trend in trends]),
            Column("Searched", searched, "[mag]"),
            *(
                Column(say("{} at", sigmas(level, ".0f")), [_crossings(x, level) for x in trends], "[mag]")
                for level in LEVELS
            ),
        ]
        caption = sentence("Each systematic is fixed at one size after another, and the fits are repeated.")
        title = "The sizes at which a systematic changes the result"
        yield PrintedTable(title, [captions.data(scan), caption, captions.amplitudes()], columns, sections)


def _shares(scan: Scan) -> Iterator[PrintedTable]:
    if shares := shown_shares(scan):
        columns = [
            Column("", [x.label for x in shares]),
            Column(Math("N", "N"), ["" if x.rows is None else number(x.rows, ".0f") for x in shares]),
            Column(CHI2, [number(x.delta_chi2, "+.2f") for x in shares]),
        ]
        yield PrintedTable(
            sentence("What supplies Delta chi2"), shares_caption(scan), columns, [x.section for x in shares]
        )


def check_table(setting: Setting) -> Iterator[PrintedTable]:
    """For a finished chain, its posterior beside that of the likelihood that was learnt from it."""

    def moments(mean: float, error: float) -> Math:
        text, latex = measurement(mean, error)
        return Math(text.replace("+-", "±"), latex)

    if setting.check:
        shifts = [(x.learnt[0] - x.chain[0]) / x.chain[1] for x in setting.check]
        columns = [
            Column("", [with_unit(setting, x.key) for x in setting.check]),
            Column("Chain", [moments(*x.chain) for x in setting.check]),
            Column("Learnt", [moments(*x.learnt) for x in setting.check]),
            Column(say("Shift [sigma]"), [number(shift, "+.2f") for shift in shifts]),
        ]
        caption = sentence(
            "Both have the chain's own supernovae. The shift is in the chain's standard deviations."
        )
        yield PrintedTable(
            "The chain's posterior, and that of the likelihood learnt from it", [caption], columns
        )


def tables(result: Result) -> list[PrintedTable]:
    found = [*_results(result), _assumptions(result), *check_table(result.setting)]
    return [*found, *_tipping(result), *_shares(result)] if isinstance(result, Scan) else found
