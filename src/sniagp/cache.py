"""A disposable disk cache of arrays. When it is damaged or read-only it costs time and nothing else."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from sniagp.arrays import Array, Arrays

_MAX_BYTES = 4 << 30
WORTH_CACHING = 300  # rows: a smaller matrix is factorised sooner than a file is read


def cache_directory() -> Path:
    return Path(os.environ.get("SNIAGP_CACHE") or user_cache_path("sniagp"))


@cache
def _code_digest() -> bytes:
    """Covers the code that fills the cache, so an upgrade or an edit never meets stale tables."""
    root = Path(__file__).parent
    sources = sorted([*root.glob("solvers/*.py"), *root.glob("model/*.py"), *root.glob("data/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def digest(parts: Iterable[Array | str | float]) -> str:
    """A hash of everything that an entry depends on."""
    state = hashlib.sha256(_code_digest())
    for part in map(np.asarray, parts):
        state.update(f"{part.dtype}{part.shape}".encode())
        state.update(np.ascontiguousarray(part).data)
    return state.hexdigest()[:32]


def _load(path: Path) -> Arrays | None:
    try:
        with path.open("rb") as file, np.load(file) as archive:  # zip checks each member's CRC
            arrays = dict(archive)
        if arrays.pop("entry") != f"{path.name} {len(arrays)}":
            return None
    except Exception:  # whatever the damage, the remedy is to rebuild
        return None
    with suppress(OSError):
        path.touch()
    return arrays


def _store(path: Path, arrays: Arrays) -> None:
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, entry=f"{path.name} {len(arrays)}", **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    total = 0
    for entry in sorted(path.parent.glob("sniagp-*.npz"), key=os.path.getmtime, reverse=True):
        total += entry.stat().st_size
        if total > _MAX_BYTES and entry != path:
            entry.unlink()


def cached(name: str, key: str, build: Callable[[], Arrays]) -> Arrays:
    """The stored result of `build`. Of several processes, one builds it while the rest wait."""
    path = cache_directory() / f"sniagp-{name}-{key}.npz"
    if (arrays := _load(path)) is not None:
        return arrays
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (arrays := _load(path)) is None:
            arrays = build()
            with suppress(OSError):
                _store(path, arrays)
    return arrays
