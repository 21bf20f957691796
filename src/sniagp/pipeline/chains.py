"""A CosmoSIS chain, with the configuration that its header carries."""

import contextlib
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cosmosis import Inifile, TextColumnOutput
from cosmosis.runtime.parameter import Parameter
from cosmosis.runtime.prior import UniformPrior

from sniagp.arrays import Array, Arrays
from sniagp.data.releases import RELEASES
from sniagp.data.selection import SampleOptions
from sniagp.errors import InputError, reading
from sniagp.model.options import ModelOptions
from sniagp.pipeline.module import section_text

_MCMC = ("emcee", "zeus", "metropolis", "kombine", "pymc")
_BOOKKEEPING = ("prior", "like", "post", "weight", "log_weight")
# A posterior presses on the prior if this much of it lies in the prior's outermost 5%.
_AT_EDGE = 0.0075


@dataclass(frozen=True, eq=False)
class Chain:
    path: Path
    sampler: str
    columns: Arrays  # by "section--name"
    weights: Array  # sum to 1
    log_z: tuple[float, float] | None  # and its error
    ini: Inifile
    parameters: dict[str, Parameter]  # fixed ones too
    notes: tuple[str, ...]

    def modules(self) -> list[tuple[str, str]]:
        """Each module's section, and its name if it is one of ours or else its file."""
        sections = self.ini.get("pipeline", "modules", fallback="").split()
        files = (self.ini.get(section, "file", fallback=section) for section in sections)
        return [
            (section, re.sub(r"^(?:.*/)?sniagp_(\w+)\.py$", r"\1", file))
            for section, file in zip(sections, files)
        ]

    def options(self, section: str) -> dict[str, str]:
        return {
            name: text for name, text in section_text(self.ini, section).items() if text and name != "file"
        }

    def model(self, section: str) -> ModelOptions:
        """A supernovae section's model, with the release's default for marginalise_m filled in."""
        given = self.options(section)
        release = RELEASES[SampleOptions(**SampleOptions.among(given)).dataset]
        return ModelOptions.parse({"marginalise_m": release.arbitrary_zero_point} | ModelOptions.among(given))

    def mean(self, name: str) -> float:
        return float(self.weights @ self.columns[name])

    def error(self, name: str) -> float:
        return float(np.sqrt(self.weights @ (self.columns[name] - self.mean(name)) ** 2))

    def quantile(self, name: str, q: float) -> float:
        return float(np.quantile(self.columns[name], q, weights=self.weights, method="inverted_cdf"))

    def flat_prior(self, name: str) -> bool:
        return name in self.parameters and isinstance(self.parameters[name].prior, UniformPrior)

    def at_edges(self, name: str) -> tuple[bool, bool]:
        """Whether the posterior presses on the lower end of the prior, and on the upper."""
        if name not in self.parameters:
            return False, False
        low, high = (self.parameters[name].denormalize_from_prior(q) for q in (0.05, 0.95))
        values = self.columns[name]
        below, above = (float(self.weights[outer].sum()) for outer in (values < low, values > high))
        return below > _AT_EDGE, above > _AT_EDGE

    def draws(self, count: int) -> list[dict[str, float]]:
        """Equally weighted points, with the fixed parameters too."""
        order = np.random.default_rng(0).permutation(len(self.weights))
        rows = order[np.searchsorted(np.cumsum(self.weights[order]), (np.arange(count) + 0.5) / count)]
        return [
            {
                name: self.columns[name][row] if name in self.columns else p.start
                for name, p in self.parameters.items()
            }
            for row in rows
        ]


def _ini(comments: list[str], name: str) -> Inifile:
    lines = [line.strip() for line in comments]
    lines = lines[lines.index(f"START_OF_{name}_INI") + 1 : lines.index(f"END_OF_{name}_INI")]
    # The header has lost the indentation of values that go on for several lines.
    lines = [line if re.match(r"\[|[^=]+ =", line) else f"  {line}" for line in lines]
    return Inifile.from_lines(lines, print_include_messages=False)


def _weights(path: Path, sampler: str, table: Arrays, burn: float) -> Array:
    if "weight" in table:
        return table["weight"]
    if "log_weight" in table:
        return np.asarray(np.exp(table["log_weight"] - table["log_weight"].max()))
    if sampler not in _MCMC:
        raise InputError(f"{path} comes from the {sampler} sampler, which does not sample the posterior.")
    rows = len(table["post"])
    return 1.0 * (np.arange(rows) >= burn * rows)


def read_chain(path: Path, burn: float = 0.3) -> Chain:
    """`burn` is the share to drop from the start of an MCMC chain."""
    if not 0 <= burn < 1:
        raise InputError(f"--burn {burn:g} must be a share of the chain, from 0 up to 1.")
    if not path.is_file() and path.with_name(path.name + ".txt").is_file():
        path = path.with_name(path.name + ".txt")
    with reading(path), contextlib.redirect_stdout(io.StringIO()):
        lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
        if all(line.startswith("#") for line in lines):
            raise InputError(f"{path} is empty: the run was killed, or has not written any samples yet.")
        if "## END_OF_PRIORS_INI" not in lines:
            raise InputError(f"{path} is not a CosmoSIS chain: it has no ini files in its header.")
        sampler = next(line.split("=")[1] for line in lines if line.startswith("#sampler="))
        finished = any(line.startswith(("#log_z_error=", "#complete=1")) for line in lines[-12:])
        if not finished and sampler not in _MCMC:
            raise InputError(
                f"{path} is incomplete: the run was killed or is still going, so its weights and evidence "
                "are not final. Let it finish, or run it again."
            )
        names, (data,), _, (comments,), (trailer,) = TextColumnOutput.load_from_options(
            {"filename": str(path)}
        )
        table = dict(zip(map(str.lower, names), data.T))
        weights = _weights(path, sampler, table, burn)
        ini = _ini(comments, "PARAMS")
        parameters = Parameter.load_parameters(_ini(comments, "VALUES"), [_ini(comments, "PRIORS")])
    keep = weights > 1e-12 * weights.max()
    if weights.sum() ** 2 < 10 * (weights @ weights) or not keep.any():
        raise InputError(f"{path} holds fewer than 10 effective samples. Run the sampler for longer.")
    notes = [f"The first {burn:.0%} of {path.name} is dropped as burn-in."] if sampler in _MCMC else []
    if not finished:
        notes.append(f"{path.name} is incomplete: the run was killed or is still going.")
    columns = {name: x[keep] for name, x in table.items() if name not in _BOOKKEEPING}
    return Chain(
        path,
        sampler,
        {name: x for name, x in columns.items() if np.isfinite(x).all() and np.ptp(x) > 0},
        weights[keep] / weights[keep].sum(),
        (float(trailer["log_z"]), float(trailer.get("log_z_error", np.nan))) if "log_z" in trailer else None,
        ini,
        {str(parameter).lower(): parameter for parameter in parameters},
        tuple(notes),
    )
