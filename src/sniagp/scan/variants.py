"""From the sections of a variants file to supernova models with nothing left to sample."""

import configparser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sniagp.arrays import Array
from sniagp.data.options import CalibratedOptions
from sniagp.data.sample import Sample
from sniagp.data.selection import load_sample
from sniagp.data.surveys import survey_name
from sniagp.errors import InputError, reading
from sniagp.folders import shipped
from sniagp.model.model import GP_PRIOR_OPTIONS, Model
from sniagp.model.options import ModelOptions
from sniagp.options import refuse_unknown
from sniagp.scan.words import as_label, cuts_in_words, m_prior_in_words, survey_title, systematics_in_words

type Sections = Mapping[str, Mapping[str, Any]]
NONE, ANY, ALL = "none", "any_systematic", "all_systematics"
NO_SUPERNOVAE, CAUTIOUS = "no_supernovae", "cautious_cmb"
MARGINALISED = dict.fromkeys(("marginalise_m", "marginalise_gp", "marginalise_templates"), True)
INHERITED = ("affect_calibrators", "m_prior")  # of the pipeline's model
# The options that say where a sample comes from. A variant that names another sample inherits none of them.
FILE_OPTIONS = (
    *("dataset", "data_file", "covmat_file", "covmat_kind", "metadata_file"),
    *("z_column", "zhel_column", "mag_column", "error_column", "columns"),
)
_AUTOMATIC = (NONE, ANY, ALL, NO_SUPERNOVAE, CAUTIOUS)
_COLUMNS = ("z", "residual", "error", "full_model")  # of residuals.csv, which has a column for each row too
_FOR_A_GP = ("separation", "envelope", *GP_PRIOR_OPTIONS)
_LISTS = ("exclude_surveys", "exclude_names")  # to which a variant adds
_FEWEST_ROWS = 30  # of a survey that `each` leaves out


@dataclass(frozen=True, eq=False)
class Variant:
    name: str
    label: str  # for readers
    prior: str  # all that it assumes, in words
    model: Model  # before `keep` is applied
    keywords: dict[str, Any]  # that made the model
    keep: Array | None = None  # (N,) true for the rows that stay, if a survey is left out
    comparable: bool = True  # it has the data of `none`, so that their evidences compare
    copy_of: str = ""  # an earlier variant that is the same model

    def cut_model(self) -> Model:
        """The model of the rows that stay. It is made when needed, since each holds its own covariance."""
        return (
            self.model if self.keep is None else Model(self.model.sample.select(self.keep), **self.keywords)
        )

    @property
    def centred(self) -> bool:
        """Whether any_systematic and all_systematics take it in."""
        return self.comparable and not self.copy_of and not any(term.mean for term in self.model.templates)

    @property
    def gp_kind(self) -> tuple[str, str, bool]:
        options, process = self.model.options, self.model.process
        assert process
        return options.separation.lower(), options.envelope, bool(process.affected.all())

    @property
    def gp_identity(self) -> tuple[object, ...]:
        model = self.model
        return (self.gp_kind, model.options.kernel, *(p.prior for p in model.gp)) if model.process else ()

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal for two variants that are one model of the same supernovae."""
        terms = frozenset((term.shape.tobytes(), term.mean, term.width) for term in self.model.templates)
        rows = None if self.keep is None else self.keep.tobytes()
        model = self.model
        data = (model.sample.fingerprint(), model.covariance_digest, model.calibration)
        return self.gp_identity, terms, rows, None if self.comparable else data


def is_calibrated(model: Model) -> bool:
    """Whether these supernovae measure H0, through calibrators or a prior on m."""
    return bool(model.calibration.precision) or not model.sample.flow.all()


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
        self._options, self._sample = CalibratedOptions(**CalibratedOptions.among(base)), sample
        self._inherited = {name: base[name] for name in INHERITED if name in base}
        self._plain = Model(sample, kernel="none", **self._inherited, **MARGINALISED)

    def _changed_options(self, changes: dict[str, Any]) -> CalibratedOptions:
        given, inherited = CalibratedOptions(**changes), vars(self._options)
        if "dataset" in changes and not (given.dataset == "custom" == self._options.dataset):
            inherited = {name: value for name, value in inherited.items() if name not in FILE_OPTIONS}
        lists = {name: getattr(self._options, name) + getattr(given, name) for name in _LISTS}
        return CalibratedOptions(**inherited | changes | lists)

    def _keywords(self, section: Mapping[str, Any]) -> dict[str, Any]:
        refuse_unknown(section, [*CalibratedOptions.names(), *ModelOptions.names(), "label"], "option")
        given = ModelOptions.among(section)
        if not all(getattr(ModelOptions(**{key: given.get(key, True)}), key) for key in MARGINALISED):
            raise InputError("A scan always marginalises m, the GP and the templates.")
        kernel = "matern" if set(given) & set(_FOR_A_GP) else "none"
        return {"kernel": kernel} | self._inherited | given | MARGINALISED

    def _whole(
        self, name: str, section: Mapping[str, Any], each: bool
    ) -> tuple[Variant, list[str], list[str]]:
        """The variant before `each` leaves a survey out, and the phrases of its label and its prior."""
        keywords, changes = self._keywords(section), CalibratedOptions.among(section)
        if each:
            del changes["exclude_surveys"]
        options, sample = self._changed_options(changes), self._sample
        if changes and (loaded := load_sample(**vars(options))).fingerprint() != sample.fingerprint():
            sample = loaded
        elif changes:  # The same rows may come with another calibration.
            sample = sample if options.calibration == self._options.calibration else loaded
        if ("survey_offsets" in str(keywords.get("templates")) or each) and "idsurvey" not in sample.columns:
            raise InputError("The sample has no column IDSURVEY.")
        if "calibrator_offset" in str(keywords.get("templates")) and sample.flow.all():
            raise InputError("The sample has no calibrators.")
        model = self._plain.sibling(**keywords) if sample is self._sample else Model(sample, **keywords)
        if "affect_calibrators" in section and sample.flow.all():
            raise InputError("The sample has no calibrators.")
        if model.templates and not any(np.ptp(term.shape) for term in model.templates):
            raise InputError(f"{model.templates[0].template} is the same in every row, so m absorbs it.")

        same_prior = m_prior_in_words(model) == m_prior_in_words(self._plain)
        own_prior = [] if same_prior else m_prior_in_words(model) or ["no prior on M"]
        cuts = cuts_in_words(options, self._options)
        brief = [*systematics_in_words(model, brief=True), *own_prior, *cuts]
        full = [*systematics_in_words(model, brief=False), *(own_prior or m_prior_in_words(model)), *cuts]
        if name == NONE and (base_cuts := cuts_in_words(options)):
            brief, full = ["no systematic"], ["no systematic", *base_cuts, *full]
        elif name == NONE:
            brief = ["as given" if options.dataset == "custom" else "as released"]
            full = [*brief, *full]
        comparable = sample is self._sample and model.calibration == self._plain.calibration
        label = str(section.get("label") or as_label(brief) or name)
        return Variant(name, label, "; ".join(full) or name, model, keywords, None, comparable), brief, full

    def variants(self, name: str, section: Mapping[str, Any]) -> Iterator[Variant]:
        each = str(section.get("exclude_surveys")).lower() == "each"
        variant, brief, full = self._whole(name, section, each)
        if not each:
            yield variant
            return
        surveys = variant.model.sample.coordinate(["IDSURVEY"], "exclude_surveys = each")
        numbers, counts = np.unique(surveys[~np.isnan(surveys)], return_counts=True)
        large = [x for x in numbers[counts >= _FEWEST_ROWS] if variant.model.sample.flow[surveys != x].any()]
        if not large:
            raise InputError(f"No survey has {_FEWEST_ROWS} or more supernovae, with others beside it.")
        for number in large:
            survey = survey_name(number)
            words = f"without {'survey ' * survey[0].isdigit()}{survey_title(survey)}"
            yield replace(
                variant,
                name=f"without_{survey}",
                label=as_label([variant.label, words] if section.get("label") else [*brief, words]),
                prior="; ".join([*full, words]),
                keep=surveys != number,
                comparable=False,
            )


def make_variants(
    base: Mapping[str, Any], sample: Sample, sections: Sections, shared: bool = False
) -> tuple[list[Variant], dict[str, str]]:
    """`none` and the variants of the supernovae options `base`, and why each that is left out is so.

    A standard variant that the sample cannot support is left out, and a user's own is an error. If the
    sections are `shared` among several samples, the caller decides that from the reasons.
    """
    maker, standard, skipped = _Maker(base, sample), read_variants(), {}
    variants = list(maker.variants(NONE, {}))
    first_names = {variants[0].identity: NONE}
    for name, section in sections.items():
        is_standard = section == standard.get(name)
        try:
            made = list(maker.variants(name, section))
            if (twin := first_names.get(made[0].identity)) == NONE:
                raise InputError("It has no GP, template or cut, and so is the row none.")
            if is_standard and twin:
                raise InputError(f"Here it is the same model as {twin}.")
            if is_standard and len(made[0].model.sample) > len(sample):
                raise InputError("The pipeline's own cut is stricter.")
        except InputError as error:
            if not (is_standard or shared):
                raise InputError(f"Variant [{name}]: {error}") from error
            skipped[name] = str(error)
            continue
        for variant in made:
            if variant.name in (*_AUTOMATIC, *(other.name for other in variants)):
                raise InputError(f"Variant [{name}]: there is already a row called {variant.name}.")
            if variant.name in _COLUMNS:
                raise InputError(
                    f"Variant [{name}]: residuals.csv has a column of that name. Choose another."
                )
            first = first_names.setdefault(variant.identity, variant.name)
            variants.append(variant if first == variant.name else replace(variant, copy_of=first))
    return variants, skipped
