"""A pipeline that has just been set up, and what one pass through it shows."""

from dataclasses import dataclass
from functools import cached_property

from cosmosis import DataBlock, Inifile, LikelihoodPipeline
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import Prior

from sniagp.arrays import Array
from sniagp.pipeline.base import Module
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.fatal import stop
from sniagp.pipeline.runs.hooks import Key
from sniagp.pipeline.runs.ini import listed_likelihoods
from sniagp.pipeline.runs.record import Likelihoods


def key_of(section: str, name: str) -> Key:
    """As the block has it."""
    return section.lower(), name.lower()


@dataclass(frozen=True)
class Run:
    """What the user wrote."""

    pipeline: LikelihoodPipeline
    launch: hooks.Launch | None

    @property
    def ini(self) -> Inifile:
        return self.pipeline.options

    @cached_property
    def ours(self) -> dict[str, Module]:
        return {m.name: m.data for m in self.pipeline.modules if isinstance(m.data, Module)}

    @property
    def foreign(self) -> list[str]:
        return [module.name for module in self.pipeline.modules if module.name not in self.ours]

    @cached_property
    def parameters(self) -> dict[Key, Parameter]:
        return {key_of(p.section, p.name): p for p in self.pipeline.parameters}

    @property
    def varied(self) -> dict[str, Parameter]:
        """By "section--name"."""
        return {"--".join(key): p for key, p in self.parameters.items() if p.is_varied()}

    @cached_property
    def priors(self) -> dict[tuple[str, str], Prior]:
        """Every line of the priors files, with its section as it was typed."""
        with hooks.silence():
            return dict(Prior.load_priors(self.pipeline.priors_files))

    @cached_property
    def own_names(self) -> dict[str, set[str]]:
        """The sections of the values file that are ours alone, with the names that may stand there."""
        names: dict[str, set[str]] = {}
        for module in self.ours.values():
            for section, valid in module.parameter_names().items():
                names.setdefault(section, set()).update(valid)
        return names

    def rehearse(self, point: Array) -> DataBlock | None:
        """Runs one point, which the pipeline cannot do until its set-up has ended.

        None if another package's module fails there, as a sampler allows it to.
        """
        block = self.pipeline.build_starting_block(point)
        for module in self.pipeline.modules:
            hooks.mark_start(block, module.name)
            ours = self.ours.get(module.name)
            try:
                if ours and ours.quick:
                    ours.execute(block)
                elif not ours and module.execute(block):
                    return None
            except Exception as error:
                if ours:
                    stop(module.name, error)
                return None
        return block


@dataclass(frozen=True)
class TrialRun:
    """What the modules did with one point, by their sections."""

    block: DataBlock
    asked: dict[str, set[Key]]  # whether or not it was there
    written: Likelihoods
    counted: Likelihoods  # those that [pipeline] likelihoods does not leave out

    @classmethod
    def of(cls, run: Run, block: DataBlock) -> TrialRun:
        asked: dict[str, set[Key]] = {}
        written: Likelihoods = {}
        for module, wrote, (section, name) in hooks.accesses(block):
            if not wrote:
                asked.setdefault(module, set()).add((section, name))
            elif section == "likelihoods" and name.endswith("_like") and block.has_value(section, name):
                value = block[section, name]
                if isinstance(value, float):
                    written.setdefault(module, {})[name.removesuffix("_like")] = value
        listed = listed_likelihoods(run.ini)
        kept = {
            module: {name: x for name, x in own.items() if listed is None or name in listed}
            for module, own in written.items()
        }
        return cls(block, asked, written, {module: own for module, own in kept.items() if own})

    def left_out(self, section: str) -> bool:
        """Whether the module writes likelihoods, and none of them counts."""
        return section in self.written and section not in self.counted

    @cached_property
    def read(self) -> set[Key]:
        return set().union(*self.asked.values())
