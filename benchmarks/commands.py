"""Wall time and peak memory of everything that a user starts from the shell, on one core."""

import sys
import tempfile
from pathlib import Path

from timing import header, row, run


def main():
    header("Command", "Seconds", "Peak, GB")
    with tempfile.TemporaryDirectory() as directory:
        out = Path(directory)

        def measure(label, *command, repeats=1):
            results = [
                run(list(map(str, command)), quiet=True, SNIAGP_CACHE=directory) for _ in range(repeats)
            ]
            row(label, *(f"{value:.2f}" for value in min(results)))

        def cosmosis(name, *options):
            places = (
                f"output.filename={out / name}.txt",
                f"test.save_dir={out / name}",
                f"polychord.base_dir={out}/polychord",
            )
            return "cosmosis", f"pipelines/{name}.ini", "-p", *places, "polychord.random_seed=1", *options

        first = ("runtime.sampler=test", "test.save_dir=")
        measure("`sniagp --help`", "sniagp", "--help", repeats=3)
        measure(
            "Import the NumPy likelihood",
            sys.executable,
            "-c",
            "from sniagp import SupernovaLikelihood",
            repeats=3,
        )
        measure("CosmoSIS with no modules", *cosmosis("pplus_matern", *first, "pipeline.modules="), repeats=3)
        for name in ("pplus_matern", "pplus_marginalised", "union3_baseline"):
            measure(f"`{name}`, first likelihood, cold", *cosmosis(name, *first))
            measure(f"`{name}`, first likelihood, warm", *cosmosis(name, *first), repeats=3)
        for name in (
            "pplus_baseline",
            "pplus_matern",
            "pplus_marginalised",
            "des_desi_cmb",
            "pplus_evolution",
        ):
            measure(f"`{name}`, whole run, warm", *cosmosis(name))
        chains = [out / f"{name}.txt" for name in ("pplus_baseline", "pplus_matern")]
        measure("`sniagp report`, Matérn chain", "sniagp", "report", chains[1])
        measure("`sniagp report`, marginalised", "sniagp", "report", out / "pplus_marginalised.txt")
        measure("`sniagp report`, evolution", "sniagp", "report", out / "pplus_evolution")
        measure("`sniagp compare`, two chains", "sniagp", "compare", *chains)
        measure(
            "`sniagp simulate`, Pantheon+ with a GP",
            "sniagp",
            "simulate",
            out / "mock",
            "--sigma=0.03",
            "--d=0.2",
            "--nu=2",
        )
        measure("`sniagp init`", "sniagp", "init", out / "project")
