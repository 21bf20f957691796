"""sniagp init: copies the CosmoSIS folders out of the package."""

import shutil
from argparse import Namespace

from sniagp.folders import shipped


def run(options: Namespace) -> None:
    copied = 0
    for folder in ("models", "modules", "pipelines", "values", "priors"):
        for path in sorted(shipped(folder).rglob("*")):
            if path.suffix not in (".ini", ".py", ".yaml"):
                continue
            target = options.directory / folder / path.relative_to(shipped(folder))
            if target.exists() or target.is_symlink():
                print(f"Kept the existing {target}")
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, target)
                copied += 1
    print(f"Copied {copied} files to {options.directory}. There, run: cosmosis pipelines/pplus_matern.ini")
