"""Ends a run, with its cause, whatever is driving it."""

import multiprocessing
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

from sniagp.errors import InputError


def mpi_world() -> Any:
    """The communicator, if this process is one of several ranks."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi.COMM_WORLD if mpi and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1 else None


def _inside_sampler() -> bool:
    names = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("cosmosis.samplers.") for name in names)


def stop(section: str, error: Exception) -> NoReturn:
    """Raises SystemExit where that is enough. PolyChord would swallow it, and other MPI ranks would wait."""
    if isinstance(error, InputError):
        message = f"sniagp [{section}]: {error}"
    else:
        message = f"sniagp [{section}] failed unexpectedly:\n" + "".join(traceback.format_exception(error))
    world = mpi_world()
    if world is None and not _inside_sampler():
        raise SystemExit(message) from None
    sys.stdout.flush()
    print(message, file=sys.stderr, flush=True)
    if world is not None:
        world.Abort(1)
    if (parent := multiprocessing.parent_process()) and parent.pid:  # a worker of `cosmosis --smp`
        os.kill(parent.pid, signal.SIGTERM)
    os._exit(1)
