"""Reruns both papers: every chain, table and figure goes to output/papers. Finished runs are skipped."""

import argparse
import csv
import os
import sys
from pathlib import Path

from runs import Run, finish, sniagp

from sniagp.chains.cosmosis import read_chain
from sniagp.chains.summaries import hubble_tension
from sniagp.report.cells import measurement
from sniagp.report.tables import render

OUT = Path("output/papers")
PUBLISHED = "supernovae.separation=published"


def run(name, pipeline=None, *overrides):
    return Run(OUT / "runs" / name, pipeline or name, overrides)


def cut(z):
    limit = f"supernovae.z_max={z}"
    return [
        run(f"pplus_baseline_z{z}", "pplus_baseline", limit),
        run(f"pplus_matern_z{z}", "pplus_matern", limit),
        run(f"pplus_matern_published_z{z}", "pplus_matern_published", limit),
    ]


# The first sixteen are in the order of tests/reference/posteriors.csv.
REFERENCED = [
    *map(
        run,
        ("pplus_baseline", "pplus_matern", "pplus_rbf", "pplus_gaussian_envelope", "pplus_plateau_envelope"),
    ),
    run("pplus_matern_published"),
    run("pplus_rbf_published", "pplus_rbf", PUBLISHED),
    *cut(0.5),
    *cut(0.15),
    *map(run, ("pantheon_baseline", "pantheon_matern", "pantheon_matern_published")),
]
PANTHEON = ("supernovae.dataset=pantheon", "supernovae.calibration=shoes_2016")
CHAINS = [
    *REFERENCED,
    run("pplus_best_fit_published"),
    run("pantheon_gaussian_envelope", "pplus_gaussian_envelope", *PANTHEON),
    run("pantheon_plateau_envelope", "pplus_plateau_envelope", *PANTHEON),
    run("pplus_matern_hubble_flow", "pplus_matern", "supernovae.affect_calibrators=F"),
    run("pplus_chronometer"),
    run(
        "pplus_chronometer_no_gp",
        "pplus_chronometer",
        "supernovae.kernel=none",
        "pipeline.values=values/chronometer.ini",
    ),
]
NO_GP, MATERN, AS_PUBLISHED = "No GP", "Matérn", "Matérn, as published"


def three(prefix, suffix=""):
    names = (f"{prefix}_{model}{suffix}" for model in ("baseline", "matern", "matern_published"))
    return dict(zip(names, (NO_GP, MATERN, AS_PUBLISHED)))


def envelopes(prefix):
    names = (f"{prefix}_{model}" for model in ("matern", "gaussian_envelope", "plateau_envelope"))
    return dict(zip(names, ("No envelope", "Gaussian envelope", "Plateau envelope")))


COMPARISONS = {
    "table_2": {
        "pantheon_baseline": "Pantheon",
        "pantheon_matern_published": "Pantheon GP, as published",
        "pantheon_matern": "Pantheon GP",
        "pplus_baseline": "Pantheon+",
        "pplus_matern_published": "Pantheon+ GP, as published",
        "pplus_best_fit_published": "Pantheon+ best-fit GP, as published",
        "pplus_matern": "Pantheon+ GP",
    },
    "figure_3_pantheon": three("pantheon"),
    "figure_3_pplus": three("pplus"),
    "figure_4_pantheon": envelopes("pantheon"),
    "figure_4_pplus": envelopes("pplus"),
    "figure_5_z0.5": three("pplus", "_z0.5"),
    "figure_5_z0.15": three("pplus", "_z0.15"),
    "figure_6": {
        "pplus_matern": MATERN,
        "pplus_rbf": "RBF",
        "pplus_matern_published": AS_PUBLISHED,
        "pplus_rbf_published": "RBF, as published",
    },
    "calibrators": {"pplus_matern": "GP on every row", "pplus_matern_hubble_flow": "GP on the Hubble flow"},
    "chronometer_calibration": {"pplus_chronometer_no_gp": NO_GP, "pplus_chronometer": MATERN},
}
# Figures 1 and 2 of the first paper are these reports' covariance and residuals.
REPORTS = ("pantheon_baseline", "pplus_baseline", "pantheon_matern", "pplus_matern", "pplus_matern_published")


def against_quadrature():
    """Each chain beside the values found with no sampler. Returns whether all agree."""
    rows = [
        ["Run", "ln Z", "Quadrature", "Worst mean, sigmas", "Worst width", "sigma, 95%", "Tension", "Agrees"]
    ]
    with open("tests/reference/posteriors.csv") as file:
        for job, expected in zip(REFERENCED, csv.DictReader(file), strict=True):
            chain, shifts, widths = read_chain(job.result), [], []
            for key in ("omega_m", "hubble"):
                name, width = f"cosmological_parameters--{key}", float(expected[f"{key}_sd"])
                shifts.append(abs(chain.mean(name) - float(expected[key])) / width)
                widths.append(abs(chain.error(name) / width - 1))
            limit = ""
            if expected["sigma"]:
                for key in ("sigma", "d"):
                    name = f"supernova_gp--{key}"
                    shifts.append(abs(chain.mean(name) - float(expected[key])) / chain.error(name))
                limit = f"{chain.quantile('supernova_gp--sigma', 0.95):.4f} ({expected['sigma_95']})"
            log_z, error = chain.log_z
            agrees = abs(log_z - float(expected["log_z"])) < 3 * error and max(*shifts, *widths) < 0.2
            figures = (f"{float(expected['log_z']):.2f}", f"{max(shifts):.2f}", f"{max(widths):.0%}", limit)
            tension = f"{hubble_tension(chain):.1f}"
            rows.append(
                [job.stem.name, measurement(log_z, error), *figures, tension, "yes" if agrees else "NO"]
            )
    (OUT / "against_quadrature.md").write_text(render(rows, [], "markdown") + "\n")
    print(render(rows, []))
    return all(row[-1] == "yes" for row in rows[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count(), 8), help="runs at a time")
    parser.add_argument("--metadata-file", help="DES-Dovekie_Metadata.csv, if it cannot be downloaded")
    options = parser.parse_args()

    metadata = [f"evolution.metadata_file={options.metadata_file}"] if options.metadata_file else []
    spectroscopic = run("des_spectroscopic_evolution", None, *metadata)
    evolution = [run("pplus_evolution"), run("des_evolution"), spectroscopic]
    failed = finish([*evolution, *CHAINS], options.jobs)
    if spectroscopic in failed:
        print("Carrying on without spectroscopic DES. To add it: make papers ARGS='--metadata-file FILE'")
        failed.remove(spectroscopic)
        evolution.remove(spectroscopic)
    if failed:
        sys.exit(f"Failed: {', '.join(job.stem.name for job in failed)}")

    for job in [*evolution, *(job for job in CHAINS if job.stem.name in REPORTS)]:
        print(sniagp("report", job.result, "-o", OUT / job.stem.name))
    for name, labels in COMPARISONS.items():
        chains = [OUT / "runs" / f"{stem}.txt" for stem in labels]
        arguments = ("compare", *chains, "-o", OUT / name, "--labels", *labels.values(), "--format")
        for form, ending in [("markdown", "md")] + [("latex", "tex")] * (name == "table_2"):
            table = sniagp(*arguments, form)
            (OUT / name / f"table.{ending}").write_text(table, encoding="utf-8")
    print((OUT / "table_2/table.md").read_text(encoding="utf-8"))
    if not against_quadrature():
        sys.exit("A run disagrees with quadrature.")
    print(f"\nThe tables and figures are in {OUT}.")


if __name__ == "__main__":
    main()
