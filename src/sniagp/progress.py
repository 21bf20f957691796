"""Progress bars, on standard error."""

import sys
from typing import Any


def bar(task: str, unit: str, total: int | None = None, shown: bool = True) -> Any:
    """A tqdm bar that appears once the task has taken a second. In a log file it is redrawn seldom."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(
        desc=task,
        unit=f" {unit}",
        total=total,
        delay=1.0,
        mininterval=interval,
        smoothing=0,
        disable=not shown,
    )
