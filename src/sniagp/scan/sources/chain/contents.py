"""What a chain says of its own likelihoods and model, in one form for both frameworks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sniagp.arrays import Array, Arrays
from sniagp.chains.posterior import Posterior
from sniagp.likelihoods.gaussian import GaussianProbe
from sniagp.scan.sources.chain.cuts import Cut
from sniagp.scan.sources.chain.priors import SampledPrior

# The parameters of CAMB and CLASS, in lower case, by what they do to the distances.
ANGLE = re.compile(r"(100\*?)?(cosmomc_theta|theta(_?(mc|s|star))?)(_?100|_1e2)?")
BACKGROUND = re.compile(r"hubble|h0?|om(ega_?)?[mbck](h2)?|omega_cdm|w0?|wa|w[0a]_fld|mnu|" + ANGLE.pattern)
NEUTRINO_DENSITY = re.compile(r"m_ncdm|meffsterile|omnuh2|omega_nu")
EARLY = re.compile(  # these move the sound horizon
    r"nnu|n_?eff|delta_neff|n_ur|yhe|t_?cmb|(n|deg|t)_ncdm|(num_)?massive_(nu|neutrinos)|massless_nu|"
    r"standard_neutrino_neff|rdrag|rs_z?drag|h0rd|hrdrag|" + NEUTRINO_DENSITY.pattern
)
PERTURBATIONS = re.compile(  # these move no distance
    r"a_?s(_1e9)?|loga|log1e10as|ln_a_s_1e10|ln10\^\{10\}a_s|n_?[st]|n_?t?run(run)?|alpha_s|r(_t)?|"
    r"tau(_reio)?|z_?re(io?)?|a_?l(ens)?|(sigma|s)_?8(_input)?|k_s|k_pivot|pivot_(scalar|tensor)|"
    r"cs2(_de|_fld)?|hmcode_\w+|log10t_heat_hmcode"
)
_KINDS = {
    "supernovae": r"pantheon|union_?[23]|dovekie|jla|supernova|(^|[\W_]|y5)sne?(ia)?([\W_\d]|$)",
    "other": r"planck|(^|[\W_])(act|spt|h0)|candl|cmb|bao|desi|bbn|bicep|wmap|[hl][io]llipop|des_y1",
}


def kinds_in(name: str) -> set[str]:
    """Which data a likelihood's name speaks of: "supernovae", "other", both or neither."""
    return {kind for kind, pattern in _KINDS.items() if re.search(pattern, name.lower())}


def short_name(key: str) -> str:
    """Of the column "section--name", in lower case."""
    return key.split("--")[-1].lower()


def is_standard(name: str) -> bool:
    """Whether we know what this parameter of a Boltzmann code does to the distances."""
    return any(kind.fullmatch(name.lower()) for kind in (BACKGROUND, EARLY, PERTURBATIONS))


@dataclass(frozen=True, eq=False, kw_only=True)
class ShownSupernovae:
    """The supernovae that a chain's configuration names. Each array is (rows,)."""

    name: str
    chi2: Array | None = None  # the stored column
    options: Mapping[str, Any] | None = None  # of the supernovae module, if the name or header gives them
    certain: bool = False  # with the right distances, those options give the stored column
    fingerprint: str | None = None  # of the sample, as the run recorded it
    parameters: tuple[str, ...] = ()  # the sampled ones that nothing else reads, such as m
    calibration: Array | float = 0.0  # the chi-square of other likelihoods that read only those


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    """Each array is (rows,), and each parameter goes by its key."""

    chain: Posterior
    chi2: Array  # -2 ln of the posterior, less the priors of single parameters
    priors: Mapping[str, SampledPrior]  # of the sampled parameters that something reads
    fixed: Mapping[str, float]
    spellings: Mapping[str, str]  # each parameter's name in the run, in lower case
    likelihoods: tuple[str, ...]  # the names of all but the supernovae
    columns: Arrays = field(default_factory=dict)  # the chi-square of those that have one stored
    desi: str = ""  # the one of `columns` whose name says that it is DESI DR2
    probes: Mapping[str, GaussianProbe] = field(default_factory=dict)  # those that we can compute
    supernovae: ShownSupernovae | None = None
    unidentified: tuple[str, ...] = ()  # likelihoods that may be supernovae, if none are shown
    all_ours: bool = False  # so nothing should be left to learn
    theory_keys: tuple[str, ...] = ()  # the sampled parameters that the code for the distances may read
    unknown_theory: str = ""  # a clause that says why that code may not be FLRW with w0-wa
    model_file: str | None = None  # the model of our own distances module; "none" for w0-wa
    model_digest: str = ""  # of that model, as the run recorded it
    radiation: bool = True
    # A sampled mass of one neutrino, and the number of neutrinos that have it.
    neutrino_mass: tuple[str, float] | None = None
    cuts: tuple[Cut, ...] = ()
