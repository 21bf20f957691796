"""What a module of ours is, and what it declares to the checks at set-up."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar

from cosmosis import DataBlock
from cosmosis.runtime.parameter import Parameter as Setting

from sniagp.cosmology.dark_energy import DarkEnergy
from sniagp.model.parameters import Parameter
from sniagp.options import Options, refuse_unknown


@dataclass(frozen=True, kw_only=True)
class OverlapOptions(Options):
    """Among a module's `option_classes`, lets the user accept data that seem to be counted twice."""

    allow_overlap: bool = False


class Module:
    """Takes its options as text, and does one point's work in `execute`."""

    name: ClassVar[str]
    option_classes: ClassVar[tuple[type[Options], ...]]
    quick: ClassVar[bool] = True  # `execute` is cheap and silent enough to try during set-up

    # The data that this module puts into the posterior, which no other module may put in again.
    claims: Collection[object] = ()
    overlaps: Collection[str] = ()  # other packages' likelihoods of those data, as patterns such as planck*
    double_counting: str = ""  # a sentence for the refusal
    fingerprint = ""  # of those data, by which a report knows that the files have not changed

    marginalised: Collection[Parameter] = ()  # each with the prior that it is integrated under

    dark_energy: DarkEnergy | None = None  # a user's model, from which this module computes distances
    checks_early = True  # the run is refused if that model has early dark energy beside a compressed CMB
    lookalikes: Mapping[str, str] = {}  # cosmological parameters that it ignores, with the name that it reads

    # These are set after __init__.
    allow_overlap = False
    fisher: object = False  # that sampler is in use, and reads <like_name>_theory and _inverse_covariance

    def __init__(self, options: Mapping[str, str]) -> None:
        raise NotImplementedError

    def execute(self, block: DataBlock) -> None:
        raise NotImplementedError

    def parameter_names(self) -> Mapping[str, Collection[str]]:
        """For each section of the values file that is this module's alone, every name that may stand there.

        NAME_1 stands for NAME with any number.
        """
        return {}

    def cosmology(self, block: DataBlock) -> dict[str, float]:
        """For a module with `dark_energy`: this point, as `distances_at` takes it."""
        raise NotImplementedError

    def check(self, varied: Mapping[str, Setting]) -> None:
        """Refuses what cannot be done with these parameters, named "section--name", varied."""

    @classmethod
    def option_names(cls) -> list[str]:
        return [name for options in cls.option_classes for name in options.names()]

    @classmethod
    def own_options(cls, given: Mapping[str, str], shared: Collection[str]) -> dict[str, str]:
        """Of a section's keys, those for this module. `shared` keys may be there for another purpose."""
        valid = cls.option_names()
        refuse_unknown((name for name in given if name != "file" and name not in shared), valid, "option")
        return {name: value for name, value in given.items() if name in valid and value != ""}
