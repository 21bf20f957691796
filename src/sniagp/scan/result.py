"""What a scan finds."""

from dataclasses import dataclass, field

from sniagp.chains.posterior import Posterior
from sniagp.scan.residuals import Residuals, Share
from sniagp.scan.reweighting import SOUND
from sniagp.scan.tipping import Trend


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """A line of the table. None marks what does not apply, or what too few samples cannot give."""

    variant: str
    prior: str  # what the row assumes, in words
    rows: int | None
    calibrators: int | None
    delta_chi2: float | None = None  # -2 (the full model's highest ln L less the null's)
    significance: float | None = None  # its two-sided Gaussian equivalent
    log_bayes: float | None = None  # ln Z of the full model less the null's
    log_z_change: float | None = None  # the null's ln Z with this variant, less that with none
    log_z_change_full: float | None = None  # the same for the full model
    effective_samples: float  # the smaller of the two models'
    parameters: dict[str, tuple[float, float]] = field(default_factory=dict)  # mean and standard deviation
    set_by_prior: tuple[str, ...] = ()  # those, by "section--name", that reach an edge of their prior

    @property
    def sound(self) -> bool:
        return self.effective_samples >= SOUND


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What the reader of the table must know of the pipeline."""

    data: list[str]  # a phrase for each likelihood
    caveats: list[str]  # sentences that those data bring
    priors: dict[str, str]  # of the full model's parameters, by "section--name"
    null: dict[str, float]  # what the null fixes, by "section--name"; empty if there is one model
    shown: list[str]  # the cosmological parameters, by "section--name"


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan:
    table: dict[str, Verdict]  # by variant
    setting: Setting
    skipped: list[str]  # why each standard variant that is absent is so
    posteriors: dict[str, dict[str, Posterior]]  # by model (full, null) and variant
    best_fits: dict[str, dict[str, dict[str, float]]]  # by variant, model and parameter; may be empty
    trends: list[Trend]
    shares: list[Share]
    residuals: Residuals

    def leading_shares(self, kind: str, most: int) -> list[Share]:
        """Every probe or range of redshift, or the `most` largest surveys or supernovae."""
        own = [share for share in self.shares if share.kind == kind]
        if kind in ("probe", "redshift"):
            return own
        return sorted(own, key=lambda share: -abs(share.delta_chi2))[:most]
