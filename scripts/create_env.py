"""Builds a conda environment with py-rattler, for machines that have no conda tool.

Usage: create_env.py environment.yml PREFIX
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler
import yaml


async def create(description: Path, prefix: Path) -> None:
    environment = yaml.safe_load(description.read_text())
    print(f"Installing {description} into {prefix}", flush=True)
    records = await rattler.solve(
        environment["channels"], environment["dependencies"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stdout.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
    os._exit(0)  # rattler's worker threads can crash an interpreter that shuts down around them
