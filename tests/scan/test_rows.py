"""Each row's likelihood against the supernova likelihood itself, and what all_systematics takes in."""

import numpy as np
import pytest
from helpers import write
from scipy.special import logsumexp

import sniagp
from sniagp.cosmology.batch import distances_at
from sniagp.scan import rows as rows_module
from sniagp.scan.curve import Curve
from sniagp.scan.rows import sample_rows
from sniagp.scan.samples import choose_samples, prepare_samples
from sniagp.scan.variants import MARGINALISED, read_variants

STANDARD, CURVE = read_variants(), Curve(2.3)
TEMPLATES = {"templates": "low_z_step log_z age_drift redshift_offset", "z_step": 0.1001}
COSMOLOGIES = [(70, 0.3, -1, 0), (66, 0.35, -0.7, -1), (72, 0.28, -1.1, 0.3)]


def rows_of(sections, base=None, curve=CURVE):
    (sample,) = prepare_samples({"sample": base or {"dataset": "union3"}}, sections)
    return {row.name: row for row in sample_rows(sample, curve, cautious=False)}


def log_likes(row, curve=CURVE, model=None, **values):
    values = values or dict(zip(("hubble", "omega_m", "w", "wa"), np.transpose(COSMOLOGIES).astype(float)))
    distances = distances_at(curve.z, values, model)
    return row.supernovae(curve.vectors(np.log(distances.d_m / curve.z / (1 + curve.z))))


def directly(sample, **model):
    likelihood = sniagp.SupernovaLikelihood(sample, **{"kernel": "none"} | model | MARGINALISED)
    return np.array([likelihood(sniagp.flrw(h, m, 0, w, wa)).log_like for h, m, w, wa in COSMOLOGIES])


@pytest.fixture(scope="module")
def standard():
    return rows_of(STANDARD)


def test_every_row_is_the_likelihood_of_its_variant(standard):
    sample = sniagp.load_sample("union3")
    for name in ("low_z_step", "age_drift", "age_corrected", "gp_log_redshift"):
        expected = directly(sample, **STANDARD[name])
        assert log_likes(standard[name]) == pytest.approx(expected, abs=0.05 if "gp" in name else 1e-4)
    assert log_likes(standard["z_above_0.1"]) == pytest.approx(
        directly(sniagp.load_sample("union3", z_min=0.1)), abs=1e-4
    )
    each = [
        directly(sample, kernel="matern", separation=x, **TEMPLATES) for x in ("redshift", "log_redshift")
    ]
    assert log_likes(standard["all_systematics"]) == pytest.approx(logsumexp(each, axis=0, b=0.5), abs=0.05)


@pytest.mark.parametrize(
    "base",
    [
        {"dataset": "pantheon_plus", "calibration": "cepheids", "z_max": 0.02},
        {"dataset": "pantheon_plus", "m_prior": "gaussian -19.253 0.027", "z_max": 0.02},
        {"dataset": "pantheon", "calibration": "shoes_2016", "z_max": 0.05},
    ],
)
def test_a_calibration_is_inside_the_likelihood(base):
    options = {name: x for name, x in base.items() if name != "m_prior"}
    expected = directly(sniagp.load_sample(**options), m_prior=base.get("m_prior"), templates="log_z")
    assert log_likes(rows_of({"a": {"templates": "log_z"}}, base)["a"]) == pytest.approx(expected, abs=1e-3)


def test_a_gp_of_the_hubble_flow_leaves_the_other_templates_their_calibrators():
    base = {"dataset": "pantheon_plus", "calibration": "cepheids", "z_max": 0.013}
    gp = {"kernel": "rbf", "affect_calibrators": "F", "sigma_prior": "0.03", "d_prior": "0.5"}
    found = rows_of({"gp": gp, "offset": {"templates": "calibrator_offset"}}, base)["all_systematics"]
    expected = directly(sniagp.load_sample(**base), templates="calibrator_offset", **gp)
    assert log_likes(found) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    "section", [{"templates": "low_z_step"}, {"kernel": "rbf", "sigma_prior": "0.02", "d_prior": "0.1"}]
)
def test_a_kink_in_the_distances_is_followed(section, tmp_path):
    model = sniagp.DarkEnergy(
        density=lambda z, after: np.where(z < 0.3, 1.0, after), priors={"after": (0, 2)}, breaks=[0.3]
    )
    curve, base = Curve(0.6, kinked=True), {"dataset": "pantheon", "z_max": 0.6}
    row = rows_of({"a": section}, base, curve)["a"]
    dense = sniagp.SupernovaLikelihood(
        sniagp.load_sample(**base), **{"kernel": "none"} | section | MARGINALISED
    )
    for after in (0.7, 1.4):
        expected = dense(sniagp.flrw(70, 0.3, dark_energy=model, after=after)).log_like
        assert log_likes(row, curve, model, hubble=70.0, omega_m=np.array([0.3]), after=after)[
            0
        ] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_negligible_variants_in_any_order_leave_all_systematics_unchanged(seed, standard):
    padding = {
        "a": {"templates": "linear_z", "template_widths": "linear_z:1e-6"},
        "b": {"templates": "log_z", "template_widths": "log_z:0.01"},
        "c": {"sigma_prior": "uniform 0 1e-5"},
        "d": {"kernel": "rbf", "separation": "log_redshift", "sigma_prior": "0.001"},
        "e": {"templates": "low_z_step", "z_step": 0.11, "template_widths": "low_z_step:0.04"},
    }
    sections = list({**STANDARD, **padding}.items())
    found = rows_of(dict(sections[i] for i in np.random.default_rng(seed).permutation(len(sections))))
    assert log_likes(found["all_systematics"]) == pytest.approx(
        log_likes(standard["all_systematics"]), abs=1e-8
    )
    assert all(found[name].label in found["all_systematics"].prior for name in "abcd")
    assert log_likes(found["any_systematic"]) != pytest.approx(
        log_likes(standard["any_systematic"]), abs=0.01
    )


def test_a_wider_copy_enters_all_systematics(monkeypatch):
    sections = {
        "narrow": {"templates": "log_z"},
        "wide": {"templates": "log_z", "template_widths": "log_z:0.3"},
        "gp": {"kernel": "rbf", "sigma_prior": "0.01", "d_prior": "0.2"},
        "wide_gp": {"kernel": "rbf", "sigma_prior": "0.05", "d_prior": "0.2"},
    }
    expected = directly(sniagp.load_sample("union3"), **sections["wide"], **sections["wide_gp"])
    assert log_likes(rows_of(sections)["all_systematics"]) == pytest.approx(expected, abs=0.01)
    monkeypatch.setattr(rows_module, "_MOST_COLUMNS", 0)  # as with very many templates
    assert log_likes(rows_of(sections)["all_systematics"]) == pytest.approx(expected, abs=0.01)


def test_a_variant_that_names_another_sample_leaves_the_pipelines_files(tmp_path):
    own = write(
        tmp_path / "own.txt",
        "z mu mu_err\n"
        + "".join(f"{z} {5 * np.log10(z * (1 + 0.7 * z)) + 43.2} 0.1\n" for z in np.linspace(0.05, 1, 12)),
    )
    found = rows_of({"other": {"dataset": "union3"}}, {"dataset": "custom", "data_file": str(own)})
    assert (found["none"].rows, found["other"].rows, found["other"].label) == (12, 22, "Union3")
    assert log_likes(found["other"]) == pytest.approx(directly(sniagp.load_sample("union3")), abs=1e-4)


def test_one_model_under_two_names_counts_once():
    base = {"dataset": "pantheon_plus", "calibration": "cepheids", "z_max": 0.013, "affect_calibrators": "F"}
    (sample,) = prepare_samples(
        {"sample": base}, {name: STANDARD[name] for name in ("gp_redshift", "gp_hubble_flow")}
    )
    assert "the same model as gp_redshift" in sample.skipped["gp_hubble_flow"]
    found = rows_of(
        {"a": {"templates": "log_z"}, "b": {"templates": "log_z", "template_widths": "log_z:0.1"}}
    )
    assert [row.name for row in found["any_systematic"].members] == ["none", "a"]
    assert "same model as a" in found["b"].notes[0]


def test_none_is_as_released_only_without_a_cut(standard):
    cut = rows_of({}, {"dataset": "union3", "z_max": 1})["none"]
    assert standard["none"].prior == "as released" and "released" not in cut.prior + cut.label
    assert "z < 1" in cut.prior


def test_a_sample_replaces_the_files_and_cuts_but_keeps_what_was_typed(tmp_path):
    own = {"dataset": "custom", "data_file": "a.txt", "z_max": "1", "affect_calibrators": "F"}
    file = write(
        tmp_path / "mine.ini",
        "\ufeff[supernovae]\r\ndataset = pantheon ; old\r\nz_min = 0.05\r\nkernel = rbf\r\n",
    )
    assert choose_samples(["Union3", file], own, {"z_max": "2"}) == {
        "union3": {"affect_calibrators": "F", "dataset": "union3", "z_max": "2"},
        "mine": {"affect_calibrators": "F", "dataset": "pantheon", "z_min": "0.05", "z_max": "2"},
    }
    assert list(choose_samples([], own, {})) == ["a"]


def test_a_users_variant_must_suit_one_of_the_samples():
    chosen = {"union3": {"dataset": "union3"}, "near": {"dataset": "pantheon_plus", "z_max": 0.02}}
    first, second = prepare_samples(chosen, {"mine": {"templates": "survey_offsets"}})
    assert list(first.skipped) == ["mine"] and second.variants[1].name == "mine"
    with pytest.raises(sniagp.InputError, match=r"Variant \[mine\]: Unknown template"):
        prepare_samples(chosen, {"mine": {"templates": "survey_ofsets"}})


def test_variants_that_differ_in_their_redshifts_alone_are_two_models():
    sections = {"frame": {"z_column": "zHEL", "z_min": 0}, "factor": {"zhel_column": "zHD", "z_min": 0}}
    (sample,) = prepare_samples({"sample": {"dataset": "des_dovekie", "z_min": 0}}, sections)
    assert [variant.copy_of for variant in sample.variants] == ["", "", ""]
