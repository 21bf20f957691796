"""Which parameters a figure or a comparison shows."""

from collections import Counter

from sniagp.analysis.summary import Summary
from sniagp.chains.names import HUBBLE, OMEGA_M, is_cosmological
from sniagp.model.kernels import NU
from sniagp.model.linear import M
from sniagp.options import refuse_unknown

_MOST = 9  # parameters in a triangle whose labels can still be read on a page
_FAMILY = 3  # amplitudes of one template, beyond which they are nuisances


def by_name(summaries: list[Summary]) -> dict[str, str]:
    """Columns by what a user may call them, in lower case: as the chain does, or section--name."""
    known: dict[str, str] = {}
    for summary in summaries:
        for key in summary.joint.shown:
            own = summary.joint.name(key).text.lower()
            name, _, survey = own.removesuffix(")").partition(" (")
            also = f"offset_{survey}" if name.startswith("offset_") and survey else name
            for word in (key.split("--")[-1], name, also, key):
                known.setdefault(word.lower(), key)
    return known


def named(summaries: list[Summary], wanted: list[str]) -> list[str]:
    known = by_name(summaries)
    refuse_unknown(map(str.lower, wanted), known, "parameter")
    return list(dict.fromkeys(known[name.lower()] for name in wanted))


def _in_families(summary: Summary) -> set[str]:
    templates = {key: summary.joint.name(key).template for key in summary.joint.shown}
    sizes = Counter(templates.values())
    return {key for key, template in templates.items() if template and sizes[template] > _FAMILY}


def _is_main(summary: Summary, key: str) -> bool:
    """Not one of a Boltzmann code's many derived parameters, or another likelihood's nuisance."""
    sampled = key in summary.chain.priors
    return key in (HUBBLE, OMEGA_M) or key.startswith("supernova_") or (sampled and is_cosmological(key))


def for_triangle(summary: Summary) -> list[str]:
    """All of them, or else the most important."""
    keys, families = summary.joint.shown, _in_families(summary)
    if len(keys) <= _MOST:
        return keys
    kept = [
        key for key in keys if key not in families and (_is_main(summary, key) or key in summary.chain.priors)
    ]
    return sorted(sorted(kept or keys, key=lambda key: not _is_main(summary, key))[:_MOST], key=keys.index)


def for_comparison(summaries: list[Summary]) -> list[str]:
    """Those that are not mere nuisances."""
    keys: dict[str, None] = {}
    for summary in summaries:
        shown = summary.joint.shown
        if len(shown) > _MOST:
            shown = [key for key in shown if _is_main(summary, key)] or for_triangle(summary)
        keys |= dict.fromkeys(key for key in shown if key not in _in_families(summary))

    def is_nuisance(key: str) -> bool:
        # m is a result where the distances are calibrated, and a nuisance beside a fitted cosmology.
        return key == NU.key or key.startswith("chronometer_gp--") or (key == M.key and OMEGA_M in keys)

    return [key for key in keys if not is_nuisance(key)]
