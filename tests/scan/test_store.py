"""The store reuses what still holds, and nothing else."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from scans import OMEGA_M, chains, flat, study, toy_source

from sniagp.scan import fits, sampling
from sniagp.scan.sampling import NautilusOptions

SHORT = {"nautilus": NautilusOptions(n_eff=4000, n_batch=500, n_live=100, n_networks=0), "null": {"x": 0}}
PARAMETERS = [OMEGA_M, flat("x", -5, 5)]


class Measurement:
    """x = 1 +- 0.5, as a likelihood that can be edited, and counts its points."""

    def __init__(self):
        self.edit, self.count = lambda x: 0, 0

    def __call__(self, points):
        self.count += len(points)
        return -0.5 * ((points[:, 1] - 1) / 0.5) ** 2 + self.edit(points[:, 1])


@pytest.fixture
def scanned(tmp_path, caplog):
    caplog.set_level(logging.INFO, "sniagp")
    measurement = Measurement()
    source = toy_source(PARAMETERS, measurement, seconds=1.0)
    first = study(source, tmp_path / "chains", **SHORT)
    caplog.clear()
    return measurement, source, first


def test_a_restart_repeats_no_finished_stage(scanned, tmp_path):
    measurement, source, first = scanned
    before, measurement.count = chains(tmp_path), 0
    again, none = study(source, tmp_path / "chains", **SHORT).table["none"], first.table["none"]
    assert (again.delta_chi2, again.log_bayes) == pytest.approx((none.delta_chi2, none.log_bayes), abs=1e-6)
    assert chains(tmp_path) == before and measurement.count < 250
    assert first.table["none"].significance == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("edit", "sigmas"),
    [
        (lambda x: x, 2.5),  # It leaves the null, and the starting point, as they were.
        (lambda x: np.where(x > 2, 3.0, 0.0), None),  # It is in the tail alone.
        (lambda x: np.where(x < 0.3, np.where(x, -np.inf, 0), 0), 2),
    ],
)
def test_an_edit_that_no_setting_shows_is_noticed(edit, sigmas, scanned, tmp_path, caplog):
    measurement, source, first = scanned
    before, measurement.edit = chains(tmp_path), edit
    found = study(source, tmp_path / "chains", **SHORT).table["none"]
    assert "has changed" in caplog.text and abs(found.log_bayes - first.table["none"].log_bayes) > 0.04
    assert sigmas is None or found.significance == pytest.approx(sigmas, abs=0.01)
    (kept,) = (tmp_path / "chains/replaced").glob("*/full_*chain_1.npz")
    assert kept.stat().st_mtime_ns == before[kept.name]


def test_a_wider_prior_is_sampled_again(scanned, tmp_path):
    _, source, first = scanned
    wider = replace(source, parameters=(OMEGA_M, flat("x", -10, 10)))
    found = study(wider, tmp_path / "chains", **SHORT).table["none"]
    assert found.log_bayes == pytest.approx(first.table["none"].log_bayes - np.log(2), abs=0.06)


def test_another_machines_rounding_is_no_edit(scanned, tmp_path):
    measurement, source, _ = scanned
    before, measurement.edit = chains(tmp_path), lambda x: 1e-7 * np.sin(1e5 * x)
    study(source, tmp_path / "chains", **SHORT)
    assert chains(tmp_path) == before


@pytest.mark.parametrize("pattern", ["full_*chain_1.npz", "full_*fits.npz"])
def test_a_damaged_file_is_set_aside_by_name(pattern, scanned, tmp_path, caplog):
    _, source, first = scanned
    (path,) = (tmp_path / "chains").glob(pattern)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    found = study(source, tmp_path / "chains", **SHORT).table["none"]
    assert f"{path} is damaged" in caplog.text
    assert found.delta_chi2 == pytest.approx(first.table["none"].delta_chi2, abs=1e-3)


def test_a_variant_that_changes_under_one_name_is_fitted_again(scanned, tmp_path):
    _, source, _ = scanned
    fits = []
    for mean in (0.0, 0.1):
        variants = {"a": {"templates": "log_z", "template_means": f"log_z:{mean}"}}
        fits.append(study(source, tmp_path / "chains", variants, **SHORT).best_fits["a"]["full"][OMEGA_M.key])
    assert fits[1] > fits[0] + 0.02


@pytest.mark.parametrize("meanwhile", ["nothing", "damage", "edit"])
def test_a_stopped_chain_goes_on_if_its_checkpoint_holds(meanwhile, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "sniagp")
    monkeypatch.setattr(sampling, "_PAUSE", 1e-3)
    monkeypatch.setattr(sampling, "_WRITING_SHARE", 1e9)
    measurement, request = Measurement(), SHORT | {"null": {}}
    source = toy_source(PARAMETERS, measurement, seconds=1.0)

    def interrupt(x):
        if measurement.count > 2000:
            raise KeyboardInterrupt
        return 0

    measurement.edit = interrupt
    with pytest.raises(KeyboardInterrupt):
        study(source, tmp_path, **request)
    (checkpoint,) = tmp_path.glob("*checkpoint_1.hdf5")
    if meanwhile == "damage":
        checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    measurement.edit = (lambda x: x) if meanwhile == "edit" else lambda x: 1e-9
    monkeypatch.setattr(sampling, "_PAUSE", 10)
    caplog.clear()
    mean = study(source, tmp_path, **request, parameters=["x"]).table["none"].parameters["x"][0]
    assert mean == pytest.approx(1.25 if meanwhile == "edit" else 1, abs=0.04)
    words = {
        "nothing": f"Resuming from {checkpoint}",
        "damage": f"{checkpoint} is damaged",
        "edit": "has changed",
    }
    assert words[meanwhile] in caplog.text and ("Finding the peaks" in caplog.text) == (meanwhile == "edit")
    assert not checkpoint.exists()


def test_a_stored_fit_that_a_sample_beats_is_made_again(tmp_path, monkeypatch):
    def stuck(space, objective, starts, scale):
        values = space.evaluate(starts[0][None] + 2 * scale[:, -1])
        return fits.Fit(float(objective(values)[0]), values)

    source = toy_source(PARAMETERS, Measurement(), seconds=1.0)  # Cheap calls would polish the fit.
    with monkeypatch.context() as patch:
        patch.setattr(fits, "maximise", stuck)
        assert abs(study(source, tmp_path, **SHORT).best_fits["none"]["full"]["toy--x"] - 1) > 0.5
    assert study(source, tmp_path, **SHORT).best_fits["none"]["full"]["toy--x"] == pytest.approx(1, abs=0.01)
