"""The header of a CosmoSIS chain, which carries the run's configuration."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from cosmosis import Inifile
from cosmosis.runtime.parameter import Parameter

from sniagp.chains.rows import leading_comments
from sniagp.errors import InputError, reading
from sniagp.pipeline.runs import hooks
from sniagp.pipeline.runs.record import PARAMETERS, record_parameters


@dataclass(frozen=True, eq=False)
class ChainHeader:
    names: list[str]  # of the columns, in lower case
    metadata: dict[str, str]
    ini: Inifile
    parameters: dict[str, Parameter]  # of the values file, by "section--name"


def metadata(lines: list[str]) -> dict[str, str]:
    """From lines such as #key=value. The first of a name wins, since a sampler's options come later."""
    pairs = (re.match(r"#([^#=]+)=([^#]*)", line) for line in reversed(lines))
    return {pair[1]: pair[2].strip() for pair in pairs if pair}


def _ini(comments: list[str], name: str) -> Inifile:
    lines = comments[comments.index(f"START_OF_{name}_INI") + 1 : comments.index(f"END_OF_{name}_INI")]
    # The header has lost the indentation of values that go on for several lines.
    lines = [line if re.match(r"\[|[^=]+ =", line) else f"  {line}" for line in lines]
    return Inifile.from_lines(lines, print_include_messages=False)


def read_header(path: Path) -> ChainHeader:
    with reading(path), hooks.silence():
        lines = leading_comments(path)
        comments = [line[2:].strip() for line in lines if line.startswith("##")]
        if "END_OF_PRIORS_INI" not in comments:
            raise InputError(
                f"{path} is not a CosmoSIS chain: it has no ini files in its header. A chain in GetDist's "
                "format needs its .paramnames beside it, and one of Cobaya's its .updated.yaml."
            )
        ini = _ini(comments, "PARAMS")
        parameters = Parameter.load_parameters(_ini(comments, "VALUES"), [_ini(comments, "PRIORS")])
        names = lines[0][1:].strip().lower().split(ini.get("output", "delimiter", fallback=None))
        facts = metadata(lines[1:])
        varied = names[: int(facts["n_varied"])]
        for parameter in parameters:
            if str(parameter).lower() not in varied:  # by --only
                parameter.fix()
        if not ini.has_section(PARAMETERS):
            record_parameters(ini, parameters)
    return ChainHeader(names, facts, ini, {str(parameter).lower(): parameter for parameter in parameters})


def rank_files(path: Path, ending: str = "") -> list[Path]:
    """The files NAME_1.txt, NAME_2.txt and so on that metropolis wrote under MPI in place of NAME.txt.

    `ending` is that of a compression, such as .gz.
    """
    numbered = (path.with_name(f"{path.stem}_{rank}{path.suffix}{ending}") for rank in itertools.count(1))
    return list(itertools.takewhile(Path.is_file, numbered))
