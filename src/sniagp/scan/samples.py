"""The supernova samples of a scan, each with its variants. They share supernovae and are never combined."""

import configparser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sniagp.arrays import Cholesky
from sniagp.data.options import CalibratedOptions, SampleOptions
from sniagp.data.releases import RELEASES
from sniagp.data.selection import load_sample
from sniagp.errors import InputError, nearest, reading
from sniagp.model.options import ModelOptions
from sniagp.options import refuse_unknown
from sniagp.scan.variants import FILE_OPTIONS, INHERITED, Sections, Variant, make_variants, read_variants
from sniagp.scan.words import calibration_in_words, cuts_in_words, m_prior_in_words
from sniagp.solvers.problem import shared_factor

THREE = ("des_dovekie", "pantheon_plus", "union3")
_BUILT_IN = [name for name, release in RELEASES.items() if release.table]
_FOLDERS = ("chains", "replaced")  # The scan's own folders. A sample may not take these names for its folder.
_NOT_OF_THE_MODEL = ("file", "like_name", "likelihood_only", "allow_overlap")


@dataclass(frozen=True, eq=False)
class ScannedSample:
    name: str
    title: str  # for readers
    description: str  # the title with any cuts and calibration
    variants: list[Variant]  # starting with none
    skipped: dict[str, str]  # why each variant that is absent is so
    factor: Cholesky  # of the covariance. While it is held here, every variant of these rows shares it.


def _from_file(path: Path) -> dict[str, Any]:
    """The options of the [supernovae] section, less the GP and the templates, which the variants give."""
    parser = configparser.ConfigParser(inline_comment_prefixes=(";", "#"))
    with reading(path):
        parser.read_string(path.read_text(encoding="utf-8-sig"), source=path.name)
        if not parser.has_section("supernovae"):
            raise InputError(f"{path} has no [supernovae] section, so it names no sample.")
        given = {name: text.strip("\"'") for name, text in parser["supernovae"].items() if text}
    valid = [*CalibratedOptions.names(), *ModelOptions.names(), *_NOT_OF_THE_MODEL, *parser.defaults()]
    refuse_unknown(given, valid, f"option in {path}:")
    return CalibratedOptions.among(given) | {name: given[name] for name in INHERITED if name in given}


def _named(entry: str | Path) -> tuple[str, dict[str, Any]]:
    path = Path(entry).expanduser()
    if str(entry).lower() in _BUILT_IN:
        return str(entry).lower(), {"dataset": str(entry).lower()}
    if path.suffix.lower() != ".ini":
        raise InputError(
            f"--samples: {entry} is neither a built-in sample nor an .ini file with a [supernovae] section. "
            f"{nearest(str(entry), _BUILT_IN)}"
        )
    return path.stem, _from_file(path)


def choose_samples(
    entries: Sequence[str | Path], own: Mapping[str, Any] | None, typed: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each sample's options, by name. `own` holds the source's, and `typed` those given with -p."""
    if not entries and own is not None:
        options = SampleOptions(**SampleOptions.among(own))
        return {Path(options.data_file).stem if options.data_file else options.dataset: dict(own)}
    if replaced := [name for name in typed if name in FILE_OPTIONS]:
        raise InputError(
            f"--samples replaces the sample, so -p {replaced[0]} would have no effect. Give one of them."
        )
    kept = {name: value for name, value in (own or {}).items() if name not in SampleOptions.names()}
    chosen: dict[str, dict[str, Any]] = {}
    for name, given in map(_named, entries or THREE):
        if name.lower() in (*map(str.lower, chosen), *_FOLDERS) or name.startswith("."):
            raise InputError(
                f"--samples: the name {name} is taken, and each sample needs a folder of its own."
            )
        chosen[name] = kept | given | dict(typed)
    return chosen


def _prepare(name: str, base: Mapping[str, Any], sections: Sections, shared: bool) -> ScannedSample:
    options = CalibratedOptions(**CalibratedOptions.among(base))
    sample = load_sample(**vars(options))
    variants, skipped = make_variants(base, sample, sections, shared)
    calibration = [] if options.calibration == "none" else [calibration_in_words(options)]
    details = ", ".join([*cuts_in_words(options), *calibration, *m_prior_in_words(variants[0].model)])
    title = sample.title if name == options.dataset else name
    release = title if options.dataset == "custom" or title == sample.title else f"{title}: {sample.title}"
    factor = shared_factor(sample.covariance, variants[0].model.covariance_digest)
    return ScannedSample(
        name, title, f"{release} ({details})" if details else release, variants, skipped, factor
    )


def prepare_samples(chosen: Mapping[str, Mapping[str, Any]], sections: Sections) -> list[ScannedSample]:
    """Loads each sample and makes its variants. A user's variant must suit at least one of the samples."""
    several, samples = len(chosen) > 1, []
    for name, base in chosen.items():
        try:
            samples.append(_prepare(name, base, sections, several))
        except InputError as error:
            if not several:
                raise
            raise InputError(f"Sample {name}: {error}") from error
    standard = read_variants()
    for name, section in sections.items():
        if section != standard.get(name) and all(name in sample.skipped for sample in samples):
            raise InputError(f"Variant [{name}]: {samples[0].skipped[name]}")
    titles = [sample.title for sample in samples]
    return [x if titles.count(x.title) == 1 else replace(x, title=x.name) for x in samples]
