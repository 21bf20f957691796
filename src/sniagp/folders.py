"""Where the CosmoSIS folders that come with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def shipped(path: str) -> Path:
    """A wheel holds the folders inside the package; an editable install leaves them in the checkout."""
    return (_PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent.parent) / path
