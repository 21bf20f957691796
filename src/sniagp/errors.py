"""The error that users see, and help in wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in a file, an option or a parameter. The message names it and says what to do."""


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid word nearest to `word`, and all of them if they are few."""
    names = {name.lower(): name for name in valid}
    matches = get_close_matches(word.lower(), names, n=1, cutoff=0)
    guess = f"Did you mean {names[matches[0]]}?" if matches else ""
    return f"{guess} Valid: {', '.join(names.values())}." if 1 < len(names) <= 8 else guess


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turns whatever a missing, damaged or foreign file raises in a parser into an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def out_of_memory(error: MemoryError) -> str:
    """NumPy's errors give the size and shape of the array that it could not make."""
    need = f" {error}, and several of that size are needed at once." if str(error) else ""
    return f"There is not enough memory.{need} Use fewer supernovae or grid points, or ask for more memory."
