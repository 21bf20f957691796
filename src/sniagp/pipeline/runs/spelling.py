"""Tells a slip of the keyboard from a spare entry, which the shared files of large pipelines are full of."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_WORD = 4  # letters. Shorter parts of a name are symbols, where one letter tells omega_b from omega_m.
_ALIKE = 0.75  # difflib's ratio, which supernova_param and cosmology_parameters reach


def _one_slip(typed: str, valid: str) -> bool:
    """Whether a letter was added, dropped or changed, or two were swapped."""
    start = next((i for i, (a, b) in enumerate(zip(typed, valid)) if a != b), min(len(typed), len(valid)))
    a, b = typed[start:], valid[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def same_letters(typed: str, valid: str) -> bool:
    """Whether they differ in capitals and separators alone."""
    return re.sub(r"[-_ ]", "", typed.lower()) == re.sub(r"[-_ ]", "", valid.lower())


def is_near(typed: str, valid: str) -> bool:
    """Whether they have the same letters, or differ by one slip in one word."""
    if typed == valid:
        return False
    a, b = (re.split(r"[-_ ]+", name.lower()) for name in (typed, valid))
    if same_letters(typed, valid):
        return True
    if re.sub(r"\d", "", "".join(a)) == re.sub(r"\d", "", "".join(b)):
        return False  # another bin, or another year
    differing = [(x, y) for x, y in zip(a, b) if x != y]
    if len(a) != len(b) or len(differing) != 1:
        return False
    ((x, y),) = differing
    return sum(map(str.isalpha, y)) >= _WORD and _one_slip(x, y)


def near_miss(typed: str, valid: Iterable[str]) -> str | None:
    """The valid name that was surely meant, if any."""
    names = sorted(valid)
    return None if typed in names else next((name for name in names if is_near(typed, name)), None)


def is_alike(typed: str, valid: str) -> bool:
    """A looser test, for sections whose keys agree too. A copy put by under a longer name does not count."""
    a, b = typed.lower(), valid.lower()
    is_copy = re.fullmatch(rf"(.+[-_])?{re.escape(b)}([-_].+|\d+)?", a)
    return not is_copy and SequenceMatcher(None, a, b).ratio() >= _ALIKE
