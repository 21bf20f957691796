"""What the reader of a paper must be told of the analysis. Advice to its author is not here."""

import re
from collections.abc import Iterator

from sniagp.data.releases import RELEASES
from sniagp.report.cells import Phrase
from sniagp.report.scan.naming import (
    Result,
    core_sentence,
    full_name,
    null_name,
    null_values,
    other_data,
    symbol,
    unit,
)
from sniagp.report.scan.phrases import Words, joined, label, listed, phrase, say, sentence
from sniagp.scan.result import Setting, Verdict
from sniagp.scan.variants import ALL, ANY, CAUTIOUS
from sniagp.scan.words import has_gp, is_usual_step, step_redshift

_CUT = " Such points are cut from the prior."  # which is said once, after the last of its reasons
_AGE_CORRECTION = "age drift, fixed at 0.183 mag"


def data(result: Result) -> Phrase:
    """The supernovae with their cuts and calibration, and the other data."""
    samples = [label(scan.description) for scan in result.samples.values()]
    others = [f"the {x}" if x.startswith("compressed ") else x for x in result.setting.data]
    beside = say(" with {}", listed(map(label, others))) if others else " alone"
    if len(samples) == 1:
        return say("The data are the supernovae of {}{}.", samples[0], beside)
    return say(
        "The data are the supernovae of {}, each{}. The samples {} supernovae, and are never combined.",
        joined(samples, ", ", " or "),
        beside,
        "share" if all(name in RELEASES for name in result.samples) else "may share",
    )


def caveats(result: Result) -> list[Phrase]:
    texts = [*result.setting.caveats, *(text for scan in result.samples.values() for text in scan.caveats)]
    texts = list(dict.fromkeys(texts))
    for index in [i for i, text in enumerate(texts) if text.endswith(_CUT)][:-1]:
        texts[index] = texts[index].removesuffix(_CUT)
    return [core_sentence(result.setting, text) for text in texts]


def priors(setting: Setting) -> Phrase:
    def one(key: str, prior: str) -> Words:
        if other := re.fullmatch(r"from (\S+) (\S+ to \S+)", prior):  # A chain sampled another parameter.
            return phrase(core_sentence(setting, other[1]), f" from {other[2]}")
        if not re.fullmatch(r"\S+ (to|±) \S+", prior):
            return phrase(symbol(setting, key), f" ({prior})")
        link = " = " if "±" in prior else " from "
        return phrase(symbol(setting, key), f"{link}{prior} {unit(setting, key)}".rstrip())

    return say("The priors, flat unless stated, are {}.", listed(one(*x) for x in setting.priors.items()))


def comparison(setting: Setting) -> Iterator[Phrase]:
    """What Delta chi2, the significance and ln B are."""
    if not (test := setting.test):
        return
    full, null = full_name(setting), null_name(setting)
    yield say(
        "Delta chi2 compares the best fits, with the systematics integrated out, and ln B the evidences; "
        "negative Delta chi2 and positive ln B favour {} over {}.",
        full,
        null,
    )
    if test.degrees:
        sides = "one-sided" if test.one_sided else "two-sided"
        degrees = f"{test.degrees} degree{'s' * (test.degrees > 1)} of freedom"
        yield say("The significance is {}, with {} ({}).", sides, degrees, null_values(setting))
    else:
        yield core_sentence(setting, test.reason)


def tension(result: Result) -> Phrase:
    return say(
        "The tension is between the supernovae and {}, from the rise in the least chi-square when they are "
        "fitted together (arXiv:1806.04649).",
        other_data(result.setting),
    )


def evidence() -> Phrase:
    return sentence(
        "Delta ln Z is a row's log evidence less that of the first row, where their data are the same."
    )


def amplitudes() -> Phrase:
    return sentence("A positive amplitude makes the supernovae on which it acts fainter.")


def _verdicts(result: Result) -> list[Verdict]:
    return [verdict for scan in result.samples.values() for verdict in scan.table.values()]


def systematics(result: Result) -> Iterator[Phrase]:
    """How to read the label of a systematic."""
    verdicts = _verdicts(result)
    if any(verdict.group == "systematic" for verdict in verdicts):
        gp = "; GP is a Gaussian process of amplitude sigma" * any(has_gp(x.prior) for x in verdicts)
        yield sentence(
            f"Each systematic adds to the sample's own errors, and ± gives the width of its Gaussian "
            f"prior{gp}."
        )


def rows(result: Result) -> Iterator[Phrase]:
    """What the labels of the rows leave unsaid."""
    verdicts = _verdicts(result)
    labels = {verdict.variant: verdict.label for verdict in verdicts}
    yield from systematics(result)
    if singles := [verdict for verdict in verdicts if verdict.group == "systematic"]:
        gps = {verdict.variant for verdict in singles if has_gp(verdict.prior)}
        yield say(
            "{} averages the likelihoods of the rows above it, and {} allows them together{}.",
            quoted(labels[ANY]),
            quoted(labels[ALL]),
            ", with one GP at a time" * (len(gps) > 1),
        )
    if any(is_usual_step(step_redshift(verdict.prior)) for verdict in verdicts):
        yield sentence("The step's place, z = 0.1, was proposed after the DES data were seen.")
    if any(_AGE_CORRECTION in verdict.prior for verdict in verdicts):
        yield sentence(
            "The fixed age drift is close to the correction of arXiv:2510.13121, which "
            "arXiv:2601.13785 disputes."
        )
    if CAUTIOUS in labels:
        yield say(
            "{} has no systematic, and a compressed Planck CMB that assumes nothing of late times.",
            quoted(labels[CAUTIOUS]),
        )


def quoted(text: str) -> Phrase:
    return phrase("\N{LEFT DOUBLE QUOTATION MARK}", label(text), "\N{RIGHT DOUBLE QUOTATION MARK}")
