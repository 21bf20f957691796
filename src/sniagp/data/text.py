"""What the table and matrix readers share."""

import bz2
import gzip
import lzma
import re
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from sniagp.errors import InputError

MAX_ROWS = 25_000
NINES = (99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 9999, 99999)
MISSING = (-9, -9.99, -9.999, *(-value for value in NINES))  # what tables hold in place of a missing value
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d*[.,]?\d+|\d+\.)([eE][-+]?\d+)?$")
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?$")  # never a thousands mark

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_GREEK = str.maketrans(
    {"\N{GREEK SMALL LETTER MU}": "mu", "\N{GREEK SMALL LETTER SIGMA}": "sigma", "%": "percent"}
)
# Only the units in which a column is taken anyway, so that "error (mmag)" is not mistaken for "error".
UNIT = r"mag(?:nitudes?)?|deg(?:rees?)?|km\W*s.{0,8}mpc[-^{}$1\N{SUPERSCRIPT MINUS}\N{SUPERSCRIPT ONE}]*"
_DECORATION = re.compile(rf"(?<=.)[(\[](?:{UNIT})[)\]]|[\W_]")


def open_text(path: Path) -> IO[str]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace")


def open_bytes(path: Path) -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def decimal(cell: str) -> str:
    """A cell that matches NUMBER, as Python spells it."""
    return cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")


def refuse_oversized(source: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than the limit of {MAX_ROWS:,} rows. Bin or cut the sample.")


@lru_cache(1024)
def plain(name: str) -> str:
    """A column's name for matching: mu_err, MUERR and "mu err (mag)" are all muerr."""
    return _DECORATION.sub("", name.casefold().translate(_GREEK))


def same_name(name: str) -> str:
    """A supernova's name for matching: 2011fe is "SN 2011fe", and a spreadsheet makes 010026 into 10026.0."""
    words = " ".join(name.casefold().split())  # a name from a web page may hold a no-break space
    return re.sub(r"^sn ?(?=\d{4}[a-z])", "", words).removesuffix(".0").lstrip("0")
