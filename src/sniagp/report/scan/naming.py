"""What a scan's models and parameters are called, and which parameters matter most to its reader."""

import re
from functools import cache

from sniagp.chains.names import COSMOLOGICAL, FROM_COBAYA, HUBBLE, LITTLE_H, OMEGA_M, Name, usual_name
from sniagp.report import parameters
from sniagp.report.cells import Math, Phrase, measurement, one_sided
from sniagp.report.scan.phrases import Words, from_latex, joined, number, phrase, say, sentence
from sniagp.scan.hypotheses import LCDM
from sniagp.scan.result import Scan, Scans, Setting, Verdict
from sniagp.scan.source import DARK_ENERGY
from sniagp.scan.variants import NONE
from sniagp.scan.verdicts import piled_edges
from sniagp.scan.words import names_calibration

Result = Scan | Scans
W, WA, OMEGA_K, MNU = (COSMOLOGICAL + name for name in ("w", "wa", "omega_k", "mnu"))
_ENGLISH = {"a", "A", "s", "B"}  # words of our sentences that may also name a parameter
_NEUTRINOS = (MNU, COSMOLOGICAL + "nnu")
_EXTENSIONS = (W, WA, OMEGA_K, *_NEUTRINOS)  # of Lambda-CDM


@cache
def _symbol(name: Name) -> Math:
    return from_latex(parameters.symbol(name), name.text)


def _name(setting: Setting, key: str) -> Name:
    return setting.names.get(key) or usual_name(key)


def symbol(setting: Setting, key: str) -> Math:
    is_constant = key == W and WA not in setting.priors and not setting.fixed.get(WA)
    return Math("w", "w") if is_constant else _symbol(_name(setting, key))


def unit(setting: Setting, key: str) -> str:
    return _name(setting, key).unit


def with_unit(setting: Setting, key: str) -> Phrase:
    return phrase(symbol(setting, key), f" [{unit(setting, key)}]" if unit(setting, key) else "")


def core_sentence(setting: Setting, text: str) -> Phrase:
    """A note or a caveat, with a symbol for each parameter that it names."""
    keys = {name: key for name, key in FROM_COBAYA.items() if not name.isalpha()}
    keys |= {key.split("--")[1]: key for key in reversed(setting.priors)}
    named = set(re.findall(r"\w+", text)) - _ENGLISH
    return sentence(text, {name: symbol(setting, key) for name, key in keys.items() if name in named})


def estimate(setting: Setting, verdict: Verdict, key: str, mark: bool = True) -> Math | None:
    """The limit if there is one, or else the mean and the standard deviation."""
    column = setting.columns[key]
    if column not in verdict.parameters:
        return None
    mean, error = verdict.parameters[column]
    if limit := verdict.limits.get(column):
        return one_sided(limit.value, error, limit.upper)
    text, latex = measurement(mean, error, mark and key in verdict.set_by_prior)
    return Math(text.replace("+-", "±").replace(" *", "*"), latex.replace("{}^{*}", r"\rlap{$^*$}"))


def _family(setting: Setting, fixed: dict[str, float], own_model: bool) -> Words | None:
    """The name of the model that is left when these parameters are fixed, if it has one."""
    values = {key: None if key in setting.priors else setting.fixed.get(key, x) for key, x in LCDM.items()}
    w, wa, omega_k = ((values | fixed)[key] for key in LCDM)
    name: Words
    if setting.dark_energy and own_model:
        name = say(
            "the model \N{LEFT DOUBLE QUOTATION MARK}{}\N{RIGHT DOUBLE QUOTATION MARK}",
            setting.dark_energy.title,
        )
    elif setting.dark_energy or (w, wa) == (-1, 0):
        name = sentence("Lambda-CDM")
    elif w is None and wa in (None, 0):
        name = sentence("w0-wa") if wa is None else phrase(Math("w", "w"), "CDM")
    else:
        return None
    free = (key for key in _NEUTRINOS if key in setting.priors)
    name = joined([name, *(symbol(setting, key) for key in free)], " + ")
    if omega_k != 0:
        return say("{} with curvature", name)
    return say("flat {}", name) if OMEGA_K in fixed else name


def _has_usual_null(setting: Setting) -> bool:
    return all(key in LCDM or (setting.lcdm and key.startswith(DARK_ENERGY)) for key in setting.null)


def full_name(setting: Setting) -> Words:
    name = _family(setting, {}, True) if _has_usual_null(setting) else None
    return name or ("the full model" if setting.test else "the model")


def null_name(setting: Setting) -> Words:
    """Of the null, or of the only model."""
    if not setting.test:
        return full_name(setting)
    own_model = not setting.lcdm
    if _has_usual_null(setting) and (name := _family(setting, setting.null, own_model)):
        return name
    return say("the null ({})", null_values(setting))


def null_values(setting: Setting) -> Phrase:
    return joined(
        (phrase(symbol(setting, key), " = ", number(x, ".6g")) for key, x in setting.null.items()), ", "
    )


def other_data(setting: Setting) -> Words:
    """What the supernovae may be in tension with."""
    if setting.hubble is None:
        return "the other data"
    return say("the early universe's H0 = {} km/s/Mpc", "{:g} ± {:g}".format(*setting.hubble))


def is_checked_model(setting: Setting) -> bool:
    """Whether it lies within flat w0-wa, for which the compressed CMB is known to match the full one."""
    beyond = any(key in setting.priors for key in _EXTENSIONS if key not in (W, WA))
    return not (setting.dark_energy or beyond or setting.fixed.get(OMEGA_K))


def is_about_h0(result: Result) -> bool:
    """Whether the supernovae measure H0."""
    return bool(result.setting.hubble) or any(
        scan.table[NONE].calibrators or names_calibration(scan.description)
        for scan in result.samples.values()
    )


def main_parameters(result: Result) -> list[str]:
    """Those that the scan is about: what the null fixes, what goes beyond Lambda-CDM, and a measured H0."""
    setting = result.setting
    keys = [*setting.null, *(key for key in setting.shown if key.startswith(DARK_ENERGY)), *_EXTENSIONS]
    keys += [next((key for key in (HUBBLE, LITTLE_H) if key in setting.shown), HUBBLE)] * is_about_h0(result)
    return [key for key in dict.fromkeys(keys) if key in setting.shown]


def leading_parameters(result: Result, most: int) -> list[str]:
    """The user's choice, or else the main parameters and then the matter density and H0, if measured."""
    setting = result.setting
    released = [scan.posteriors["full"][NONE] for scan in result.samples.values()]
    keys = setting.shown
    if not setting.chosen:
        usual = [key for key in (OMEGA_M, HUBBLE if HUBBLE in keys else LITTLE_H) if key in keys]
        measured = [key for key in usual if not all(all(piled_edges(x, key)) for x in released)]
        keys = list(dict.fromkeys([*main_parameters(result), *measured])) or keys
    return [key for key in keys if key in released[0].columns][:most]


def early_h0(setting: Setting, key: str) -> tuple[float, float] | None:
    """The ends of the early universe's band, if this parameter is H0."""
    if not setting.hubble or key not in (HUBBLE, LITTLE_H):
        return None
    mean, error = (x / (1 if key == HUBBLE else 100) for x in setting.hubble)
    return mean - error, mean + error
