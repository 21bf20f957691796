"""Ends a run, with its cause, whatever is driving it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from types import FrameType
from typing import Any, NoReturn

from sniagp.errors import InputError, out_of_memory
from sniagp.pipeline.runs import hooks

_COMPILED = ("polychord", "multinest")  # they call Python from Fortran, which no exception gets through
_FORWARDING = 0.5  # seconds for mpirun to pass a message on. It drops what it holds when a rank aborts.
_INTERRUPTED = 128 + signal.SIGINT  # the shell's status for Ctrl-C


class WorkerExit(SystemExit, Exception):
    """A pool hands an Exception to its owner, but waits for ever for a worker that has exited."""


def mpi_world() -> Any:
    """The communicator, if this process is one of several ranks."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi.COMM_WORLD if mpi and mpi.Is_initialized() and mpi.COMM_WORLD.size > 1 else None


def _end_process(message: str, status: int) -> NoReturn:
    sys.stdout.flush()
    print(message, file=sys.stderr, flush=True)
    if (world := mpi_world()) is not None:
        time.sleep(_FORWARDING)
        world.Abort(status)
    os._exit(status)


def stop(section: str, error: Exception) -> NoReturn:
    """Raises SystemExit where that is enough. PolyChord would swallow it, and other MPI ranks would wait."""
    if isinstance(error, InputError):
        message = f"sniagp [{section}]: {error}"
    elif isinstance(error, MemoryError):
        message = f"sniagp [{section}]: {out_of_memory(error)}"
    else:
        message = f"sniagp [{section}] failed unexpectedly:\n" + "".join(traceback.format_exception(error))
    if mpi_world() is not None or hooks.inside_sampler(*_COMPILED):
        _end_process(message, 1)
    if multiprocessing.parent_process() is not None:
        hooks.let_errors_through()
        raise WorkerExit(message) from None
    raise SystemExit(message) from None


def _interrupt(number: int, frame: FrameType | None) -> None:
    if any(caller.f_code.co_name == "__del__" for caller, _ in traceback.walk_stack(frame)):
        # Python drops an exception that is raised while an object is being deleted, as a block is each call.
        threading.Timer(0.01, signal.raise_signal, [number]).start()
        return
    # metropolis catches a KeyboardInterrupt, and marks its chain as complete.
    if hooks.inside_sampler(*_COMPILED) or (mpi_world() is not None and hooks.inside_sampler("metropolis")):
        _end_process("Interrupted.", _INTERRUPTED)
    if hooks.inside_sampler("metropolis"):
        raise SystemExit(_INTERRUPTED)
    signal.default_int_handler(number, frame)


def obey_interrupts() -> None:
    """Makes Ctrl-C end the samplers that ignore it. Anywhere else it still raises KeyboardInterrupt."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
