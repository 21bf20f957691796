"""How every figure looks, and how it is saved."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from sniagp.arrays import Array

# Okabe and Ito's palette, which readers with any common colour-vision deficiency can tell apart.
BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#555555"
COLOURS = (BLUE, VERMILION, "#009E73", "#E69F00", "#CC79A7", "#56B4E9", GREY)

mpl.use("Agg")
mpl.rcParams.update(
    {
        "font.family": "STIXGeneral",
        "mathtext.fontset": "stix",
        "font.size": 12,
        "legend.fontsize": 10.5,
        "legend.frameon": False,
        "axes.titlesize": 12,
        "xtick.direction": "in",
        "ytick.direction": "in",
        "pdf.fonttype": 42,
        "text.usetex": False,
    }
)


def plain(text: str) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def log_redshift(axes: Axes) -> None:
    axes.set(xscale="log", xlabel="Redshift $z$")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def bands(axes: Axes, x: Array, limits: Array, label: str) -> None:
    """`limits` holds the lower 95%, lower 68%, central, upper 68% and upper 95% curves."""
    axes.fill_between(x, limits[0], limits[4], color=BLUE, alpha=0.17, linewidth=0, label="95%")
    axes.fill_between(x, limits[1], limits[3], color=BLUE, alpha=0.33, linewidth=0, label="68%")
    axes.plot(x, limits[2], color=BLUE, label=label)


def save(figure: Figure, directory: Path, name: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for ending in ("png", "pdf"):
        figure.savefig(directory / f"{name}.{ending}", dpi=160, bbox_inches="tight")
    print(f"Wrote {directory / name}.png and .pdf")
