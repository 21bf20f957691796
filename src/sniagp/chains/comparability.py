"""What data a chain holds: whether two evidences make a Bayes factor, and whether Planck is independent."""

import re
from dataclasses import dataclass
from pathlib import Path

from cosmosis.runtime.prior import TruncatedGaussianPrior

from sniagp.chains.cosmosis import Chain
from sniagp.data.chronometers import ChronometerOptions
from sniagp.data.options import CalibratedOptions
from sniagp.model.linear import M
from sniagp.model.parameters import COSMOLOGY, Prior
from sniagp.pipeline.runs import record
from sniagp.pipeline.runs.ini import listed_likelihoods, written_in

_CUTS = ("z_min", "z_max", "selection", "exclude_surveys", "exclude_names")
# Every other measurement of the CMB shares Planck's sky or borrows its optical depth.
_CMB = re.compile(r"planck|npipe|plik|camspec|[hl][io]llipop|wmap|act_?dr|spt|candl|cmb")


def _prior_on_m(chain: Chain, section: str) -> str | None:
    """What the run knows of m from outside, whether it is sampled or marginalised."""
    model = chain.model(section)
    if model.marginalise_m:
        if model.m_prior is None or model.m_prior.lower() == "flat":
            return None
        return str(Prior.parse("m_prior", model.m_prior, ("gaussian",)))
    if M.key not in chain.priors or chain.flat_prior(M.key):
        return None
    prior = chain.parameters[M.key].prior
    is_gaussian = isinstance(prior, TruncatedGaussianPrior)
    return str(Prior("gaussian", prior.mu, prior.sigma) if is_gaussian else prior)


def _supernovae(chain: Chain) -> dict[str, object]:
    if (section := chain.supernovae()) is None:
        return {}
    given = CalibratedOptions(**CalibratedOptions.among(chain.options(section)))
    options = vars(given) | {"z_min": given.lowest_z}
    options = {name: set(value) if isinstance(value, tuple) else value for name, value in options.items()}
    prior = _prior_on_m(chain, section)
    return {
        "cuts": [options.pop(name) for name in _CUTS],
        "calibration": (options.pop("calibration"), prior),
        "sample": options | dict.fromkeys(("metadata_file", *record.INCIDENTAL)),
        "marginalise_m": chain.model(section).marginalise_m and not prior,  # a flat prior has no scale
        "fingerprint": chain.ini.get(record.DATA, section, fallback=None),
    }


@dataclass(frozen=True)
class _Source:
    """A module that adds data, or may."""

    name: str
    options: dict[str, object]
    files: dict[str, str]  # digests, by option
    fingerprint: str | None

    def same(self, other: _Source) -> bool:
        if self.name != other.name:
            return False
        if self.fingerprint and other.fingerprint:
            return self.fingerprint == other.fingerprint
        known = self.files.keys() & other.files.keys()  # so these may have moved
        ours, theirs = (s.options | {key: s.files[key] for key in known} for s in (self, other))
        return ours == theirs


def _source(chain: Chain, section: str, name: str, recorded: bool) -> _Source:
    given = chain.options(section) if chain.is_ours(section) else written_in(chain.ini, section)
    ignored = ("file", "like_name", "run_name", *record.INCIDENTAL)
    options: dict[str, object] = {k: record.canonical(x) for k, x in given.items() if k not in ignored}
    if chain.is_ours(section) and name.startswith("chronometer_"):
        options = vars(ChronometerOptions(**ChronometerOptions.among(given)))
        options = options | {"covariance": options["covariance"] or "moresco"}
    elif recorded and not chain.is_ours(section):
        options["likelihoods"] = sorted(chain.likelihoods(section) or ())
    prefix, digests = f"{section.lower()}.", written_in(chain.ini, record.FILES)
    files = {key.removeprefix(prefix): x for key, x in digests.items() if key.startswith(prefix)}
    files.pop("file", None)  # its code
    return _Source(Path(name).name, options, files, chain.ini.get(record.DATA, section, fallback=None))


def _sources(chain: Chain, recorded: bool) -> list[_Source]:
    """All but the supernovae. Unless the likelihoods are `recorded`, any foreign module may add data."""
    return [
        _source(chain, section, name, recorded)
        for section, name in chain.modules()
        if section != chain.supernovae()
        and (
            name == "chronometer_gp" or chain.likelihoods(section) or not (recorded or chain.is_ours(section))
        )
    ]


def counts_neutrinos_as_cold(chain: Chain) -> bool:
    """Whether a built-in CMB met the model's own ommh2, although mnu may differ from the CMB's 0.06 eV."""
    if chain.ini.has_section(record.NEUTRINOS) or record.has_usual_neutrinos(chain.ini):
        return False
    given = (chain.options(s) for s, name in chain.modules() if name == "cmb" and chain.likelihoods(s))
    return any(
        "data_file" not in options and options.get("dataset", record.UNRECORDED_CMB).lower() == "early_lcdm"
        for options in given
    )


def _same_others(first: Chain, second: Chain) -> bool:
    for one, other in ((first, second), (second, first)):
        if counts_neutrinos_as_cold(one) and other.ini.has_section(record.NEUTRINOS):
            return False
    recorded = all(chain.ini.has_section(record.RUN) for chain in (first, second))
    a, b = _sources(first, recorded), _sources(second, recorded)
    if len(a) != len(b) or not all(any(x.same(y) for y in ys) for xs, ys in ((a, b), (b, a)) for x in xs):
        return False
    if recorded or all(first.is_ours(section) for section, _ in first.modules()):
        return True
    # Which foreign likelihoods count is then known only from the lists, where there are any.
    ours = {
        n for c in (first, second) for s, _ in c.modules() if c.is_ours(s) for n in c.likelihoods(s) or ()
    }
    lists = [listed_likelihoods(chain.ini) for chain in (first, second)]
    foreign = [None if names is None else set(names) - ours for names in lists]
    return foreign[0] == foreign[1]


def differences(first: Chain, second: Chain) -> list[str]:
    """In what the chains' data differ. Empty if their evidences may be compared."""
    a, b = _supernovae(first), _supernovae(second)
    prints = a.pop("fingerprint", None), b.pop("fingerprint", None)
    a["other likelihoods"], b["other likelihoods"] = True, _same_others(first, second)
    aspects = ("sample", "cuts", "calibration", "other likelihoods", "marginalise_m")
    found = [name for name in aspects if a.get(name) != b.get(name)]
    if None not in prints and prints[0] == prints[1]:  # other options that select the same rows
        return [name for name in found if name not in ("sample", "cuts")]
    return found or ([] if None in prints else ["sample (its files have changed)"])


def may_hold_planck(chain: Chain) -> bool:
    """Whether the chain's H0 may owe something to Planck, so that a tension between them means nothing."""
    for section, name in chain.modules():
        likelihoods = chain.likelihoods(section)
        if chain.is_ours(section):
            if name == "cmb" and likelihoods and chain.options(section).get("dataset", "").lower() != "bbn":
                return True
        elif likelihoods != [] and _CMB.search(
            " ".join([section, *Path(name).parts[-2:], *(likelihoods or ())]).lower()
        ):
            return True
    # A prior does not say where it came from, and the CMB is the usual source of one on these.
    scales = [f"{COSMOLOGY}--{name}" for name in ("hubble", "h0", "ommh2", "omch2", "cosmomc_theta")]
    scales.append("distances--rs_zdrag")
    informed = any(name in chain.priors and not chain.flat_prior(name) for name in scales)
    return informed or "distances--rs_zdrag" in chain.fixed or chain.adds_to_another
