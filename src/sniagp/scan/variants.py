"""From the sections of a variants file to supernova likelihoods with nothing left to sample."""

import configparser
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.data.options import CalibratedOptions
from sniagp.data.sample import Sample
from sniagp.data.selection import load_sample
from sniagp.data.surveys import survey_name
from sniagp.errors import InputError, reading
from sniagp.folders import shipped
from sniagp.model.model import GP_PRIOR_OPTIONS, Model
from sniagp.model.options import ModelOptions
from sniagp.options import refuse_unknown

Sections = Mapping[str, Mapping[str, Any]]
NONE, ANY, NO_SUPERNOVAE = AUTOMATIC = ("none", "any_systematic", "no_supernovae")
MARGINALISED = dict.fromkeys(("marginalise_m", "marginalise_gp", "marginalise_templates"), True)
INHERITED = ("affect_calibrators", "m_prior")  # of the pipeline's model
_FOR_A_GP = ("separation", "envelope", *GP_PRIOR_OPTIONS)
_LISTS = ("exclude_surveys", "exclude_names")  # to which a variant adds
_FEWEST_ROWS = 30  # of a survey that `each` leaves out


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    model: Model
    keywords: dict[str, Any]  # that made the model
    cuts: str  # in words, where they differ from the pipeline's


def read_variants(path: Path | str | None = None) -> Sections:
    """The sections of an ini file, by default the standard one."""
    path = shipped("pipelines/variants/standard.ini") if path is None else Path(path).expanduser()
    parser = configparser.ConfigParser(inline_comment_prefixes=(";", "#"), interpolation=None)
    with reading(path):
        parser.read_string(path.read_text(encoding="utf-8-sig"), source=path.name)
    if not parser.sections():
        raise InputError(f"{path} holds no variant. Give each one a [section] of supernovae options.")
    return {name.strip(): {k: x.strip("\"'") for k, x in parser[name].items()} for name in parser.sections()}


class _Maker:
    def __init__(self, base: Mapping[str, Any], sample: Sample) -> None:
        self._options, self.sample = CalibratedOptions(**CalibratedOptions.among(base)), sample
        self._inherited = {name: base[name] for name in INHERITED if name in base}

    def _samples(self, name: str, changes: dict[str, Any]) -> Iterator[tuple[str, Sample, str]]:
        """Each name, sample and description that a section's sample options give."""
        each = str(changes.get("exclude_surveys")).lower() == "each"
        changes = {option: x for option, x in changes.items() if not (each and option == "exclude_surveys")}
        words, sample = [f"{option} = {value}" for option, value in changes.items()], self.sample
        if changes:
            parsed = CalibratedOptions(**changes)
            lists = {option: getattr(self._options, option) + getattr(parsed, option) for option in _LISTS}
            sample = load_sample(**vars(self._options) | changes | lists)
        if not each:
            yield name, sample, ", ".join(words)
            return
        surveys = sample.coordinate(["IDSURVEY"], "exclude_surveys = each")
        numbers, counts = np.unique(surveys[~np.isnan(surveys)], return_counts=True)
        if not (counts >= _FEWEST_ROWS).any():
            raise InputError(f"No survey has {_FEWEST_ROWS} rows or more.")
        for number in numbers[counts >= _FEWEST_ROWS]:
            survey, kept = survey_name(number), sample.select(surveys != number)
            yield f"without_{survey}", kept, ", ".join([*words, f"{survey} left out"])

    def variants(self, name: str, section: Mapping[str, Any]) -> Iterator[Variant]:
        refuse_unknown(section, [*CalibratedOptions.names(), *ModelOptions.names()], "option")
        own = ModelOptions.among(section)
        if not all(getattr(ModelOptions(**{key: own.get(key, True)}), key) for key in MARGINALISED):
            raise InputError("A scan always marginalises m, the GP and the templates.")
        by_survey = "survey_offsets" in str(own.get("templates")) or section.get("exclude_surveys") == "each"
        if by_survey and "idsurvey" not in self.sample.columns and "dataset" not in section:
            raise InputError("The sample has no column IDSURVEY.")
        kernel = "matern" if set(own) & set(_FOR_A_GP) else "none"
        keywords = {"kernel": kernel} | self._inherited | own | MARGINALISED
        for row, sample, cuts in self._samples(name, CalibratedOptions.among(section)):
            model = Model(sample, **keywords)
            if "affect_calibrators" in own and sample.flow.all():
                raise InputError("The sample has no calibrators.")
            if model.templates and not any(np.ptp(term.shape) for term in model.templates):
                raise InputError(f"{model.templates[0].template} is the same in every row, so m absorbs it.")
            yield Variant(row, model, keywords, cuts)


def _changes_anything(variant: Variant, none: Variant) -> bool:
    model, plain = variant.model, none.model
    return bool(model.process or model.templates or model.calibration != plain.calibration) or (
        model.sample.fingerprint() != plain.sample.fingerprint()
    )


def make_variants(
    base: Mapping[str, Any], sample: Sample, sections: Sections, skip: Callable[[str], None]
) -> list[Variant]:
    """`none`, then the variants of the supernovae options `base`, whose sample is `sample`.

    `skip` is told why a standard variant is left out. A user's own that cannot be made is an error.
    """
    maker, standard = _Maker(base, sample), read_variants()
    variants = list(maker.variants(NONE, {}))
    for name, section in sections.items():
        is_standard = section == standard.get(name)
        try:
            made = list(maker.variants(name, section))
            if not all(_changes_anything(variant, variants[0]) for variant in made):
                raise InputError("It has no GP, no template and no other rows, and so is the row none.")
            if is_standard and len(made[0].model.sample) > len(sample):
                raise InputError("The pipeline's own cut is stricter.")
        except InputError as error:
            if not is_standard:
                raise InputError(f"Variant [{name}]: {error}") from error
            skip(f"{name} is skipped. {error}")
            continue
        for variant in made:
            if variant.name in (*AUTOMATIC, *(other.name for other in variants)):
                raise InputError(f"Variant [{name}]: there is already a row called {variant.name}.")
            variants.append(variant)
    return variants
