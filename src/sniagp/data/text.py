"""What the table and matrix readers share."""

import gzip
import lzma
from pathlib import Path
from typing import IO, Any

from sniagp.errors import InputError

MAX_ROWS = 25_000


def open_text(path: Path) -> IO[str]:
    openers: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}
    return openers.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace")


def refuse_oversized(source: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows. Bin or cut the sample.")
