"""The texts of scan.md, scan.tex and figures.tex."""

from collections.abc import Sequence

from sniagp.report.cells import written
from sniagp.report.scan import layout
from sniagp.report.scan.answer import answer
from sniagp.report.scan.canvas import COLUMN, Plot
from sniagp.report.scan.naming import Result
from sniagp.report.scan.phrases import joined
from sniagp.report.scan.tables import tables


def _float(plot: Plot) -> str:
    kind = "figure" if plot.figure.get_figwidth() <= COLUMN else "figure*"
    caption = "\n".join(written(sentence, "latex") for sentence in plot.caption)
    lines = [rf"\includegraphics[width=\linewidth]{{{plot.name}}}", rf"\caption{{{caption}}}"]
    return "\n".join([rf"\begin{{{kind}}}", *lines, rf"\end{{{kind}}}"])


def documents(result: Result, plots: Sequence[Plot]) -> dict[str, str]:
    """By file name."""
    found = tables(result)
    markdown = [written(answer(result), "markdown"), *map(layout.markdown, found)]
    if plots:
        markdown.append("## Figures")
        markdown += [f"![{x.name}]({x.name}.png)\n\n{written(joined(x.caption), 'markdown')}" for x in plots]
    texts = {
        "scan.md": markdown,
        "scan.tex": list(map(layout.latex, found)),
        "figures.tex": list(map(_float, plots)),
    }
    return {name: "\n\n".join(parts) + "\n" for name, parts in texts.items() if parts}
