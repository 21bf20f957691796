"""Keeps BLAS to one thread for small matrices.

Its threads gain little there, and they spin while they wait: beside another busy process, a call
becomes tens of times slower.
"""

from threadpoolctl import ThreadpoolController

WORTH_THREADS = 4000  # rows, from which they speed up an exact solve


class OneThread:
    """A cheap context for the libraries that have several threads when it is made.

    threadpoolctl's own costs a good part of a call.
    """

    def __init__(self) -> None:
        libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self._libraries = [library for library in libraries if library.get_num_threads() != 1]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Another process has its own libraries."""
        return OneThread, ()

    def __enter__(self) -> None:
        self._before = [(library, library.get_num_threads()) for library in self._libraries]
        for library in self._libraries:
            library.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        for library, n in self._before:
            library.set_num_threads(n)
