"""A Cobaya run's files, and the configuration that they record. Cobaya itself is not needed."""

import re
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

from sniagp.chains.rows import uncompressed
from sniagp.data.text import open_text
from sniagp.errors import InputError, reading

type Info = dict[str, Any]
_BLOCKS = ("theory", "likelihood", "prior", "params")
_ENDING = re.compile(
    r"[./](\d+\.txt|(minimize\.)?(updated|input)\.yaml|checkpoint|covmat|progress|logZ|(minimum|bestfit)(\.txt)?)$"
)


class _Loader(yaml.SafeLoader):
    """Runs none of the Python that a file may name, since chains are often downloaded."""


_Loader.add_multi_constructor("tag:yaml.org,2002:python/", lambda *_: None)


def file_prefix(root: Path) -> str:
    """How the names of a run's files start. If its `output` ends in a slash, they are in that folder."""
    in_folder = not Path(f"{root}.updated.yaml").is_file() and (root / "updated.yaml").is_file()
    return f"{root}/" if in_folder else f"{root}."


def cobaya_root(path: Path) -> Path | None:
    """The `output` of a Cobaya run, given that or one of its files. None if there is no such run."""
    name = str(uncompressed(path))
    stem = _ENDING.sub("", name if path.parent.name else f"./{name}")
    for root in [Path(stem)] if path.is_file() else [path, Path(stem), Path(name.removesuffix("."))]:
        if root.is_file() and root == path:
            continue
        if any(Path(f"{file_prefix(root)}{kind}updated.yaml").is_file() for kind in ("", "minimize.")):
            return root
    return None


def _load(root: Path, kind: str) -> Info:
    """The run's "input" or "updated" file. Empty if it is not there."""
    from getdist.yaml_tools import yaml_load  # which reads 1e-3 as a number, as Cobaya does

    path = Path(f"{file_prefix(root)}{kind}.yaml")
    if not path.is_file():
        return {}
    with reading(path), open_text(path) as file:
        info = yaml_load(file.read(), _Loader)
    if not isinstance(info, dict):
        raise InputError(f"{path} is damaged: it does not hold the configuration of a Cobaya run.")
    return info


def as_list(names: str | list[str] | None) -> list[str]:
    """Cobaya takes one name in place of a list of them."""
    return [names] if isinstance(names, str) else list(names or ())


def _expanded(parameter: Any) -> Info:
    """A parameter's entry, from Cobaya's short forms: nothing, a value, or [min, max, ...]."""
    if isinstance(parameter, list):
        return {"prior": {"min": parameter[0], "max": parameter[1]}}
    if isinstance(parameter, dict):
        return parameter
    return {"derived": True} if parameter is None else {"value": parameter}


def _history(root: Path) -> list[Info]:
    """The files of this run, and then those of each run that `cobaya post` made it from."""
    records = [_load(root, "updated"), _load(root, "input")]
    source, mark, _ = root.name.rpartition(".post.")
    if mark:
        return records + _history(root.parent / source)
    return records + _history(root.parent) if root.name.startswith("post.") else records


def read_info(root: Path) -> Info:
    """The configuration of the posterior that the run's rows sample.

    The blocks theory, likelihood, prior and params are always there, with the changes of `cobaya post`
    made, and each parameter is a dictionary. `sampler` is that of the original run, and is empty if no
    file tells. `post` is there only after `cobaya post`, and has `skip` if any round dropped burn-in.
    """
    updated, *others = history = _history(root)
    if not updated.get("params"):
        raise InputError(f"{file_prefix(root)}updated.yaml is damaged: it lists no parameters.")
    info = updated | {block: dict(updated.get(block) or {}) for block in _BLOCKS}
    # Early versions of Cobaya list the changes in the updated file. Later ones make them, and leave
    # `post` and `sampler` in the input file alone.
    changes = updated.get("post") or {}
    for block in _BLOCKS:
        for name in as_list((changes.get("remove") or {}).get(block)):
            info[block].pop(name, None)
        info[block] |= (changes.get("add") or {}).get(block) or {}
    info["params"] = {name: _expanded(entry) for name, entry in info["params"].items()}
    for block in ("theory", "likelihood"):
        info[block] = {
            name: entry if isinstance(entry, dict) else {"external": entry} if entry else {}
            for name, entry in info[block].items()
        }
    sampler: Any = next((record["sampler"] for record in history if record.get("sampler")), {})
    info["sampler"] = {sampler: {}} if isinstance(sampler, str) else {k: x or {} for k, x in sampler.items()}
    if changes or not updated.get("sampler"):
        rounds = [record["post"] for record in history if record.get("post")]
        skips = [{"skip": post["skip"]} for post in rounds if post.get("skip")]
        info["post"] = (changes or others[0].get("post") or {}) | (skips[0] if skips else {})
    return info
