"""Scans of users' own dark-energy models."""

import numpy as np
import pytest
from helpers import foreign_module, sniagp_here, write
from scans import by_variant, check_against_the_reference

import sniagp
from sniagp.scan.variants import read_variants

STEP = {"low_z_step": read_variants()["low_z_step"]}


def scan(model, directory, variants=None, **keywords):
    return sniagp.scan(model=model, variants=variants or {}, samples=["union3"], output=directory, **keywords)


@pytest.mark.slow
def test_thawing_with_three_samples(tmp_path):
    scans = sniagp.scan(model="thawing", output=tmp_path).samples
    assert [check_against_the_reference(x, "thawing", "spa") for x in scans.values()] == [5, 5, 5]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["binned", "sign_switch"])
def test_models_with_steps(model, tmp_path):
    scans = sniagp.scan(
        model=model, variants=STEP, samples=["des_dovekie", "union3"], output=tmp_path
    ).samples
    assert [check_against_the_reference(x, model, "spa") for x in scans.values()] == [3, 3]


@pytest.mark.slow
def test_w0_wa_as_a_file_gives_the_built_in_result(tmp_path):
    text = 'priors = {"w0": (-3, 1), "wa": (-3, 2)}\nnull = {"w0": -1, "wa": 0}\n'
    found = scan(
        write(tmp_path / "cpl.py", text + "def w(z, w0, wa):\n    return w0 + wa * z / (1 + z)\n"), tmp_path
    )
    none = found.table["none"]
    assert (none.delta_chi2, none.significance) == pytest.approx((-17.714, 3.804), abs=0.01)
    assert none.log_bayes == pytest.approx(3.029, abs=0.1)
    assert none.parameters["wa"] == pytest.approx((-1.132, 0.296), abs=0.03)


def test_a_model_from_a_notebook_with_no_parameter_and_an_edit_to_it(tmp_path):
    constants = {"w": -0.95}
    model = sniagp.DarkEnergy(w=lambda z: constants["w"] + 0 * z)
    changes = []
    for constants["w"] in (-0.95, -1.0):
        none = scan(model, tmp_path).table["none"]
        assert none.significance is None and "does not contain Lambda-CDM" in none.notes
        changes.append((none.delta_chi2, none.log_bayes))
    assert changes[1] == pytest.approx((0, 0), abs=0.04) and abs(changes[0][0]) > 0.5
    assert changes[0][1] == pytest.approx(-changes[0][0] / 2, abs=0.1)


@pytest.mark.slow
def test_an_edited_file_changes_the_answer_in_the_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variants, found = write(tmp_path / "cut.ini", "[cut]\nz_max = 2\n"), []
    for power in (1.45, 4.45):
        text = 'priors = {"w0": (-2, 0)}\nnull = {"w0": -1}\n'
        text += f"def w(z, w0):\n    return -1 + (1 + w0) / (1 + z) ** {power}\n"
        sniagp_here(
            "scan",
            "--model",
            write(tmp_path / "mine.py", text),
            "--samples",
            "union3",
            "--variants",
            variants,
        )
        found.append(float(by_variant(tmp_path / "output/mine_scan")["none"]["significance"]))
    assert found[0] == pytest.approx(0.996, abs=0.01) and found[1] > found[0] + 0.3


@pytest.mark.slow
def test_a_step_scans_point_by_point_beside_a_users_module(tmp_path):
    params = [
        "pipeline.modules=distances supernovae bao cmb idle",
        f"idle.file={foreign_module(tmp_path / 'idle', 'pass')}",
    ]
    found = scan("sign_switch", tmp_path, STEP, pipeline="pipelines/union3_desi_cmb.ini", params=params)
    assert check_against_the_reference(found, "sign_switch", "spa") == 3


@pytest.mark.slow
def test_a_nan_cuts_the_prior_and_is_counted(tmp_path):
    def w(z, w0):
        return np.where(w0 > -0.9, np.nan, -1 + (1 + w0) / (1 + z) ** 1.45)

    found = scan(sniagp.DarkEnergy(w=w, priors={"w0": (-2, 0)}, null={"w0": -1}), tmp_path)
    assert "gave NaN" in " ".join(found.setting.caveats)
    assert found.posteriors["full"]["none"].columns["dark_energy--w0"].max() <= -0.9
    assert found.table["none"].significance == pytest.approx(0.996, abs=0.01)


@pytest.mark.slow
def test_a_transition_whose_place_is_free_has_no_significance(tmp_path):
    def w(z, height, place):
        return -1 + height * (1 - np.tanh((z - place) / 0.3)) / 2

    model = sniagp.DarkEnergy(w=w, priors={"height": (-1, 1), "place": (0, 1)}, null={"height": 0})
    none = scan(model, tmp_path).table["none"]
    assert none.significance is None and "place has no effect" in none.notes and none.delta_chi2 < -1


@pytest.mark.slow
def test_early_dark_energy_beside_a_compressed_cmb_is_refused(tmp_path):
    model = sniagp.DarkEnergy(
        density=lambda z, f: 1 + f * (1 + z) ** 3, priors={"f": (-0.02, 0.02)}, null={"f": 0}
    )
    with pytest.raises(sniagp.InputError, match="early dark energy"):
        scan(model, tmp_path)
    assert not (tmp_path / "scan.csv").exists()
