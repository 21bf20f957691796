"""Set-up compares what the user wrote with what the run reads."""

import re

import pytest
from helpers import EMCEE, MPI, QUICK, cosmosis, cosmosis_here, foreign_module, pipeline, write
from hypothesis import given
from hypothesis import strategies as st

from sniagp.pipeline.runs.spelling import is_near

U = "union3_baseline"
GP = ("supernovae.kernel=matern", "pipeline.values=values/uncalibrated_matern.ini", "supernovae.solver=dense")
NEARBY = ("supernovae.z_max=0.02", "supernovae.kernel=none")
LIKE = 'block["likelihoods", "{}_like"] = -block["cosmological_parameters", "omega_m"]'


def build(tmp_path, name, *options, priors=None, values=()):
    options += (f"pipeline.priors={write(tmp_path / 'priors.ini', priors)}",) if priors else ()
    return pipeline(name, *options, values=values)


def with_other(tmp_path, body):
    file = foreign_module(tmp_path / "other", body)
    return "pipeline.modules=distances supernovae other", f"other.file={file}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["supernova.z_max=0.5"], r"\[supernova\]. Did you mean \[supernovae\]"),
        (["supernovas.z_max=0.5"], r"Did you mean \[supernovae\]"),
        (["distance.nz=50"], r"Did you mean \[distances\]"),
        (["polycord.live_points=50"], r"Did you mean \[polychord\]"),
        (["polychord.livepoints=50"], "Did you mean live_points"),
        (["pipeline.prior=priors/log_uniform.ini"], "Did you mean priors"),
        (["pipeline.sampler=emcee"], r"belongs in \[runtime\]"),
        (["emcee.z_max=0.5"], r"belongs in \[supernovae\].*%include"),
        (["pipeline.run_name=mine"], r"belongs in \[DEFAULT\]"),
        (["supernovae.run_name=mine"], "Unknown option run_name"),
        (["DEFAULT.runname=mine"], "Did you mean run_name"),
        (["runtime.sampler=emcee", "emcee.resume=T"], r"Set it in \[runtime\]"),
        (["cosmological_parameters.w=-0.9"], "with -v and not -p"),
        (["pipeline.likelihoods=supernova"], "no module writes. Did you mean supernovae"),
        (["pipeline.likelihoods=supernovae supernovae"], "twice"),
        (["pipeline.extra_output=cosmological_parameters/omegam"], "Did you mean omega_m"),
    ],
)
def test_an_option_that_does_nothing(options, message):
    with pytest.raises(SystemExit, match=message):
        pipeline(U, *options)


@pytest.mark.parametrize("beside_another", [False, True])
@pytest.mark.parametrize(
    ("value", "priors", "message"),
    [
        ("cosmological_parameter.w=-0.9", None, r"Did you mean \[cosmological_parameters\]"),
        ("cosmology_parameters.w=-0.9", None, r"Did you mean \[cosmological_parameters\]"),
        ("cosmological_parameters.omegam=0.3", None, "Did you mean omega_m"),
        ("supernova_gp.sigam=0.1", None, "Did you mean sigma"),
        ("supernova_gp.log_z=0.1", None, r"belongs in \[supernova_templates\]"),
        ("supernova_templates.logz=0.1", None, "Did you mean log_z"),
        ("supernovae.z_max=0.5", None, "with -p and not -v"),
        (None, "[cosmological_parameters]\nomegam = gaussian 0.3 0.01", "priors file. Did you mean omega_m"),
        (None, "[cosmological_parameter]\nomega_m = gaussian 0.3 0.01", "Did you mean .cosmological_param"),
        (None, "[Cosmological_Parameters]\nomega_m = gaussian 0.3 0.01", "capitals"),
        (
            "cosmological_parameters.hubble=60 80",
            "[cosmological_parameters]\nh0 = gaussian 0.7 0.1",
            "on hubble",
        ),
    ],
)
def test_a_value_or_prior_that_does_nothing(value, priors, message, beside_another, tmp_path):
    options = with_other(tmp_path, LIKE.format("bao")) if beside_another else ()
    with pytest.raises(SystemExit, match=message):
        build(tmp_path, U, *options, priors=priors, values=[value] if value else [])


def test_an_override_in_capitals_would_be_a_second_parameter(tmp_path):
    with pytest.raises(SystemExit, match="given twice"):
        cosmosis_here(U, tmp_path, values=["cosmological_parameters.Omega_m=0.3"])


def test_spare_entries_are_not_mistakes(tmp_path, capsys):
    options = [
        *with_other(
            tmp_path,
            'block["bias", "b_1"], block["bias", "tcal"], block["cosmological_parameters", "omegam"]',
        ),
        *("supernova.file=theirs.py", "supernovae_old.z_max=1", "other_2.x=1", "output.verbosity=debug"),
        *("supernovae.folder=/data", "supernovae.like_name=sn", "DEFAULT.zmax=3", "planck.x=1"),
    ]
    with pytest.raises(SystemExit, match="Unknown option folder"):
        pipeline(U, *options)
    names = "omega_b omega_c omega_dm omega_nu omch2 ommh2 n_s a_s sigma_8 omegam"
    values = [f"cosmological_parameters.{name}=0.1" for name in names.split()]
    values += [
        "bias.tcal=1",
        "bias.ecal=1",
        "bias.b_1=1",
        "bias.b_2=0 1 2",
        "supernova_params.alpha=0.1",
        "supernova_gp.z_w=0.5",
    ]
    values += ["supernova_templates.offset_150=0", "supernova_templates.dipole_x=0", "distances.rs_zdrag=147"]
    priors = "[shear]\nm1 = gaussian 0 1\n[supernova_gp]\nsigma = oneoverx 1e-5 1"
    options.append("supernovae.templates=%(folder)s")
    build(tmp_path, U, *options, "supernovae.folder=none", priors=priors, values=values)
    printed = capsys.readouterr().out
    assert "not read at the starting point: bias--b_2\n" in printed
    assert "not varied: shear--m1, supernova_gp--sigma\n" in printed


def test_a_slip_in_another_packages_parameter(tmp_path):
    options = with_other(tmp_path, 'block.get_double("ia", "alpha", 0.0)')
    with pytest.raises(SystemExit, match="Did you mean alpha"):
        pipeline(U, *options, values=["ia.alpah=1.0"])
    with pytest.raises(SystemExit, match=r"priors file\. Did you mean alpha"):
        build(tmp_path, U, *options, values=["ia.alpha=0 1"], priors="[ia]\nalpah = gaussian 0 1")


@given(st.from_regex(r"[a-z]{4,9}", fullmatch=True), st.data())
def test_one_slip_is_near_and_another_number_is_not(word, data):
    i = data.draw(st.integers(0, len(word) - 2))
    start, a, b, end = word[:i], word[i], word[i + 1], word[i + 2 :]
    for slip in (start + b + end, start + b + a + end, start + "z" + b + end, start + "z" + word[i:]):
        assert is_near(f"my_{slip}", f"my_{word}") == (slip != word)
    assert not is_near(f"{word}_1", f"{word}_2") and not is_near(f"{word}2", word)
    assert not is_near(f"{word}_b", f"{word}_m")


@pytest.mark.parametrize("how", [{}, MPI], ids=["serial", "mpi"])
def test_the_command_refuses_before_it_touches_the_output(how, tmp_path):
    last = write(tmp_path / "chain.txt", "precious")
    result = cosmosis(U, tmp_path, *with_other(tmp_path, LIKE.format("pantheon")), **how)
    assert result.returncode and "Traceback" not in result.stderr
    assert re.search(r"\[supernovae\] and \[other\].*pantheon.*allow_overlap", result.stderr)
    assert last.read_text() == "precious"


def test_a_key_that_lands_after_an_include(tmp_path):
    path = write(tmp_path / "mine.ini", "%include pipelines/union3_baseline.ini\nrun_name = mine\n")
    result = cosmosis(path, tmp_path)
    assert result.returncode and "run_name" in result.stderr and not (tmp_path / "chain.txt").exists()


def test_an_option_for_a_module_that_is_not_in_the_pipeline(tmp_path):
    with pytest.raises(SystemExit, match=r"Did you mean evolution\.z_max"):
        cosmosis_here("pplus_evolution", tmp_path, "evolution.dataset=union3", "supernovae.z_max=0.5")
    printed = cosmosis_here(U, tmp_path, "runtime.sampler=test", "pipeline.modules=distances")
    assert "Unused: the options in [supernovae]" in printed


def test_moresco_needs_its_flag(tmp_path):
    table = write(tmp_path / "cc.dat", "z H sigma\n0.1 70 5\n0.5 90 8\n1.0 120 9\n")
    options = (f"chronometer_likelihood.data_file={table}", "chronometer_likelihood.covariance=moresco")
    with pytest.raises(SystemExit, match="moresco"):
        cosmosis_here("chronometers_lcdm", tmp_path, *options)


@pytest.mark.parametrize(
    ("options", "likelihood", "refused"),
    [
        (["pipeline.priors=priors/gaussian_m.ini"], None, "prior on m.*calibration = cepheids"),
        (
            ["supernovae.marginalise_m=T", "supernovae.m_prior=gaussian -19.25 0.03"],
            None,
            "m_prior.*cepheids",
        ),
        ([], "riess21", "riess21"),
        ([], "desy5sn", "desy5sn"),
        (["pipeline.priors=priors/gaussian_m.ini", "supernovae.calibration=none"], "riess21", None),
        (["pipeline.priors=priors/gaussian_m.ini", "supernovae.allow_overlap=T"], "pantheon", None),
        (["pipeline.likelihoods=supernovae"], "pantheon", None),
        (["pipeline.likelihoods=pantheon", "pipeline.priors=priors/gaussian_m.ini"], "pantheon", None),
    ],
)
def test_data_that_count_twice(options, likelihood, refused, tmp_path, capsys):
    options = [*NEARBY, *options, *(with_other(tmp_path, LIKE.format(likelihood)) if likelihood else ())]
    if refused:
        with pytest.raises(SystemExit, match=f"{refused}.*allow_overlap"):
            pipeline("pplus_baseline", *options)
    else:
        pipeline("pplus_baseline", *options)
        assert ("Unused: [" in capsys.readouterr().out) == ("likelihoods" in options[2])


@pytest.mark.parametrize("option", ["pipeline.likelihoods=b", "b.allow_overlap=T"])
def test_two_samples_on_purpose(option):
    second = ("b.file=modules/supernovae/sniagp_supernovae.py", "b.dataset=union3", "b.kernel=none")
    options = (*second, "b.like_name=b", "pipeline.modules=distances supernovae b")
    with pytest.raises(SystemExit, match=r"\[b\] and \[supernovae\]"):
        pipeline(U, *options, "pipeline.likelihoods=b supernovae")
    ratio = pipeline(U, *options, option).likelihood([0.3])[0] / pipeline(U).likelihood([0.3])[0]
    assert ratio == pytest.approx(2 if "allow" in option else 1)


def test_the_checks_wait_for_a_module_that_fails_at_the_start(tmp_path):
    body = 'if block["cosmological_parameters", "omega_m"] == 0.33: return 1\n' + LIKE.format("pantheon")
    built = pipeline(U, *with_other(tmp_path, body))
    with pytest.raises(SystemExit, match="allow_overlap"):
        built.posterior([0.3])


def test_the_test_sampler_runs_other_modules_once(tmp_path):
    printed = cosmosis_here(U, tmp_path, "runtime.sampler=test", *with_other(tmp_path, "print('called')"))
    assert printed.count("called\n") == 1


TEMPLATE = ("supernovae.templates=log_z", "supernovae.marginalise_templates=T")
MARGINAL_GP = (*GP, "supernovae.marginalise_gp=T", "supernovae.nu_prior=2.5", "supernovae.d_prior=0.3")
FIXED = ("supernova_gp.nu=2.5", "supernova_gp.d=0.3")
LOG_SIGMA = "[supernova_gp]\nsigma = oneoverx 1e-5 10"
GAUSSIAN_M = "[supernova_params]\nm = gaussian 0.01 0.03"
GAUSSIAN_TEMPLATE = "[supernova_templates]\nlog_z = gaussian 0.02 0.05"


@pytest.mark.parametrize(
    ("options", "values", "priors", "remedy"),
    [
        ((), [], GAUSSIAN_M, ["m_prior = gaussian 0.01 0.03"]),
        ((), ["supernova_params.m=-1 0 1"], GAUSSIAN_M, ["m_prior = gaussian 0.01 0.03"]),
        (MARGINAL_GP, FIXED, LOG_SIGMA, ["sigma_prior = oneoverx 1e-05 0.08"]),
        (
            (*MARGINAL_GP, "pipeline.values=values/uncalibrated.ini"),
            [],
            LOG_SIGMA,
            ["sigma_prior = oneoverx 1e-05 0.08"],
        ),
        (MARGINAL_GP, [*FIXED, "supernova_gp.sigma=0 0.2"], None, ["sigma_prior = uniform 0 0.2"]),
        (MARGINAL_GP, [*FIXED, "supernova_gp.nu=1.5"], None, ["nu_prior = 1.5"]),
        (TEMPLATE, [], GAUSSIAN_TEMPLATE, ["template_widths = log_z:0.05", "template_means = log_z:0.02"]),
        (TEMPLATE, ["supernova_templates.log_z=0.0"], None, ["template_widths = log_z:0"]),
    ],
)
def test_a_prior_for_a_marginalised_parameter_and_its_remedy(options, values, priors, remedy, tmp_path):
    with pytest.raises(SystemExit, match="write " + " and ".join(remedy)):
        build(tmp_path, U, *options, priors=priors, values=values)
    written = [f"supernovae.{line.replace(' = ', '=')}" for line in remedy]
    build(tmp_path, U, *options, *written, priors=priors, values=values)


def test_a_flat_range_is_harmless_for_m_alone():
    pipeline(U, values=["supernova_params.m=-1 0 1"])
    with pytest.raises(SystemExit, match="template_widths = log_z:MAG"):
        pipeline(U, *TEMPLATE, values=["supernova_templates.log_z=-0.1 0 0.1"])


def test_unused_parameters_do_not_upset_fast_slow(tmp_path):
    options = (*GP[1:], "pipeline.fast_slow=T", "pipeline.first_fast_module=supernovae")
    result = cosmosis(U, tmp_path, *options, *QUICK, *EMCEE)
    assert result.returncode == 0, result.stderr
    assert "Varied but unused: supernova_gp--sigma, supernova_gp--d, supernova_gp--nu" in result.stdout
