"""The layout that Cobaya and GetDist share: a file for each chain, whose rows start with a weight."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sniagp.arrays import Array, Arrays
from sniagp.chains.posterior import burn_in_note, useful_rows
from sniagp.chains.rows import Rows, existing, read_rows, uncompressed
from sniagp.errors import InputError, reading

_IN_ORDER = 0.9  # the correlation of a row's place with the rank of its likelihood that marks a nested run


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of all of a run's files that carry weight, less any burn-in. Each array is (n,)."""

    columns: Arrays  # by the file's own names
    weights: Array  # sum to 1
    log_post: Array
    walkers: Array | None
    notes: tuple[str, ...]


def numbered_files(prefix: str) -> list[Path]:
    """PREFIX1.txt, PREFIX2.txt and so on, compressed or not, in the order of their numbers."""
    first = Path(f"{prefix}1.txt")
    pattern = re.compile(re.escape(first.name.removesuffix("1.txt")) + r"(\d+)\.txt")
    with reading(first.parent):
        names = {uncompressed(path).name for path in first.parent.iterdir()}
    numbers = sorted((int(match[1]), name) for name in names if (match := pattern.fullmatch(name)))
    return [path for _, name in numbers if (path := existing(first.parent / name))]


def read_files(root: Path, paths: list[Path], width: int) -> list[Rows]:
    """Those of the files that hold rows. A process that has accepted no point yet leaves an empty one."""
    files = [rows for path in paths if len((rows := read_rows(path, width)).table)]
    if not files:
        raise InputError(f"{root} is empty: the run has not written any samples.")
    for file in files:
        if not (np.isfinite(file.table[:, 0]) & (file.table[:, 0] >= 0)).all():
            raise InputError(f"{file.path} is damaged: its first column must be a weight, of zero or more.")
    return files


def is_in_order(misfit: Array) -> bool:
    """Whether a column such as -ln L is nearly sorted, either way, as in a nested run and no Markov chain.

    The first half is left out, since -ln L falls steadily during a Markov chain's burn-in too.
    """
    late = misfit[len(misfit) // 2 :]
    ranks = np.argsort(np.argsort(late, kind="stable"))
    return len(late) > 2 and bool(abs(np.corrcoef(ranks, np.arange(len(late)))[0, 1]) > _IN_ORDER)


def pooled(
    root: Path, files: list[Rows], names: list[str], burn: float, markov: bool, temperature: float = 1.0
) -> Samples:
    """Joins the files. `names` are those of the columns after the weight and -ln(posterior)."""
    burn = burn if markov else 0.0
    for file in files:
        if not markov and 0 < len(file.cut.split()) < file.table.shape[1]:
            raise InputError(
                f"{file.path} is cut short, and a nested run has the peak of its posterior at the end. "
                "Copy the file again."
            )
    tables = [file.table[round(burn * len(file.table)) :] for file in files]

    def column(index: int) -> Array:
        return np.concatenate([table[:, index] for table in tables])

    # At temperature T, the weights and the second column are those of posterior^(1/T).
    weights, log_post = column(0), -temperature * column(1)
    weights[~np.isfinite(log_post)] = 0.0
    if temperature != 1:
        weights *= np.exp((log_post - log_post.max(initial=-np.inf)) * (1 - 1 / temperature))
    keep, weights = useful_rows(root, weights)
    walkers = np.repeat(np.arange(len(tables)), [len(table) for table in tables])[keep]

    notes = [f"{root.name} is read from {len(files)} files, one for each chain."] if len(files) > 1 else []
    notes += [burn_in_note(root, burn)] if burn else []
    notes += [
        f"The last line of {file.path.name} is cut short, and is left out." for file in files if file.cut
    ]
    if temperature != 1:
        notes.append(f"{root.name} is reweighted from a temperature of {temperature:g} to 1.")
    columns = {name: column(index)[keep] for index, name in enumerate(names, 2)}
    return Samples(columns, weights, log_post[keep], walkers if markov else None, tuple(notes))
