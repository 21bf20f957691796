"""Altered copies of a real scan, and readers of what is made of them, for the tests of its report."""

import csv
from dataclasses import replace

from sniagp.report.scan.answer import answer
from sniagp.report.scan.phrases import for_terminal
from sniagp.scan.result import Scans, Verdict

SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
HOSTILE = r"=$x_1 & 5% #{a}^~ \b $ <H0> Lambda-CDM"


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def changed(scan, **by_variant):
    return replace(
        scan, table={name: replace(x, **by_variant.get(name, {})) for name, x in scan.table.items()}
    )


def with_setting(scan, **changes):
    return replace(scan, setting=replace(scan.setting, **changes))


def emptied(scan, *names):
    kept = ("sample", "variant", "label", "group", "prior", "rows", "calibrators", "effective_samples")
    empty = {
        n: Verdict(**{x: getattr(scan.table[n], x) for x in kept}, notes="It is too far.") for n in names
    }
    return replace(scan, table=scan.table | empty, trends=[], shares=[])


def several(scan, *names):
    def named(name):
        return replace(changed(scan, **{x: {"sample": name} for x in scan.table}), name=name, title=name)

    return Scans({name: named(name) for name in names}, scan.setting)


def with_rows(scan, labels):
    extra = {
        f"v{i}": replace(scan.table["drift"], variant=f"v{i}", label=x, prior=x) for i, x in enumerate(labels)
    }
    return replace(scan, table=scan.table | extra)


def with_parameters(scan, columns, priors, **setting):
    """The scan with these (n,) samples of further parameters, which alone are shown."""
    posteriors = {
        name: replace(x, columns=x.columns | columns, priors=x.priors | priors)
        for name, x in scan.posteriors["full"].items()
    }
    names = {key: key.split("--")[1] for key in columns}
    moments = {
        n: {"parameters": {names[k]: (x.mean(k), x.error(k)) for k in columns}} for n, x in posteriors.items()
    }
    words = {key: f"{prior.low:g} to {prior.high:g}" for key, prior in priors.items()}
    found = replace(changed(scan, **moments), posteriors={"full": posteriors})
    usual = {"shown": list(columns), "columns": names, "priors": words, "null": {}}
    return with_setting(found, **usual | setting)


def said(result):
    return for_terminal(answer(result))


def artist(plot, panel, name):
    (axes,) = (x for x in plot.figure.axes if panel in (None, x.get_gid()))
    (found,) = (x for x in axes.get_children() if x.get_gid() == name)
    return found


def files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
