import numpy as np
import pytest
from helpers import FIDUCIAL, pipeline, write

import sniagp
from sniagp.cli import main


def test_mocks_have_the_planted_mean_and_covariance():
    sample = sniagp.survey(6)
    values = {"sigma": 0.2, "d": 0.3, "linear_z": 0.5}
    draws = [
        sniagp.simulate(sample, FIDUCIAL, values, seed, kernel="rbf", templates="linear_z").magnitude
        for seed in range(600)
    ]
    covariance = sample.covariance + 0.04 * np.exp(-0.5 * ((sample.z[:, None] - sample.z) / 0.3) ** 2)
    fine = sniagp.flrw(73.5, 0.33, nz=9000)
    mean = np.interp(sample.z, fine.z, fine.mu) - 19.253 + 0.5 * sample.z
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (draws - mean).T)
    np.testing.assert_allclose(whitened @ whitened.T / 600, np.eye(6), atol=0.17)


@pytest.mark.parametrize("source", [["--n", "150"], ["--cepheids"]])
def test_a_written_mock_is_fitted_back(source, tmp_path):
    truth = ["--template", "dipole_z=0.3", "--template", "mass_step=0.2", "--seed", "4"]
    assert main(["simulate", str(tmp_path / "mock"), *source, *truth]) == 0
    ini = write(
        tmp_path / "fit.ini", f"%include pipelines/pplus_baseline.ini\n%include {tmp_path}/mock.ini\n"
    )
    planted = {"dipole_x": 0, "dipole_y": 0, "dipole_z": 0.3, "mass_step": 0.2}
    values = [f"supernova_templates.{name}=-1 {value} 1" for name, value in planted.items()]
    built = pipeline(ini, "supernovae.templates=dipole mass_step", values=values)
    block = built.run_parameters(built.start_vector())
    chi2, n = block["data_vector", "supernovae_chi2"], block["data_vector", "supernovae_n"]
    assert n == (150 if "--n" in source else 1657) and abs(chi2 - n) < 3 * np.sqrt(2 * n)
    assert (
        built.likelihood([73.5, 0.33, -19.25, 0, 0, 0, 0])[0] < block["likelihoods", "supernovae_like"] - 30
    )


def test_seeds_repeat_and_files_are_kept(tmp_path, capsys):
    def simulate(*options):
        status = main(
            [
                "simulate",
                str(tmp_path / "mock"),
                "--n",
                "9",
                "--sigma",
                "0.1",
                "--d",
                "1",
                "--nu",
                "2",
                *options,
            ]
        )
        return status, (tmp_path / "mock.txt").read_text()

    _, first = simulate()
    assert simulate("--seed", "1") == (1, first)
    assert "--force" in capsys.readouterr().err
    assert simulate("--force") == (0, first)
    assert simulate("--force", "--seed", "1")[1].splitlines()[2:] != first.splitlines()[2:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--n", "30000"], "25,000"),
        (["--n", "9", "--sigma", "0.1"], "needs a value for d, nu"),
        (["--n", "9", "--d", "0.1"], "no use for d"),
        (["--n", "9", "--template", "mass=1"], "Did you mean mass_step"),
        (["--n", "9", "--template", "mass_step"], "NAME=VALUE"),
        (["--n", "9", "--template", "log_z=0.1", "--template", "LOG_Z=0.2"], "one name twice"),
        (["--n", "90", "--omega-m", "0", "--omega-k", "-3"], "no real, positive distances"),
    ],
)
def test_refusals(options, message, tmp_path, capsys):
    assert main(["simulate", str(tmp_path / "mock"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_offsets_and_own_shapes_are_planted_and_kept(tmp_path):
    shapes = write(tmp_path / "shapes.csv", "z,bump\n0,0\n0.3,1\n0.6,0\n3,0\n")
    planted = ["--template", "offset_SDSS=0.2", "--template", "bump=-0.3", "--template-file", str(shapes)]
    assert main(["simulate", str(tmp_path / "mock"), "--n", "250", *planted]) == 0
    mock = sniagp.load_sample(
        "custom", data_file=tmp_path / "mock.txt", covmat_file=tmp_path / "mock_cov.npy", covmat_kind="total"
    )
    likelihood = sniagp.SupernovaLikelihood(
        mock,
        kernel="none",
        templates="survey_offsets bump",
        marginalise_templates=True,
        template_widths="survey_offsets:1 bump:1",
    )
    found = sniagp.Systematics(likelihood, [(FIDUCIAL, {"m": -19.253})]).parameters
    for name, truth in {"offset_1": 0.2, "offset_2": 0, "bump": -0.3}.items():
        assert abs(found[name].mean - truth) < 3 * found[name].error < 0.17
