"""What a scan finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sniagp.chains.names import Name
from sniagp.chains.posterior import Posterior
from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.scan.hypotheses import Test
from sniagp.scan.residuals import Residuals, Share
from sniagp.scan.source import Agreement
from sniagp.scan.tipping import Trend


class Limit(NamedTuple):
    """A one-sided 95% limit."""

    value: float
    upper: bool


NO_PREFERENCE = 1.5  # sigma. A sound row from a chain may give only this bound on its significance.


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """A line of the table. None marks an empty cell, and `notes` says why it is so."""

    sample: str
    variant: str
    label: str  # the row's name for readers
    group: str  # released, systematic, combined, correction, cut or other
    prior: str  # what the row assumes, in words
    rows: int
    calibrators: int
    effective_samples: float  # the smaller of the two models'
    sound: bool = False  # whether its numbers are known well enough to be shown
    delta_chi2: float | None = None  # -2 (the full model's highest ln L less the null's)
    delta_chi2_error: float | None = None
    significance: float | None = None  # its Gaussian equivalent
    log_bayes: float | None = None  # ln Z of the full model less the null's
    log_bayes_error: float | None = None
    log_z_change: float | None = None  # the null's ln Z with this variant, less that with none
    log_z_change_full: float | None = None  # the same for the full model
    weight: float | None = None  # its share of any_systematic, under the full model
    tension: float | None = None  # in sigma, with the other data, under the null or the only model
    tension_full: float | None = None  # the same under the full model
    # These two are by the parameters' names in `Setting.columns`.
    parameters: dict[str, tuple[float, float]] = field(default_factory=dict)  # mean and standard deviation
    limits: dict[str, Limit] = field(default_factory=dict)  # of those that pile up at one edge of their prior
    set_by_prior: tuple[str, ...] = ()  # those, by "section--name", that reach an edge of their prior
    notes: str = ""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What the reader of the table must know of the analysis. Parameters are by "section--name"."""

    data: list[str]  # a phrase for each likelihood but the supernovae's
    caveats: list[str]  # sentences that those data bring, and how often the prior was cut
    priors: dict[str, str]  # of the full model's parameters
    null: dict[str, float]  # what the null fixes
    lcdm: bool  # the null has a cosmological constant in place of `dark_energy`
    test: Test | None  # None if there is one model
    shown: list[str]  # the parameters of the tables and figures
    chosen: bool  # the user chose `shown`, and so its order
    columns: dict[str, str]  # each one's name in scan.csv
    names: dict[str, Name]  # how each parameter is written
    fixed: dict[str, float]  # the source's other parameters
    dark_energy: DarkEnergy | None
    hubble: tuple[float, float] | None  # the early-universe H0, if a tension is against it
    check: tuple[Agreement, ...]  # for a finished chain: its posterior beside the learnt one


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan:
    """The scan of one supernova sample."""

    name: str
    title: str  # the sample's name for readers
    description: str  # the same, with any cuts and calibration
    table: dict[str, Verdict]  # by variant
    setting: Setting
    caveats: list[str]  # sentences that this sample brings
    skipped: list[str]  # why each variant that is absent is so
    posteriors: dict[str, dict[str, Posterior]]  # by model (full, null) and variant
    best_fits: dict[str, dict[str, dict[str, float]]]  # by variant, model and parameter
    trends: list[Trend]  # of the significance
    tension_trends: list[Trend]  # of `tension`, against a fixed offset of the calibrators
    tension_degrees: dict[str, int]  # of freedom, by model
    shares: list[Share]
    residuals: Residuals

    @property
    def samples(self) -> dict[str, Scan]:
        return {self.name: self}

    def leading_shares(self, kind: str, most: int) -> list[Share]:
        """Every probe or range of redshift, or the `most` largest surveys or supernovae."""
        shares = [share for share in self.shares if share.kind == kind]
        if kind in ("probe", "redshift"):
            return shares
        return sorted(shares, key=lambda share: -abs(share.delta_chi2))[:most]


@dataclass(frozen=True, eq=False)
class Scans:
    """The scans of several samples, which share their setting."""

    samples: dict[str, Scan]
    setting: Setting
