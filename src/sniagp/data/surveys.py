"""The surveys behind the numbers in IDSURVEY. Pantheon+ lists them, and DES uses the same numbers."""

import math

SURVEYS = {
    1: "SDSS",
    4: "SNLS",
    5: "CSP",
    10: "DES",
    15: "PS1MD",
    18: "CNIa0.02",
    50: "LOWZ",
    51: "LOSS1",
    56: "SOUSA",
    57: "LOSS2",
    61: "CFA1",
    62: "CFA2",
    63: "CFA3S",
    64: "CFA3K",
    65: "CFA4p2",
    66: "CFA4p3",
    100: "HST",
    101: "SNAP",
    106: "CANDELS",
    150: "FOUND",
}
_NUMBERS = {name.upper(): number for number, name in SURVEYS.items()} | {"FOUNDATION": 150}


def survey_name(number: float) -> str:
    """The survey's name, or its number as text if it has none."""
    if not float(number).is_integer():
        return str(number)
    return SURVEYS.get(int(number), str(int(number)))


def survey_number(label: str) -> float:
    """The number of a survey given by number, or by name in any letter case. NaN if it is neither."""
    if label.upper() in _NUMBERS:
        return float(_NUMBERS[label.upper()])
    try:
        return float(label)
    except ValueError:
        return math.nan
