"""Progress bars, on standard error."""

import sys
from typing import Any


def bar(task: str, unit: str, total: int | None = None) -> Any:
    """A tqdm bar that appears after a second, or in a log file a line every ten seconds."""
    from tqdm import tqdm

    # A log has no cursor to move, so there each state of a bar is a whole line.
    in_a_log = {"mininterval": 10.0, "delay": 10.0, "position": 0, "bar_format": "{desc}: {n}{unit}\n"}
    timing = {"mininterval": 0.2, "delay": 1.0} if sys.stderr.isatty() else in_a_log
    return tqdm(
        desc=task,
        unit=f" {unit}",
        total=total,
        smoothing=0,
        **timing,
    )
