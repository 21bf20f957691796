"""What each data set, range of redshift, survey and supernova adds to Delta chi2."""

import re
from typing import NamedTuple

from matplotlib.figure import Figure

from sniagp.report.cells import Math, Phrase
from sniagp.report.scan import canvas, captions
from sniagp.report.scan.canvas import COLUMN, Plot
from sniagp.report.scan.naming import full_name, null_name, symbol
from sniagp.report.scan.phrases import CHI2, Words, for_figure, for_terminal, say, sentence
from sniagp.report.scan.row_axis import row_axis
from sniagp.report.style import BLUE, VERMILION
from sniagp.scan.residuals import Share
from sniagp.scan.result import Scan
from sniagp.scan.words import survey_title

_LARGEST = 5  # surveys, and single supernovae, that are shown
_SECTIONS = {
    "probe": "Data sets",
    "redshift": "Redshifts",
    "survey": "Surveys",
    "supernova": "Single supernovae",
}
_NAMES = {
    "supernovae": "Supernovae",
    "calibrators": "Calibrators",
    "bao": "BAO",
    "cmb": "CMB",
    "bbn": "BBN",
    "chronometers": "Chronometers",
}
_BOTTOM, _PITCH, _WIDEST_LABEL = 0.42, 0.135, 1.4  # inches


class ShownShare(NamedTuple):
    section: str
    label: Words
    rows: int | None
    delta_chi2: float


def _label(scan: Scan, share: Share, nodes: bool) -> Words:
    name = share.name
    if share.kind == "redshift" and (ends := re.fullmatch(r"z (\S+) to (\S+)", name)):
        low, high = ends.groups()
        return Math(f"{low} < z ≤ {high}", rf"{low} < z \leq {high}")
    if share.kind == "redshift" and name.startswith("z "):
        return Math(name, name)
    if share.kind == "probe" and name.startswith("prior on "):
        parameter = name.removeprefix("prior on ")
        keys = [key for key in scan.setting.priors if parameter in (key, key.split("--")[1])]
        return say("Prior on {}", symbol(scan.setting, keys[0]) if keys else Math("M", "M"))
    if share.kind == "supernova":
        return re.sub(r"^row (?=\d+$)", "Row ", re.sub(r"^bin0?(?=\d+$)", "Node ", name) if nodes else name)
    if share.kind == "survey":
        return f"Survey {name}" if name.isdigit() else survey_title(name)
    return _NAMES.get(name, name)


def shown_shares(scan: Scan) -> list[ShownShare]:
    nodes = any("spline nodes" in caveat for caveat in scan.caveats)
    return [
        ShownShare(
            "Single nodes" if nodes and kind == "supernova" else section, _label(scan, x, nodes), *x[2:]
        )
        for kind, section in _SECTIONS.items()
        for x in scan.leading_shares(kind, _LARGEST)
    ]


def shares_caption(scan: Scan) -> list[Phrase]:
    models = full_name(scan.setting), null_name(scan.setting)
    return [
        say("The shares of Delta chi2 with no systematic, where a negative one favours {} over {}.", *models),
        captions.data(scan),
        say(
            "Each row of the sample supplies the change in {} between the two best fits, for residuals {} "
            "with covariance {}.",
            Math("rᵢ(C⁻¹r)ᵢ", "r_i(C^{-1}r)_i"),
            Math("r", "r"),
            Math("C", "C"),
        ),
        sentence(
            "The ranges of redshift add up to the supernovae's share. Below them, only the largest shares of "
            "each kind are shown."
        ),
    ]


def shares(scan: Scan) -> Plot | None:
    if not (shown := shown_shares(scan)):
        return None
    labels = [
        for_figure(x.label)
        if isinstance(x.label, Phrase)
        else canvas.fitted(for_terminal(x.label), _WIDEST_LABEL)
        for x in shown
    ]
    rows, changes = (
        row_axis(labels, [x.section for x in shown], [1.0] * len(shown)),
        [x.delta_chi2 for x in shown],
    )
    left, height = rows.width, rows.length * _PITCH
    figure, width = Figure(figsize=(COLUMN, _BOTTOM + height + 0.04)), COLUMN - 0.08 - left
    axes = canvas.panel(figure, left, _BOTTOM, width, height)
    colours = [BLUE if change < 0 else VERMILION for change in changes]
    axes.hlines(rows.places, 0, changes, colours, linewidth=0.65 * 72 * _PITCH, gid="shares")
    low, high = min(*changes, 0.0), max(*changes, 0.0)
    margin = 0.06 * (high - low) or 1.0
    axes.hlines([y for y, _ in rows.headings[1:]], low - margin, high + margin, "0.75", linewidth=0.4)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set(ylim=rows.limits, yticks=[])
    canvas.set_ticks(axes.xaxis, low - margin, high + margin, width)
    axes.grid(axis="x", color="0.9", linewidth=0.4)
    axes.set_axisbelow(True)
    canvas.label_axis(axes.xaxis, CHI2)
    rows.write(figure, _BOTTOM, height)
    return Plot("shares", figure, shares_caption(scan))
