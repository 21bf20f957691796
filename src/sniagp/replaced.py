"""Moves results out of the way of a run that would overwrite them."""

import itertools
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

FOLDER = "replaced"


def move_aside(paths: Iterable[Path], name: str | None = None) -> Path | None:
    """Moves those that exist into a new folder replaced/NAME_DATE_TIME beside the first, and returns it."""
    present = [path for path in dict.fromkeys(paths) if path.exists()]
    if not present:
        return None
    first = present[0]
    stem = f"{name or first.stem}_{time.strftime('%Y%m%d_%H%M%S', time.localtime(first.stat().st_mtime))}"
    for count in itertools.count(1):
        folder = first.parent / FOLDER / (stem if count == 1 else f"{stem}_{count}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            if not folder.exists():  # a file has the name of one of its parents
                raise
    for path in present:
        shutil.move(path, folder / path.name)
    return folder
