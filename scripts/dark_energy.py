"""How w0, wa and the Bayes factor against Lambda-CDM move when supernova systematics are allowed.

Needs CSL_DIR. Uses nautilus, whose evidences are ten times more precise than PolyChord's in the same time.
"""

import argparse
import math
import os
import sys
from pathlib import Path

from runs import Run, finish

from sniagp.pipeline.chains import read_chain
from sniagp.report.tables import measurement, render

OUT = Path("output/dark_energy")
SAMPLES = {"pantheon_plus": "Pantheon+", "des_dovekie": "Dovekie"}
STEP = "supernova_templates--low_z_step"
NO_GP = ("supernova_gp.sigma=0.0", "supernova_gp.d=1.0", "supernova_gp.nu=1.0")
NO_STEP = ("supernova_templates.low_z_step=0.0",)
# Options, and the unused parameters to fix so that the sampler spends nothing on them.
MODELS = {
    "none": (("supernovae.kernel=none",), NO_GP + NO_STEP),
    "GP": ((), NO_STEP),
    "step": (("supernovae.kernel=none", "supernovae.templates=low_z_step"), NO_GP),
}
COSMOLOGIES = {"w0wa": (), "lcdm": ("cosmological_parameters.w=-1.0", "cosmological_parameters.wa=0.0")}


def run(sample, model, cosmology):
    options, values = MODELS[model]
    options = (f"supernovae.dataset={sample}", "runtime.sampler=nautilus", *options)
    return Run(
        OUT / f"{sample}_{model}_{cosmology}", "pplus_desi_w0wa", options, values + COSMOLOGIES[cosmology]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 8), help="runs at a time")
    jobs = parser.parse_args().jobs
    if "CSL_DIR" not in os.environ:
        sys.exit("Set CSL_DIR to a copy of the CosmoSIS standard library.")
    if finish([run(s, m, c) for s in SAMPLES for m in MODELS for c in COSMOLOGIES], jobs):
        sys.exit(1)

    rows = [
        [
            "Supernovae",
            "Systematic",
            "w0",
            "wa",
            "Step, mag",
            "ln B, w0-wa over LCDM",
            "ln Z of LCDM, less the first",
        ]
    ]
    for sample, title in SAMPLES.items():
        plain = read_chain(run(sample, "none", "lcdm").result)
        for model in MODELS:
            free, fixed = (read_chain(run(sample, model, cosmology).result) for cosmology in COSMOLOGIES)
            names = ("cosmological_parameters--w", "cosmological_parameters--wa", STEP)
            cells = [measurement(free.mean(x), free.error(x)) if x in free.columns else "" for x in names]
            ratios = [
                measurement(a.log_z[0] - b.log_z[0], math.hypot(a.log_z[1], b.log_z[1]), sign="+")
                for a, b in ((free, fixed), (fixed, plain))
            ]
            rows.append([title, model, *cells, ratios[0], "" if model == "none" else ratios[1]])
    print(render(rows, [], "markdown"))


if __name__ == "__main__":
    main()
