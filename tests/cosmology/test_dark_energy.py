"""A user's model of dark energy: its distances, its file, and the mistakes that it may hold."""

import os
import pickle
import re
import sys

import numpy as np
import pytest
from helpers import ROOT, write

import sniagp
from sniagp import DarkEnergy, InputError, load_dark_energy
from sniagp.cosmology.batch import distances_at
from sniagp.cosmology.friedmann import C

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

POINT = {"hubble": 68, "omega_m": 0.305, "ombh2": 0.0224}
CHECKS = [  # 100 theta_star, and D_M in Mpc at z = 2.33
    ("thawing", {"w0": -0.9}, 1.047051, 5686.5),
    ("binned", {"w1": -0.9, "w2": -1.0, "w3": -1.4}, 1.039540, 5756.3),
    ("sign_switch", {"z_switch": 2.0}, 1.032652, 5795.2),
]
W0WA = """
priors = {"w0": (-3, 1), "wa": (-3, 2)}
null = {"w0": -1, "wa": 0}
def w(z, w0, wa):
    return w0 + wa * z / (1 + z)
"""


@pytest.mark.parametrize(("name", "own", "thetastar", "d_m"), CHECKS)
def test_the_shipped_models(name, own, thetastar, d_m):
    distances = sniagp.flrw(**POINT, zmax=2.33, dark_energy=name, **own)
    assert distances.thetastar == pytest.approx(thetastar, abs=1e-6)
    assert distances.d_m[-1] == pytest.approx(d_m, abs=0.06)


@pytest.mark.parametrize("omega_k", [0, -0.01])
@pytest.mark.parametrize(("name", "own"), [check[:2] for check in CHECKS[:2]])
def test_against_camb(name, own, omega_k):
    camb, model = pytest.importorskip("camb"), load_dark_energy(name)
    parameters = camb.set_params(H0=68, ombh2=0.0224, omk=omega_k, mnu=0.1, dark_energy_model="ppf")
    parameters.omch2 = 0.305 * 0.68**2 - 0.0224 - parameters.omnuh2
    a = np.exp(np.concatenate([np.linspace(-18, -1, 500)[:-1], np.linspace(-1, 0, 100_000)]))
    parameters.DarkEnergy.set_w_a_table(a, model.equations_of_state(1 / a - 1, own)[0])
    theirs, ours = (
        camb.get_background(parameters),
        sniagp.flrw(**POINT, omega_k=omega_k, mnu=0.1, dark_energy=model, **own),
    )
    assert ours.thetastar == pytest.approx(theirs.get_derived_params()["thetastar"], rel=2e-5)
    assert ours.rs_zdrag == pytest.approx(theirs.get_derived_params()["rdrag"], rel=5e-5)
    np.testing.assert_allclose(ours.d_a[1:], theirs.angular_diameter_distance(ours.z[1:]), rtol=1e-5)
    np.testing.assert_allclose(ours.h, theirs.h_of_z(ours.z), rtol=1e-5)


@pytest.mark.parametrize("early", [{}, {"ombh2": 0.0224}])
def test_w0wa_as_a_file_or_as_a_density_is_the_built_in_one(early, tmp_path):
    def density(z, w0, wa):
        return 7 * (1 + z) ** (3 * (1 + w0 + wa)) * np.exp(-3 * wa * z / (1 + z))

    built_in = sniagp.flrw(68, 0.3, 0.02, -0.8, -0.7, **early)
    as_file = load_dark_energy(write(tmp_path / "cpl.py", W0WA))
    for model in as_file, DarkEnergy(density=density, priors=as_file.priors, null=as_file.null):
        ours = sniagp.flrw(68, 0.3, 0.02, **early, dark_energy=model, w0=-0.8, wa=-0.7)
        np.testing.assert_allclose(ours[:4], built_in[:4], rtol=1e-7)
        for found, expected in zip(ours[4:], built_in[4:], strict=True):
            assert found == (None if expected is None else pytest.approx(expected, rel=3e-7))
        z, values = np.array([2.0, 0.0, 0.5]), {"w0": [-0.8, -1.2], "wa": -0.7}
        columns = np.array([[-0.8], [-1.2]])
        np.testing.assert_allclose(model.densities(z, values), density(z, columns, -0.7) / 7, rtol=1e-7)
        np.testing.assert_allclose(
            model.equations_of_state(z, values), columns - 0.7 * z / (1 + z), atol=1e-5
        )


def test_a_density_has_no_w_at_a_step():
    model = load_dark_energy("sign_switch")
    np.testing.assert_array_equal(model.equations_of_state([1, 2, 3], {"z_switch": 2}), [[-1, np.nan, -1]])


def test_the_early_share():
    model = DarkEnergy(density=lambda z, f: 1 + f * ((1 + z) ** 3 - 1), priors={"f": (-0.1, 0.1)})
    f = np.array([0.01, -0.01, 0])
    rates = [distances_at([1000.0], POINT | {"f": x}, model).h[0, 0] for x in f]
    expected = abs(0.695 * 68**2 * (1 + f * 1001**3)) / (C * np.array(rates)) ** 2
    np.testing.assert_allclose(model.early_share(POINT | {"f": f}), expected, rtol=1e-3)


def test_what_a_model_declares():
    model = DarkEnergy(
        w=lambda z, A, Omega_m, b, c, power=2: -1 + A * Omega_m * b * c / (1 + z) ** power,
        priors={"A": (-1, 3), "b": (0, 4), "c": (0, 0.5, 4)},
        null={"A": 0},
        labels={"A": r"$\alpha$"},
    )
    assert model.priors == {"a": (-1, 3), "b": (0, 4), "c": (0, 4)}
    assert (model.start, model.null, model.labels) == ({"a": 0, "b": 2, "c": 0.5}, {"a": 0}, {"a": r"\alpha"})
    assert model.equations_of_state([1], {"A": 2, "b": 1, "c": 1, "omega_m": 0.3})[0, 0] == pytest.approx(
        -0.85
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "needs a value for w0"),
        ({"w0": -1, "w1": 0}, "Unknown parameter w1"),
        ({"w0": -1, "w": -0.9}, "w would be ignored"),
        ({"w0": np.nan}, "must be finite"),
        ({"w0": -1, "dark_energy": None}, "Unknown parameter w0"),
        ({"w0": -1, "dark_energy": "thaw"}, "no dark-energy model thaw.*binned, sign_switch, thawing"),
    ],
)
def test_mistakes_in_flrw(keywords, message):
    with pytest.raises(InputError, match=message):
        sniagp.flrw(70, 0.3, **{"dark_energy": "thawing"} | keywords)


HEAD = 'import math\nimport numpy as np\npriors = {"x": (-1, 1)}\n'  # so a model's own text starts at line 4
MISTAKES = [
    ("def w(z, x)\n    return x", r"line 4: SyntaxError"),
    ("import no_such_thing", r"line 4: ModuleNotFoundError"),
    ("def w(z, x):\n    return x * y", r"line 5: NameError.*Correct that line"),
    ("def w(z, x):\n    return math.sqrt(x + 0.5) + 0 * z", r"line 5: ValueError.*x = -0.*return np.nan"),
    ("def w(z, x):\n    return x * math.exp(-z)", r"line 5: .*array of redshifts.*np.exp"),
    (
        "def w(z, x):\n    if z < 1:\n        return x\n    return -1",
        r"line 5: .*array of redshifts.*np.where",
    ),
    ("def w(z, x):\n    x * z", r"line 4: w must return one number for each redshift, but returned None"),
    ("def w(z, x):\n    return x * np.sin(z) / z", r"line 4: w is nan at z = 0 at the model's start"),
    ("null = {'x': 1}\ndef w(z, x):\n    return (1 - x) / (x - 1)", r"line 5: w is nan.*null, with x = 1"),
    ("def density(z, x):\n    return x + z", r"line 4: density is 0 today"),
    ("def w(z, x, y):\n    return x + y", r'line 4: the parameter y of w has no prior. Add "y"'),
    ("def w(z):\n    return -1", r"line 3: x has a prior, but w does not take it"),
    ("def w(a, x):\n    return x * a", r"line 4: w is given the redshift, and not the scale factor"),
    ("def w(x, z):\n    return x * z", r"line 4: the first argument of w must be the redshift"),
    ("def W(z, x):\n    return x", r"define either w\(z, ...\) or density"),
    ("w = density = lambda z, x: x", r"line 4: define either.*not both"),
    ("w = -0.9", r"line 4: w must be a function"),
    ("null = {'x': -0.9}\nw = lambda z, x: x", r"line 4: null is not Lambda-CDM.*leave null out"),
    ("null = {'x': 0}\npriors['y'] = 0, 1\nw = lambda z, x, y: x + y - 1", r"line 4: null is not Lambda-CDM"),
    ("null = {'y': -1}\nw = lambda z, x: x", r"line 4: null names y, which is not in priors"),
    ("Null = {'x': -1}\nw = lambda z, x: x", r"line 4: nothing reads Null. Call it null"),
    ("prior = priors; del priors\nw = lambda z, x=-1: x", r"line 4: nothing reads prior. Call it priors"),
    ("w = lambda z, x, H0: x", r"line 4: the parameter H0 of w is called hubble here"),
    ("w = lambda z, x, ombh2: x", r"line 4: w cannot take ombh2"),
    ("priors = {'Om0': (0, 1)}\nw = lambda z, Om0: -Om0", r"line 4: Om0 would be fitted apart from omega_m"),
    ("w = lambda z, x: (x, z)", r"line 4: w must return one number for each redshift"),
    ("w = lambda z, x: x\nbreaks = lambda x: [[1, 2], 3]", r"line 5: breaks must return a list"),
    ("import sys\nw = lambda z, x: sys.exit(1)", r"line 5: SystemExit"),
    ("priors = {'x': (0, -2)}\nw = lambda z, x: x", r"line 4: the prior of x must be \(low, high\)"),
    ("priors = {'x': (0, 1), 'X': (0, 1)}\nw = lambda z, x, X: x", r"line 4: priors has x twice"),
    ("priors = {'omega_m': (0, 1)}\nw = lambda z, omega_m: -1", r"line 4: omega_m cannot name"),
    ("breaks = 'low'\nw = lambda z, x: x", r"line 4: breaks must be a list of redshifts"),
    ("w = lambda z, x: np.where(z < 0.5, x, -1)", r"line 4: w has a step at z = 0.5,.*breaks = \[0.5\]"),
    ("breaks = [0.5]\nw = lambda z, x: np.where(z < 1 + x / 2, -0.9, -1)", r"step at z = 1,.*breaks"),
    ("null = {'x': 0}\ndensity = lambda z, x: 1 + x * (z > 2)", r"density has a step at z = 2,.*breaks"),
    ("w = lambda z, x: -1 + x * np.minimum(z, 0.7)", r"line 4: w has a kink at z = 0.7,.*breaks"),
    ("w = lambda z, x: -0.9 + x * z.mean()", r"line 4: w at one redshift depends on which others"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_gives_its_line_and_the_remedy(text, message, tmp_path):
    with pytest.raises(InputError, match=message) as caught:
        load_dark_energy(write(tmp_path / "mine.py", HEAD + text))
    assert "mine.py" in str(caught.value)


def test_a_model_that_swamps_the_early_universe_has_a_positive_horizon():
    model = DarkEnergy(w=lambda z, w1: -0.9 + w1 * z, priors={"w1": (-1, 1)})
    slopes = np.linspace(0.05, 1, 20)
    assert (distances_at([1.0], POINT | {"w1": slopes}, model).rs_zdrag > 0).all()
    for slope in slopes:
        distances = sniagp.flrw(**POINT, dark_energy=model, w1=slope)
        assert 0 < distances.thetastar < 1e-3 and 0 < distances.rs_zdrag < 1e-3


def test_w0wa_that_outgrows_matter_agrees_between_one_point_and_a_batch():
    rng = np.random.default_rng(0)
    w, total = rng.uniform(-1.2, 0, 100), rng.uniform(-1, 0.4, 100)
    batch = distances_at([1.0], POINT | {"w": w, "wa": total - w}).thetastar
    alone = [sniagp.flrw(**POINT, w=a, wa=b - a).thetastar for a, b in zip(w, total)]
    assert (abs(alone / batch - 1) < np.where(total < 0, 3e-6, 2e-3)).all()


def test_a_fine_table_needs_no_breaks():
    table = np.linspace(0, 10, 2000)
    model = DarkEnergy(w=lambda z: -1 + 0.1 * np.interp(z, table, (1 + table) ** -1.45))
    assert sniagp.flrw(**POINT, dark_energy=model).thetastar == pytest.approx(CHECKS[0][2], rel=2e-5)


@pytest.mark.parametrize(
    ("helper", "text"),
    [
        ("helper.py", "from helper import W\ndef w(z): return W"),
        ("helper.py", "def w(z):\n    import helper\n    return helper.W"),
        ("helper/inner.py", "import helper\ndef w(z): return helper.W"),
    ],
)
def test_an_edit_is_never_served_from_an_older_copy(helper, text, tmp_path, monkeypatch):
    if "/" in helper:
        (tmp_path / "helper").mkdir()
        write(tmp_path / "helper/__init__.py", "from .inner import W")
    path, helper = write(tmp_path / "mine.py", text), write(tmp_path / helper, "W = -0.9")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    theirs = __import__("helper")  # as a notebook might have, which also leaves a compiled copy
    try:
        first, times = load_dark_energy(path), (helper.stat().st_atime_ns, helper.stat().st_mtime_ns)
        os.utime(write(helper, "W = -0.8"), ns=times)
        second = load_dark_energy(path)
        assert sys.modules["helper"] is theirs
    finally:
        for name in ("helper", "helper.inner"):
            sys.modules.pop(name, None)
    assert [model.equations_of_state([0], {})[0, 0] for model in (first, second)] == [-0.9, -0.8]
    assert first.digest != second.digest == load_dark_energy(path).digest
    assert "helper" not in sys.modules


def test_a_file_as_an_editor_on_windows_saves_it(tmp_path):
    clean = load_dark_energy(write(tmp_path / "clean.py", W0WA))
    saved = load_dark_energy(write(tmp_path / "my model.py", W0WA.replace("\n", "\r\n").encode("utf-8-sig")))
    assert (saved.name, saved.digest) == ("my model", clean.digest)
    assert pickle.loads(pickle.dumps(saved)).digest == clean.digest


def test_an_objects_digest_follows_what_its_function_reads():
    settings = {"w": -0.9}
    model = DarkEnergy(w=lambda z: settings["w"])
    before = model.digest
    assert DarkEnergy(w=lambda z: settings["w"]).digest == before
    settings["w"] = -0.8
    assert model.digest != before


def test_the_manuals_models(tmp_path):
    page = (ROOT / "docs/dark-energy.md").read_text()
    files = re.findall(r"^`(\S+)`:\n\n```python\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    mine, pede, holographic, transition = (
        load_dark_energy(write(tmp_path / name, text)) for name, text in files
    )
    namespace = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], namespace)
    assert namespace["distances"].thetastar == sniagp.flrw(**POINT, dark_energy=mine, w0=-0.9).thetastar
    assert pede.equations_of_state([0], {})[0, 0] == pytest.approx(-1 - 1 / (3 * np.log(10)), abs=1e-5)
    assert transition.densities([2], {"w0": -0.9, "z_t": 0.5})[0, 0] == pytest.approx(1.5**0.3)
    # The holographic model's w follows from the share of the density that the distances give it.
    point = {"hubble": 68, "omega_m": 0.3, "c": 0.8}
    shares = 0.7 * holographic.densities([1], point) * (68 / C / distances_at([1], point, holographic).h) ** 2
    np.testing.assert_allclose(
        holographic.equations_of_state([1], point), -1 / 3 - 2 * shares**0.5 / 2.4, 1e-6
    )
