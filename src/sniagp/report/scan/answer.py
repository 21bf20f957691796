"""The answer of a scan, in a few sentences."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sniagp.report.cells import Phrase
from sniagp.report.scan.columns import in_sigmas
from sniagp.report.scan.naming import (
    MNU,
    Result,
    core_sentence,
    estimate,
    full_name,
    is_about_h0,
    is_checked_model,
    leading_parameters,
    main_parameters,
    null_name,
    other_data,
    symbol,
    unit,
)
from sniagp.report.scan.phrases import Words, capital, joined, listed, number, phrase, say, sigmas
from sniagp.scan.result import NO_PREFERENCE, Scan, Setting, Verdict
from sniagp.scan.tipping import LEVELS
from sniagp.scan.variants import ALL, CAUTIOUS, NO_SUPERNOVAE, NONE

_DISAGREEMENT = 2.0  # sigma, from which a tension is remarked on
_EASED = 0.5  # sigma, by which the full model must lower a tension to be said to help
_Value = Callable[[Verdict], Words | None]


def _known(value: _Value, verdict: Verdict) -> Words:
    return (value(verdict) if verdict.sound else None) or "undetermined"


def _by_sample(result: Result, words: Callable[[Scan], Words], scans: list[Scan] | None = None) -> Phrase:
    scans = scans or list(result.samples.values())
    if len(result.samples) == 1:
        return phrase(words(scans[0]))
    return listed(say("{} for {}", words(scan), scan.title) for scan in scans)


def _released(result: Result) -> str:
    """A user's own sample, or a release with cuts, is not as released."""
    is_released = all(scan.table[NONE].label == "As released" for scan in result.samples.values())
    return "as released" if is_released else "with no systematic"


def _in_order(scans: Iterable[Scan], value: _Value, row: str) -> Phrase:
    """One row's figures, for samples that the answer has just named in this order."""
    return listed(_known(value, scan.table[row]) for scan in scans)


def _headline(result: Result, value: _Value, alone: bool = True) -> Phrase:
    """As released, with all systematics, and if `alone` with no supernovae."""
    scans = list(result.samples.values())
    released = _by_sample(result, lambda scan: _known(value, scan.table[NONE]))
    together = _in_order(scans, value, ALL)
    last = [_known(value, scans[0].table[NO_SUPERNOVAE])] if alone and NO_SUPERNOVAE in scans[0].table else []
    if len(scans) == 1:
        parts = [say("{} {}", released, _released(result)), say("{} with all systematics", together)]
        return listed([*parts, *(say("{} with no supernovae", x) for x in last)])
    return phrase(
        say("{}, each {}. With all systematics these become {}", released, _released(result), together),
        *(say(", and with no supernovae {}", x) for x in last),
    )


def _cautious(result: Result, value: _Value) -> Words:
    """A clause for a model in which the compressed CMB has not been checked."""
    scans = result.samples.values()
    if is_checked_model(result.setting) or not all(CAUTIOUS in scan.table for scan in scans):
        return ""
    return say("; a more cautious CMB, with no systematic, gives {}", _in_order(scans, value, CAUTIOUS))


def _significance(verdict: Verdict) -> Words | None:
    return in_sigmas(verdict.significance) or say("under {}", sigmas(NO_PREFERENCE))


def _fit_and_evidence(verdict: Verdict) -> Words | None:
    if verdict.delta_chi2 is None or verdict.log_bayes is None:
        return None
    return say(
        "Delta chi2 = {} (ln B = {})", number(verdict.delta_chi2, "+.1f"), number(verdict.log_bayes, "+.1f")
    )


def _comparison(result: Result) -> Iterator[Phrase]:
    setting, test = result.setting, result.setting.test
    assert test
    full, null = full_name(setting), null_name(setting)
    if test.degrees:
        figures, cautious = _headline(result, _significance), _cautious(result, _significance)
        kind = "one-sided preference" if test.one_sided else "preference"
        yield say("The {} for {} over {} is {}{}.", kind, full, null, figures, cautious)
    else:
        figures, cautious = _headline(result, _fit_and_evidence), _cautious(result, _fit_and_evidence)
        yield say(
            "Against {}, which a positive Delta chi2 favours, {} has {}{}.", null, full, figures, cautious
        )
        yield core_sentence(setting, test.reason)


def _estimate(setting: Setting, key: str, verdict: Verdict) -> Words | None:
    found = estimate(setting, verdict, key, mark=False)
    return found and phrase(found, f" {unit(setting, key)}".rstrip())


def _has_limit(result: Result, key: str) -> bool:
    rows = (scan.table[name] for scan in result.samples.values() for name in (NONE, ALL))
    return any(result.setting.columns[key] in verdict.limits for verdict in rows)


def _parameter(result: Result, key: str) -> Phrase:
    setting, value = result.setting, partial(_estimate, result.setting, key)
    start, ending = say("In {}", full_name(setting)), ""
    if _has_limit(result, key):
        start = say("{}, with limits at 95%", start)
        if key == MNU and any("geometry alone" in caveat for caveat in setting.caveats):
            ending = " The limit uses geometry alone."
    figures = _headline(result, value), _cautious(result, value)
    return say("{}, {} is {}{}.{}", start, symbol(setting, key), *figures, ending)


def _tension(verdict: Verdict) -> Words | None:
    return in_sigmas(verdict.tension)


def _tension_full(verdict: Verdict) -> Words | None:
    return in_sigmas(verdict.tension_full)


def _disagree(verdict: Verdict) -> bool:
    return any(round(x or 0.0, 1) >= _DISAGREEMENT for x in (verdict.tension, verdict.tension_full))


def _help_of_full_model(result: Result, scans: list[Scan], which: str = "that") -> Words:
    """A clause on what the full model does to the tensions of these samples, if any of them is large."""
    rows = [scan.table[NONE] for scan in scans]
    pairs = [
        (x.tension, x.tension_full) for x in rows if x.tension is not None and x.tension_full is not None
    ]
    if not pairs or not any(map(_disagree, rows)):
        return ""
    eased = [after < before - _EASED for before, after in pairs]
    if all(eased):
        verb = f"eases {which} {'only ' * any(after >= _DISAGREEMENT for _, after in pairs)}to"
    else:
        verb = f"changes {which} to" if any(eased) else f"does not ease {which}, and gives"
    return say("; {} {} {}", full_name(result.setting), verb, _in_order(scans, _tension_full, NONE))


def _offsets(scan: Scan) -> Words:
    """The smallest fixed offsets of the calibrators that lower the tension to each level."""
    trend, parts = scan.tension_trends[0], []
    for level in sorted(LEVELS, reverse=True):
        if (scan.table[NONE].tension or 0) > level:
            sizes = trend.crossings(level)
            size = number(min(sizes, key=abs), "+.3f") if sizes else f"over {trend.sizes[-1]:g}"
            parts.append(say("{} mag to bring it to {}", size, sigmas(level, ".0f")))
    return listed(parts)


def _tensions(result: Result) -> Iterator[Phrase]:
    setting = result.setting
    known = [scan for scan in result.samples.values() if scan.table[NONE].tension is not None]
    large = [scan for scan in known if _disagree(scan.table[NONE])]
    under = say("Under {}, the", null_name(setting)) if setting.test else "The"
    if known and is_about_h0(result):
        figures = _headline(result, _tension, alone=False)
        helps = _help_of_full_model(result, known, f"the tension {_released(result)}")
        yield say("{} tension with {} is {}{}.", under, other_data(setting), figures, helps)
        if moved := [x for x in large if x.tension_trends and (x.table[NONE].tension or 0) > min(LEVELS)]:
            yield say("The calibrators would need a fixed offset of {}.", _by_sample(result, _offsets, moved))
    elif large:
        figures = _by_sample(result, lambda scan: _known(_tension, scan.table[NONE]), known)
        helps = _help_of_full_model(result, known)
        clear = all(round(scan.table[NONE].tension or 0, 1) >= _DISAGREEMENT for scan in known)
        verb = "disagree with" if clear else "differ from"
        yield say(
            "{} supernovae {} {} the other data by {}{}.", under, _released(result), verb, figures, helps
        )
    elif known:
        most = sigmas(max(scan.table[NONE].tension or 0.0 for scan in known))
        yield say("{} supernovae {} agree with the other data to within {}.", under, _released(result), most)


def answer(result: Result) -> Phrase:
    # The answer gives one limit at most, which is the neutrino mass if it has one. The table has the rest.
    limited = [key for key in main_parameters(result) if _has_limit(result, key)]
    keys = sorted(limited, key=lambda key: key != MNU)[:1]
    sentences = list(_comparison(result)) if result.setting.test else []
    if not sentences:
        keys = keys or main_parameters(result)[:1] or leading_parameters(result, 1)
    sentences += [_parameter(result, key) for key in keys]
    return joined(map(capital, [*sentences, *_tensions(result)]))
