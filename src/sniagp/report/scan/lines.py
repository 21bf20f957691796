"""The lines that a scan's tables and its forest share: one for each variant, across the samples."""

from collections import Counter
from dataclasses import dataclass

from sniagp.report.scan.naming import Result
from sniagp.scan.result import Scan, Verdict
from sniagp.scan.variants import ALL, NO_SUPERNOVAE, NONE

HEADLINE = (NONE, ALL, NO_SUPERNOVAE)  # the three rows of the answer
# The heading of each group of rows, in their order.
SECTIONS = {
    "released": "",
    "systematic": "Systematics, one at a time",
    "combined": "Systematics combined",
    "correction": "Fixed corrections",
    "cut": "Cuts and changes to the sample",
    "other": "Cross-checks",
}


@dataclass(frozen=True)
class Line:
    variant: str
    label: str
    group: str
    verdicts: dict[str, Verdict]  # by sample, of those that have this variant


def row_labels(scan: Scan) -> dict[str, str]:
    """By variant. Rows that have one label are told apart by their names."""
    counts = Counter(verdict.label for verdict in scan.table.values())
    return {
        name: verdict.label if counts[verdict.label] == 1 or name == NONE else f"{verdict.label} ({name})"
        for name, verdict in scan.table.items()
    }


def lines(result: Result) -> list[Line]:
    found: dict[tuple[str, str, str], dict[str, Verdict]] = {}
    released = {scan.table[NONE].label for scan in result.samples.values()}
    for sample, scan in result.samples.items():
        labels = row_labels(scan) | ({NONE: "No systematic"} if len(released) > 1 else {})
        for name, verdict in scan.table.items():
            found.setdefault((name, labels[name], verdict.group), {})[sample] = verdict
    every = [Line(*key, verdicts) for key, verdicts in found.items()]
    return sorted(every, key=lambda line: list(SECTIONS).index(line.group))
