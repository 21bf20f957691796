"""Distances for many points at once, against the one-point path and against SciPy's integrator."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import sniagp
from sniagp import DarkEnergy, InputError
from sniagp.cosmology.batch import distances_at
from sniagp.cosmology.friedmann import C, components
from sniagp.cosmology.radiation import BARYON_LOADING, density

pytestmark = pytest.mark.filterwarnings("error")

Z = np.array([0.01, 0.1, 0.2999, 0.3001, 0.51, 0.934, 1.484, 2.33])
NEAR = {"hubble": (60, 75), "omega_m": (0.25, 0.4)}
WIDE = {"hubble": (20, 100), "omega_m": (0.01, 0.99), "ombh2": (0.017, 0.027)}
EARLY = ("rs_zdrag", "zdrag", "zstar", "thetastar", "cmbshift", "ombh2", "omch2", "ommh2")
MODELS = {
    "binned": lambda: sniagp.load_dark_energy("binned"),
    "sign_switch": lambda: sniagp.load_dark_energy("sign_switch"),
    "moving step": lambda: DarkEnergy(
        w=lambda z, w0, z_t: np.piecewise(z, [z < z_t], [w0, -1]),
        priors={"w0": (-2, 0), "z_t": (0.01, 2)},
        breaks=lambda z_t: z_t,
    ),
    "narrow tanh": lambda: DarkEnergy(
        density=lambda z, z_t: 2 - np.tanh((z - z_t) / 0.002), priors={"z_t": (0.1, 2)}
    ),
    "narrow bump": lambda: DarkEnergy(
        density=lambda z, z_t: 1 + np.exp(-(((z - z_t) / 0.01) ** 2)), priors={"z_t": (0.1, 2)}
    ),
    "fast oscillation": lambda: DarkEnergy(
        w=lambda z, k: -1 + 0.5 * np.sin(k * np.log1p(z)), priors={"k": (20, 60)}
    ),
    "early step": lambda: DarkEnergy(
        density=lambda z, z_c: 1 + 0.05 * (1 + z) ** 3 * (z > z_c),
        priors={"z_c": (800, 3000)},
        breaks=lambda z_c: [z_c],
    ),
}


def draws(ranges, n, seed=0):
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(*limits, n) for name, limits in ranges.items()}


def row(values, index):
    return {name: x[index] for name, x in values.items()}


@pytest.mark.parametrize("extra", [{}, {"ombh2": (0.02, 0.024)}, {"ombh2": (0.02, 0.024), "mnu": (0, 1)}])
@pytest.mark.parametrize("curved", [False, True])
def test_w0wa_agrees_with_flrw(extra, curved):
    ranges = NEAR | {"w": (-2, -0.5), "wa": (-3, 0.3)} | extra | ({"omega_k": (-0.1, 0.1)} if curved else {})
    values = draws(ranges, 150)
    many = distances_at(sniagp.flrw(70, 0.3).z[1:], values)
    assert not many.unphysical.any()
    for index in range(0, 150, 7):
        one = sniagp.flrw(**row(values, index))
        for name in ("d_c", "d_m", "h"):
            np.testing.assert_allclose(getattr(many, name)[index], getattr(one, name)[1:], rtol=1e-6)
        for name in EARLY if extra else ():
            assert getattr(many, name)[index] == pytest.approx(getattr(one, name), rel=1e-6), name


def by_steps(model, point, z):
    """D_C, H / c and the distance that sound covers, at `z`, by a solver that stops at each break."""
    today = 1e4 * density(np.zeros(1), 0.06)[0]
    matter, _, rest = components(point["hubble"], point["omega_m"], 0, 0.06, today)
    own = {name: point[name] for name in model.priors}

    def function(x):
        return float(model.function.function(np.array([math.expm1(x)]), **own)[0])

    def rate(x, log_density):
        dark = function(x) / function(0) if model.is_density else math.exp(log_density)
        return math.sqrt(matter * math.exp(3 * x) + 1e4 * density(np.expm1([x]), 0.06)[0] + rest * dark)

    def slopes(x, y):
        light = C * math.exp(x) / rate(x, y[0])
        loading = BARYON_LOADING * point["ombh2"] * math.exp(-x)
        return [0 if model.is_density else 3 + 3 * function(x), light, light / math.sqrt(3 + 3 * loading)]

    state, start, found = np.zeros(3), 0.0, {}
    for end in np.log1p(np.union1d(z, model.break_redshifts(point, 1))):
        step = 0.005 if start < 1.2 else 0.5
        state = solve_ivp(slopes, (start, end), state, rtol=1e-9, atol=1e-9, max_step=step).y[:, -1]
        start, found[end] = end, (state[1], rate(end, state[0]) / C, state[2])
    return np.transpose([found[x] for x in np.log1p(z)])


@pytest.mark.parametrize("name", MODELS)
def test_rough_models_are_integrated_exactly(name):
    model = MODELS[name]()
    values = draws(NEAR | {"ombh2": (0.02, 0.024)} | model.priors, 6)
    many = distances_at(Z, values, model)
    for index in (0, 5):
        point = row(values, index)
        d_c, h, sound = by_steps(model, point, np.append(Z, [many.zdrag[index], many.zstar[index], 1e11]))
        np.testing.assert_allclose(many.d_c[index], d_c[:-3], rtol=1e-6)
        np.testing.assert_allclose(many.h[index], h[:-3], rtol=2e-6)
        assert many.rs_zdrag[index] == pytest.approx(sound[-1] - sound[-3], rel=2e-6)
        assert many.thetastar[index] == pytest.approx(100 * (sound[-1] - sound[-2]) / d_c[-2], rel=2e-6)
        one = sniagp.flrw(**point, dark_energy=model)
        assert one.thetastar == pytest.approx(many.thetastar[index], rel=1e-7)
        np.testing.assert_allclose(one.d_c[1:], distances_at(one.z[1:], point, model).d_c[0], rtol=1e-6)


@pytest.mark.parametrize("name", [None, "binned", "sign_switch"])
def test_a_wide_prior_gives_finite_numbers_and_marks_what_is_unphysical(name):
    model = name and sniagp.load_dark_energy(name)
    own = model.priors if model else {"w": (-3, 1), "wa": (-3, 2)}
    values = draws(WIDE | {"omega_k": (-1, 1)} | own, 500)
    many = distances_at(Z, values, model)
    assert all(np.isfinite(field).all() for field in many[:-1])
    assert 5 < np.count_nonzero(many.unphysical) < 400
    for index in range(40):
        one = sniagp.flrw(**row(values, index), dark_energy=model)
        assert (one.unphysical is not None) == (many.unphysical[index] > 0)


def test_without_radiation_only_the_given_redshifts_need_be_physical():
    point = {"hubble": 70, "omega_m": 0.05, "omega_k": -0.5}  # H^2 is negative from z = 0.8
    assert distances_at([0.5], point).unphysical[0] == 0 < distances_at([2.0], point).unphysical[0]


def test_nan_marks_only_its_own_points():
    model = DarkEnergy(w=lambda z, x: -1 + 0.1 * np.sqrt(x) + 0 * z, priors={"x": (-1, 3)})
    many = distances_at(Z, {"hubble": 70, "omega_m": 0.3, "ombh2": 0.022, "x": [1, -0.5, 0]}, model)
    np.testing.assert_array_equal(many.unphysical, [0, np.nan, 0])
    assert np.isfinite(many.d_m).all()
    assert many.thetastar[0] == pytest.approx(sniagp.flrw(70, 0.3, w=-0.9, ombh2=0.022).thetastar, rel=1e-6)


@pytest.mark.parametrize(
    ("function", "broadcasts"),
    [
        (lambda z, x: -1 + x / (1 + z), True),
        (lambda z, x: x - 1, True),
        (lambda z, x: -1 + math.sin(x) / (1 + z), False),
        (lambda z, x: -1 + (x if x > 0 else x * x) / (1 + z), False),
        (lambda z, x: -1 + np.sum(x) / (1 + z), False),  # columns raise no error here, and give other numbers
        (lambda z, x: -1 + (0.4 if np.any(x > 0.499) else x) / (1 + z), False),
        (np.vectorize(lambda z, x: -1 + x * math.exp(-z)), True),
    ],
)
def test_functions_written_for_one_point(function, broadcasts):
    model = DarkEnergy(w=function, priors={"x": (-0.5, 0.5)})
    assert model.function.broadcasts == broadcasts
    values = draws(NEAR | model.priors, 5)
    alone = [distances_at(Z, row(values, index), model).d_c[0] for index in range(5)]
    np.testing.assert_allclose(distances_at(Z, values, model).d_c, alone, rtol=1e-9)


def test_what_cannot_be_integrated_is_refused():
    model = DarkEnergy(density=lambda z, k: 2 + np.sin(k * np.log1p(z)), priors={"k": (0, 1)})
    with pytest.raises(InputError, match=r"varies too quickly.*k = 1e\+06.*breaks"):
        distances_at(Z, {"hubble": 70, "omega_m": 0.3, "k": 1e6}, model)
