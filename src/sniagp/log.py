"""Shows what the package logs. Every module logs under "sniagp", and importing one configures nothing."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_PACKAGE = logging.getLogger("sniagp")


class _Printer(logging.Handler):
    def __init__(self, prefix: str, stream: str | None) -> None:
        super().__init__()
        self._prefix, self._stream, self._last = prefix, stream, ""

    def emit(self, record: logging.LogRecord) -> None:
        repeated, self._last = record.getMessage() == self._last, record.getMessage()
        if self._stream and not repeated:  # The stream is looked up each time, since it may be redirected.
            print(f"[{self._prefix}] {record.getMessage()}", file=getattr(sys, self._stream), flush=True)


@contextmanager
def printed(prefix: str, stream: str | None = "stdout") -> Iterator[None]:
    """Prints each message as "[prefix] message" on "stdout" or "stderr", or drops it if `stream` is None.

    A message that repeats the one before it is dropped too.
    """
    before = _PACKAGE.handlers, _PACKAGE.level, _PACKAGE.propagate
    _PACKAGE.handlers, _PACKAGE.propagate = [_Printer(prefix, stream)], False
    _PACKAGE.setLevel(_PACKAGE.level or logging.INFO)
    try:
        yield
    finally:
        _PACKAGE.handlers, level, _PACKAGE.propagate = before
        _PACKAGE.setLevel(level)
