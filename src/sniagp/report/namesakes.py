"""Tells apart parameters that share a name, such as CLASS's omega_b and CosmoSIS's, which is another."""

from collections import defaultdict
from dataclasses import replace

from sniagp.analysis.summary import Summary
from sniagp.chains.names import Name, is_cosmological
from sniagp.model.parameters import upright
from sniagp.report.choice import named


def _names(summaries: list[Summary]) -> list[tuple[str, Name]]:
    return [(key, summary.joint.name(key)) for summary in summaries for key in summary.joint.shown]


def _qualified(key: str, name: Name, rivals: dict[str, Name]) -> Name:
    """With what CosmoSIS calls the parameter if that is something else, and otherwise with its section."""
    section, _, usual = key.partition("--")
    renamed = usual.lower() != name.text.lower()
    if not rivals or (is_cosmological(key) and not renamed):
        return name
    word = usual if renamed else section
    same_label = any(rival.label == name.label for rival in rivals.values())
    label = rf"{name.label}\ ({upright(word)})" if same_label else name.label
    return replace(name, text=f"{name.text} ({word})", label=label)


def told_apart(summaries: list[Summary]) -> list[Summary]:
    """The same summaries, in which no two different columns have one name."""
    groups: dict[str, dict[str, Name]] = defaultdict(dict)
    for key, name in _names(summaries):
        groups[name.text.lower()][key] = name

    def renamed(summary: Summary) -> Summary:
        names = dict(summary.joint.names)
        for key, name in _names([summary]):
            rivals = {other: rival for other, rival in groups[name.text.lower()].items() if other != key}
            names[key] = _qualified(key, name, rivals)
        joint = replace(summary.joint, names=names)
        return replace(summary, joint=joint, chain=joint if summary.chain is summary.joint else summary.chain)

    return list(map(renamed, summaries))


def chosen(summaries: list[Summary], words: list[str]) -> list[str]:
    """The columns that --parameters asks for, from summaries that have been told apart.

    A word means the column that is headed by it, or else every column that shares it as a name.
    """
    keys: list[str] = []
    for word in words:
        headings = [(key, name.text) for key, name in _names(summaries)]
        keys += (
            [key for key, text in headings if text == word]
            or [key for key, text in headings if text.startswith(f"{word} (")]
            or [key for key, text in headings if text.lower() == word.lower()]
            or [key for key, text in headings if text.lower().startswith(f"{word.lower()} (")]
            or named(summaries, [word])
        )
    return list(dict.fromkeys(keys))
