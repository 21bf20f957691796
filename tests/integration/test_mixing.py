"""Beside other people's modules. Those of the standard library run when CSL_DIR names a copy of it."""

import lzma
import os

import numpy as np
import pytest
from helpers import pipeline, start_block, write

from sniagp.data.releases import RELEASES

CSL = os.environ.get("CSL_DIR")
needs_csl = pytest.mark.skipif(not CSL, reason="CSL_DIR is not set")
POINTS = [[73.5, 0.33, -19.25], [71.0, 0.25, -19.33], [75.0, 0.45, -19.2]]
GP = [0.03, 0.2, 1.5]
ASTROPY = """
import numpy as np
from astropy.cosmology import FlatLambdaCDM

def execute(block):
    model = FlatLambdaCDM(*(block["cosmological_parameters", name] for name in ("hubble", "omega_m")))
    block["distances", "z"] = z = np.linspace(0, 3.01, 150)
    block["distances", "d_a"] = model.angular_diameter_distance(z).value
    return 0
"""


def check_same_as_our_distances(*options):
    ours, theirs = (
        pipeline("pplus_matern"),
        pipeline("pplus_matern", "pipeline.modules=other supernovae", *options),
    )
    for point in POINTS:
        assert theirs.likelihood(point + GP)[0] == pytest.approx(ours.likelihood(point + GP)[0], abs=1e-3)


def test_astropy_distances(tmp_path):
    check_same_as_our_distances(f"other.file={write(tmp_path / 'astropy_distances.py', ASTROPY)}")


@needs_csl
def test_the_librarys_astropy_module():
    file = f"other.file={CSL}/background/astropy_background/astropy_background.py"
    check_same_as_our_distances(file, "other.model=flatlambdacdm", "other.zmax=3.0", "other.nz=300")


@needs_csl
def test_camb_distances():
    pytest.importorskip("camb")
    modules = [
        f"consistency.file={CSL}/utility/consistency/consistency_interface.py",
        f"camb.file={CSL}/boltzmann/camb/camb_interface.py",
    ]
    options = [
        "pipeline.modules=consistency camb supernovae",
        *modules,
        "camb.mode=background",
        "camb.feedback=0",
    ]
    values = [
        f"cosmological_parameters.{x}"
        for x in ("omega_b=0.045", "mnu=0.0", "omega_k=0.0", "tau=0.06", "n_s=0.96", "a_s=2e-9")
    ]
    camb, ours = pipeline("pplus_matern", *options, values=values), pipeline("pplus_matern")
    for point in POINTS:  # CAMB has radiation, which moves mu by 1e-4 mag
        assert camb.likelihood(point + GP)[0] == pytest.approx(ours.likelihood(point + GP)[0], abs=0.03)


@needs_csl
@pytest.mark.parametrize("calibration", ["cepheids", "none"])
def test_the_librarys_pantheon_plus_differs_by_a_constant(calibration, tmp_path):
    matrix = write(tmp_path / "matrix.cov", lzma.decompress(RELEASES["pantheon_plus"].matrix.read_bytes()))
    options = [
        f"theirs.file={CSL}/likelihood/pantheon_plus/pantheon_plus_shoes.py",
        f"theirs.covmat_file={matrix}",
    ]
    options += [f"theirs.include_shoes={calibration == 'cepheids'}", "theirs.likelihood_only=T"]
    options += ["pipeline.modules=distances supernovae theirs", f"supernovae.calibration={calibration}"]
    built = pipeline("pplus_baseline", *options, "supernovae.allow_overlap=T")
    for block in map(built.run_parameters, POINTS):
        difference = block["likelihoods", "supernovae_like"] - block["likelihoods", "pantheon_like"]
        assert difference == pytest.approx(-block["data_vector", "supernovae_log_det"] / 2, abs=0.005)


@needs_csl
@pytest.mark.parametrize(
    ("name", "ours", "file"),
    [
        ("union3_baseline", "supernovae", "pantheon/pantheon.py"),
        ("union3_desi_cmb", "bao", "bao/desi-dr2/desi_dr2.py"),
    ],
)
def test_the_librarys_likelihood_of_the_same_data_is_refused(name, ours, file):
    options = (f"pipeline.modules=distances {ours} theirs", f"theirs.file={CSL}/likelihood/{file}")
    with pytest.raises(SystemExit, match=rf"\[{ours}\] and \[theirs\].*allow_overlap"):
        pipeline(name, *options, values=["supernova_params.m=-19.3"])


@needs_csl
def test_desi_reads_our_distances():
    ours = start_block("pplus_desi_w0wa", "supernovae.kernel=none")
    options = [
        f"other.file={CSL}/background/astropy_background/astropy_background.py",
        "other.model=flatw0wacdm",
    ]
    options += ["other.zmax=3.0", "other.nz=1000", "pipeline.modules=other desi"]
    theirs = start_block("pplus_desi_w0wa", *options, values=["cosmological_parameters.h0=0.68"])
    assert ours["likelihoods", "desi_bao_like"] == pytest.approx(
        theirs["likelihoods", "desi_bao_like"], abs=1e-3
    )


@needs_csl
def test_desi_reads_chronometer_distances():
    options = ["pipeline.modules=chronometer_gp desi", "pipeline.values=values/chronometer.ini"]
    assert np.isfinite(
        start_block("pplus_desi_w0wa", *options, values=["distances.rs_zdrag=147.0"])[
            "likelihoods", "desi_bao_like"
        ]
    )
