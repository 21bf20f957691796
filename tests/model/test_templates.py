"""The shapes of the templates, built in and the user's own."""

import numpy as np
import pytest
from helpers import FIDUCIAL, pantheon_plus, write

import sniagp
from sniagp import InputError, SupernovaLikelihood


def shapes(sample, **model):
    """What one magnitude of each amplitude adds to the prediction."""
    likelihood = SupernovaLikelihood(sample, kernel="none", **model)
    zero = dict.fromkeys(likelihood.parameters, 0.0) | {"m": -19.0}
    return {
        name: likelihood.predict(FIDUCIAL.z, FIDUCIAL.d_a, zero | {name: 1.0})
        - likelihood.predict(FIDUCIAL.z, FIDUCIAL.d_a, zero)
        for name in likelihood.parameters[1:]
    }


@pytest.mark.parametrize("affect_calibrators", [True, False])
def test_built_in_shapes_and_columns(affect_calibrators):
    sample = pantheon_plus(4)
    z, surveys, touched = sample.z, sample.lookup(["IDSURVEY"], ""), sample.flow | affect_calibrators
    expected = {
        "age_drift": (1 - np.exp(-2.2 * z)) * touched,
        "redshift_offset": 0.01 / z * sample.flow,
        "calibrator_offset": ~sample.flow,
        **{f"offset_{int(number)}": (surveys == number) * touched for number in np.unique(surveys)},
        "x1": sample.lookup(["x1"], "") * touched,
    }
    templates = "age_drift, redshift_offset, calibrator_offset, survey_offsets, X1"
    found = shapes(sample, templates=templates, affect_calibrators=affect_calibrators)
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-12)


def test_a_shape_from_an_array_or_a_file(tmp_path):
    sample = pantheon_plus(4)
    by_z = write(tmp_path / "z.csv", "z,Tilt,spare\n3,6,1\n0,0,1\n1,2,1\n")
    np.testing.assert_allclose(shapes(sample, templates="tilt", template_file=by_z)["tilt"], 2 * sample.z)
    lines = [f"{name.upper()} {len(name)}" for name in sorted({*sample.names, "another"})]
    by_name = write(tmp_path / "names.txt", "\n".join(["CID letters", *lines]))
    found = shapes(sample, templates=["letters", {"Mine": sample.z**2}], template_file=by_name)
    np.testing.assert_allclose(found["letters"], [len(name) for name in sample.names])
    np.testing.assert_allclose(found["mine"], sample.z**2, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "templates", "message"),
    [
        ("z mine\n0.01 0\n3 1\n", "mine", "covers z = 0.01 to 3, but the sample runs from 0.001"),
        ("z mine\n0 0\n1 1\n1 2\n3 1\n", "mine", "line 4.*differs from another row"),
        ("z mine\n0 0\n1 nan\n3 1\n", "mine", "line 3"),
        ("CID mine\n2011fe 1\n", "mine", r"lacks \d+ of the sample's rows, such as"),
        ("CID mine\n2011fe 1\n2011FE 2\n", "mine", "differs from another row of the same name"),
        ("z mine\n0 0\n3 1\n", "log_z", r"no effect. Name its columns \(mine\)"),
        ("z mine\n0 0\n3 1\n", "mine mime", "Did you mean mine"),
        ("z log_z\n0 0\n3 1\n", "log_z", "built-in template"),
        ("z m\n0 0\n3 1\n", "m", "two parameters called m"),
    ],
)
def test_template_files_that_are_refused(text, templates, message, tmp_path):
    with pytest.raises(InputError, match=message):
        shapes(pantheon_plus(4), templates=templates, template_file=write(tmp_path / "shapes.txt", text))


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ("calibrator_offset", "needs calibrators"),
        ("survey_offsets", "IDSURVEY"),
        ({"mine": np.ones(3)}, "each of the 22 rows"),
        ({"mine": np.full(22, np.nan)}, "finite"),
    ],
)
def test_shapes_that_a_sample_cannot_have(templates, message):
    with pytest.raises(InputError, match=message):
        SupernovaLikelihood(sniagp.load_sample("union3"), templates=templates)
