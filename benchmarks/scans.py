"""Whole scans from the shell, figures included, against one bare dpotrf of Pantheon+'s covariance."""

import tempfile
from pathlib import Path

from timing import ROOT, cholesky_seconds, header, row, run

import sniagp

PIPELINES = ("des_desi_cmb", "pplus_desi_cmb", "union3_desi_cmb", "pplus_baseline")


def main(pipelines=()):
    yardstick = cholesky_seconds(sniagp.load_sample(calibration="cepheids").covariance)
    header("Pipeline", "Cold, s (dpotrfs)", "Tables cached", "One more variant", "Peak, GB")
    for name in pipelines or PIPELINES:
        with tempfile.TemporaryDirectory() as directory:
            cache, more = Path(directory, "cache"), Path(directory, "more.ini")
            standard = (ROOT / "pipelines/variants/standard.ini").read_text()
            more.write_text(f"{standard}\n[linear_z]\ntemplates = linear_z\n")
            command = ["sniagp", "scan", f"pipelines/{name}.ini", "-o"]
            results = [run([*command, f"{directory}/cold"], quiet=True, SNIAGP_CACHE=str(cache))]
            for path in cache.glob("*fits-*"):  # the tables stay, and no result does
                path.unlink()
            for options in ([], ["--variants", str(more)]):
                results.append(
                    run([*command, f"{directory}/warm", *options], quiet=True, SNIAGP_CACHE=str(cache))
                )
        times = (f"{seconds:.0f} ({seconds / yardstick:.0f})" for seconds, _ in results)
        row(f"`{name}`", *times, f"{max(memory for _, memory in results):.1f}")
