"""The vertical axis of a figure that has a line for each row, under the headings of their sections."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from sniagp.report.scan.canvas import SMALL, text_width

_INDENT = 0.1  # inches
_HEADING = 1.25  # the height of a section's heading


@dataclass(frozen=True)
class RowAxis:
    """Places and heights are in units of a plain line, and run downwards from the top."""

    places: list[float]  # of the middle of each line
    heights: list[float]
    headings: list[tuple[float, str]]
    labels: list[tuple[float, str]]  # each one's indent in inches, and its text as matplotlib reads it

    @property
    def length(self) -> float:
        return self.places[-1] + self.heights[-1] / 2

    @property
    def limits(self) -> tuple[float, float]:
        return self.length, 0.0

    @property
    def width(self) -> float:
        """In inches, of the labels and the space beside them."""
        texts = [*self.labels, *((0.0, text) for _, text in self.headings)]
        return 0.12 + max(indent + text_width(text) for indent, text in texts)

    def write(self, figure: Figure, bottom: float, height: float, main: Sequence[bool] = ()) -> None:
        """Beside panels that have this `bottom` and `height`, in inches.

        If `main` says which lines matter most, those are shaded, and faint stripes part the others.
        """
        inches, right = figure.dpi_scale_trans, figure.get_figwidth() - 0.03

        def up(place: float) -> float:
            return bottom + height * (1 - place / self.length)

        for place, text in self.headings:
            figure.text(0.03, up(place) - 0.035, text, fontsize=SMALL, style="italic", transform=inches)
        for place, (indent, text) in zip(self.places, self.labels):
            figure.text(0.03 + indent, up(place) - 0.035, text, fontsize=SMALL, transform=inches)
        stripes, colours = [], []
        for index, (place, size, is_main) in enumerate(zip(self.places, self.heights, main)):
            if is_main or index % 2:
                low, high = up(place + size / 2), up(place - size / 2)
                stripes.append([(0, low), (right, low), (right, high), (0, high)])
                colours.append("0.87" if is_main else "0.965")
        figure.add_artist(
            PolyCollection(stripes, facecolors=colours, linewidths=0, transform=inches, zorder=-1)
        )


def row_axis(labels: Sequence[str], sections: Sequence[str], heights: Sequence[float]) -> RowAxis:
    places, headings, top = [], [], 0.0
    for index, (section, height) in enumerate(zip(sections, heights)):
        if section and (index == 0 or section != sections[index - 1]):
            top += _HEADING
            headings.append((top - 0.5, section))
        places.append(top + height / 2)
        top += height
    indented = [(_INDENT * bool(section), text) for section, text in zip(sections, labels)]
    return RowAxis(places, list(heights), headings, indented)
