"""Reads CosmoSIS's parameter file as it was typed."""

import re
from collections.abc import Mapping

from cosmosis import Inifile


def section_text(ini: Inifile, section: str) -> dict[str, str]:
    """A section, with what it inherits from [DEFAULT], less any quotes around a whole value."""
    values = {name: value.strip() for name, value in ini.items(section)}
    return {
        name: v[1:-1] if v[:1] in ("'", '"') and v.find(v[0], 1) == len(v) - 1 else v
        for name, v in values.items()
    }


def written_in(ini: Inifile, section: str) -> dict[str, str]:
    """The same without what it inherits. Empty if there is no such section."""
    if not ini.has_section(section):
        return {}
    text = section_text(ini, section)
    return {name: text[name] for name, _ in ini.items(section, raw=True, defaults=False)}


def substituted(ini: Inifile, section: str) -> set[str]:
    """The keys that a section's values take in, as %(key)s."""
    values = (value for _, value in ini.items(section, raw=True))
    return {name.lower() for value in values for name in re.findall(r"%\(([^)]+)\)s", value)}


def words(ini: Inifile, section: str, name: str, default: str = "") -> list[str]:
    return str(ini.get(section, name, fallback=default)).split()


def samplers(ini: Inifile) -> list[str]:
    return words(ini, "runtime", "sampler", "test")


def listed_likelihoods(ini: Inifile) -> list[str] | None:
    """None if there is no list, so that every likelihood counts."""
    if not ini.has_option("pipeline", "likelihoods"):
        return None
    return [name.lower() for name in words(ini, "pipeline", "likelihoods")]


def our_name(file: str) -> str | None:
    """The name of the module in this file, if it is one of ours."""
    match = re.fullmatch(r"(?:.*/)?sniagp_(\w+)\.py", file)
    return match[1] if match else None


def write_section(ini: Inifile, section: str, values: Mapping[str, str]) -> None:
    ini.remove_section(section)
    ini.add_section(section)
    for name, value in values.items():
        ini.set(section, name, value.replace("%", "%%"))
