"""sniagp init: copies the CosmoSIS folders out of the package."""

import shutil
from argparse import Namespace
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def run(options: Namespace) -> None:
    # A wheel holds the folders inside the package; an editable install leaves them in the checkout.
    source = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent.parent
    copied = 0
    for folder in ("modules", "pipelines", "values", "priors"):
        for path in sorted((source / folder).rglob("*")):
            if path.suffix not in (".ini", ".py", ".yaml"):
                continue
            target = options.directory / path.relative_to(source)
            if target.exists() or target.is_symlink():
                print(f"Kept the existing {target}")
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
                copied += 1
    print(f"Copied {copied} files. In {options.directory}, run: cosmosis pipelines/pplus_matern.ini")
