"""Whole scans from the shell, figures included, against one bare dpotrf of Pantheon+'s covariance."""

import tempfile
from pathlib import Path

import numpy as np
from timing import ROOT, cholesky_seconds, header, row, run

import sniagp

TEN_PARAMETERS = """import numpy as np

edges = np.linspace(0.15, 1.5, 9)
priors = {f"w{i}": (-2, -0.3) for i in range(10)}
null = dict.fromkeys(priors, -1)
breaks = list(edges)


def w(z, w0, w1, w2, w3, w4, w5, w6, w7, w8, w9):
    bins = np.searchsorted(edges, z)
    return sum(value * (bins == i) for i, value in enumerate((w0, w1, w2, w3, w4, w5, w6, w7, w8, w9)))
"""


def _cases(directory):
    """Each case's arguments. The first fills the cache, and the second leaves the chains for the next two."""
    standard = (ROOT / "pipelines/variants/standard.ini").read_text()
    steps = [f"[step_{z:.3f}]\ntemplates = low_z_step\nz_step = {z:.3f}\n" for z in np.linspace(0.03, 1, 200)]
    files = {
        "cut.ini": f"{standard}\n[z_below_1]\nz_max = 1\n",
        "shape.ini": f"{standard}\n[linear_z]\ntemplates = linear_z\n",
        "many.ini": "\n".join([standard, *steps]),
        "ten.py": TEN_PARAMETERS,
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    one, again = ["--samples", "des_dovekie"], ["-o", directory / "again"]
    return {
        "Three samples, cold": [],
        "Three samples": again,
        "The same again, with one more cut": ["--variants", directory / "cut.ini", *again],
        "The same again, with one more shape": ["--variants", directory / "shape.ini", *again],
        "One sample": one,
        "Three samples and `thawing`": ["--model", "thawing"],
        "Three samples and `binned`": ["--model", "binned"],
        "Three samples and `sign_switch`": ["--model", "sign_switch"],
        "One sample and a model of ten parameters": ["--model", directory / "ten.py", *one],
        "One sample and 200 more variants": ["--variants", directory / "many.ini", *one],
    }


def main(chosen=()):
    """`chosen` holds words of the cases to run, after the first."""
    covariance = sniagp.load_sample(calibration="cepheids").covariance
    header("Scan", "Seconds", "dpotrf, ms", "dpotrfs", "Peak, GB")
    with tempfile.TemporaryDirectory() as directory:
        for index, (name, arguments) in enumerate(_cases(Path(directory)).items()):
            if index and chosen and not any(word in name for word in chosen):
                continue
            command = ["sniagp", "scan", "-o", f"{directory}/{index}", *map(str, arguments)]
            seconds, memory = run(command, quiet=True, SNIAGP_CACHE=f"{directory}/cache")
            yardstick = cholesky_seconds(covariance, repeats=20)
            row(
                name,
                f"{seconds:.0f}",
                f"{1e3 * yardstick:.0f}",
                f"{seconds / yardstick:.0f}",
                f"{memory:.1f}",
            )
