"""Our calls beside Cobaya's own, in one run. Its data files are written from ours, not downloaded."""

import lzma
import shutil
import tempfile
from pathlib import Path

import numpy as np
from cobaya import get_model
from cobaya.likelihoods.base_classes import BAO, SN
from timing import cholesky_seconds, header, load_pipeline, mean_seconds, ratio, row

import sniagp
from sniagp.data.releases import FILES

OURS = "sniagp.cobaya.Supernovae"
MARGINALISED = {"marginalise_m": True, "kernel": "matern", "marginalise_gp": True}
# Near the posterior, since CAMB refuses much of the prior.
RANGES = {"H0": (65, 70), "ombh2": (0.022, 0.0226), "omch2": (0.115, 0.122), "w": (-1, -0.7), "wa": (-1, 0)}
ROUNDS = 7  # the calls take turns, so that a busy moment cannot favour one


def write_data(packages):
    """Lays the files out as cobaya-install would."""
    supernovae, bao = packages / "data/sn_data/PantheonPlus", packages / "data/bao_data/desi_bao_dr2"
    for kind, folder in ((SN, supernovae), (BAO, bao)):
        folder.mkdir(parents=True)
        (folder.parent / "version.dat").write_text(kind.install_options["github_release"])
    shutil.copy(FILES / "Pantheon+SH0ES.dat", supernovae / "table")
    (supernovae / "matrix").write_bytes(
        lzma.decompress((FILES / "Pantheon+SH0ES_STAT+SYS.cov.xz").read_bytes())
    )
    (supernovae / "config.dataset").write_text(
        "data_file = PantheonPlus/table\nmag_covmat_file = PantheonPlus/matrix\n"
    )
    for part in ("mean", "cov"):
        shutil.copy(FILES / f"desi_dr2_{part}.txt", bao / f"desi_gaussian_bao_ALL_GCcomb_{part}.txt")


def compressed_cmb():
    data = sniagp.load_cmb()
    precision = np.linalg.inv(data.covariance)

    def log_like(_self):
        thetastar, ombh2, omegam, hubble = _self.provider.get_param(["thetastar", "ombh2", "omegam", "H0"])
        residual = data.values - [thetastar / 100, ombh2, omegam * (hubble / 100) ** 2]
        return -0.5 * residual @ precision @ residual

    return {"external": log_like, "requires": dict.fromkeys(["thetastar", "ombh2", "omegam", "H0"])}


def headline_fit(packages, supernovae):
    return get_model(
        {
            "likelihood": supernovae | {"bao.desi_dr2": None, "cmb": compressed_cmb()},
            "theory": {"camb": {"path": "global", "extra_args": {"dark_energy_model": "ppf"}}},
            "params": {name: {"prior": list(limits)} for name, limits in RANGES.items()} | {"omegam": None},
            "packages_path": str(packages),
            "debug": 40,  # errors only
        }
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder))
        theirs = headline_fit(folder, {"sn.pantheonplus": None})
        ours = headline_fit(folder, {OURS: MARGINALISED})
    rng = np.random.default_rng(0)
    near = rng.uniform(*np.transpose(list(RANGES.values())), (12, len(RANGES)))

    plain, differences = load_pipeline("pplus_desi_cmb"), []
    for point in near:
        log_likes, (omega_m, *_) = theirs.loglikes(point)
        block = plain.run_parameters([point[0], omega_m, point[1], *point[3:]])
        differences.append(
            log_likes[:2] - [block["likelihoods", f"{name}_like"] for name in ("supernovae", "bao")]
        )
    pipeline = load_pipeline("pplus_desi_cmb", *(f"supernovae.{k}={x}" for k, x in MARGINALISED.items()))
    prior = [pipeline.denormalize_vector(u) for u in rng.random((500, pipeline.nvaried))]
    ours.loglike(near[0])

    calls = {
        "`sn.pantheonplus` alone, no GP": (lambda _: theirs.likelihood["sn.pantheonplus"].logp(), range(50)),
        f"`{OURS}` alone, GP marginalised": (lambda _: ours.likelihood[OURS].logp(), range(500)),
        "Cobaya and CAMB: `sn.pantheonplus`, DESI and the CMB, no GP": (theirs.loglike, near),
        "The same with ours, GP marginalised": (ours.loglike, near),
        "CosmoSIS: `pplus_desi_cmb`, GP marginalised, over the prior": (pipeline.likelihood, prior),
    }
    covariance = sniagp.load_sample().covariance
    rounds = [
        [cholesky_seconds(covariance, 3), *(mean_seconds(*call) for call in calls.values())]
        for _ in range(ROUNDS)
    ]
    yardstick, *seconds = np.min(rounds, axis=0)
    header("Pantheon+", "Per call (us)", f"Faster than `dpotrf` ({1e3 * yardstick:.0f} ms)")
    for name, time in zip(calls, seconds):
        row(name, *ratio(time, yardstick))
    print(f"\nOurs alone is {seconds[0] / seconds[1]:.1f} times cheaper than Cobaya's.")
    supernovae, bao = np.ptp(differences, axis=0)
    print(
        f"With no GP, ln L is Cobaya's plus a constant, to {supernovae:.0e} (supernovae) and {bao:.0e} (BAO)."
    )


if __name__ == "__main__":
    main()
