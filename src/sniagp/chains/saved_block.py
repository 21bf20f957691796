"""Reads the directory in which CosmoSIS's test sampler saves a data block."""

import ast
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.errors import reading


def read_section(directory: Path, section: str) -> dict[str, Any]:
    """A section's arrays and scalars by name. Empty if the block had no such section."""
    values: dict[str, Any] = {}
    for path in (directory / section).glob("*.txt"):
        with reading(path):
            if path.stem == "values":
                lines = (
                    line.split(" = ", 1) for line in path.read_text().splitlines() if line[:1] not in "#"
                )
                values |= {name: ast.literal_eval(text) for name, text in lines}
            else:
                values[path.stem] = np.loadtxt(path, ndmin=1)
    return values
