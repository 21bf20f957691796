"""A supernova table's columns keep their meaning: their units, their matrix and their use as templates."""

import numpy as np
import pytest
from astropy.table import Table
from helpers import ROOT, write

import sniagp
from sniagp import InputError, load_sample
from sniagp.data.releases import RELEASES
from sniagp.model.model import Model

UNION3 = RELEASES["union3"]
N = 40
RNG = np.random.default_rng(0)
Z = np.linspace(0.02, 0.8, N)
COLUMNS = {
    "name": [f"sn{row}" for row in range(N)],
    "z": Z,
    "mu": (5 * np.log10(4300 * Z * (1 + 0.6 * Z)) + 25).round(4),
    "e_mu": np.full(N, 0.15),
    "HOST_LOGMASS": RNG.uniform(8, 12, N).round(2),
    "sSFR": RNG.uniform(-12, -9.1, N).round(2),
    "SEP": RNG.uniform(0, 9, N).round(2),
    "RA": np.linspace(3, 357, N),
    "DEC": RNG.uniform(-70, 70, N).round(2),
}


def load(tmp_path, form="ascii.ecsv", units=None, **changes):
    Table(COLUMNS | changes, units=units).write(tmp_path / "t", format=form, overwrite=True)
    return load_sample("custom", data_file=tmp_path / "t")


def test_other_data_do_not_borrow_a_releases_matrix():
    table = ROOT / "tests/cases/probes/nodes_new.csv"
    with pytest.raises(InputError, match=r"other magnitudes than Union3.*own covmat_file"):
        load_sample("union3", data_file=table)
    own = load_sample("union3", data_file=table, covmat_file=UNION3.matrix, covmat_kind="total")
    np.testing.assert_array_equal(own.covariance, load_sample("union3").covariance)


def test_a_rounded_or_shifted_copy_of_the_release_still_does(tmp_path):
    union3 = load_sample("union3")

    def copy(magnitude, **options):
        rows = [f"{z} {x:.3f} {x + z / 10:.3f}" for z, x in zip(union3.z, magnitude)]
        return load_sample(
            "union3", data_file=write(tmp_path / "t", "\n".join(["z mb own", *rows])), **options
        )

    for options in ({}, {"mag_column": "own"}):
        np.testing.assert_array_equal(copy(union3.magnitude - 19.3, **options).covariance, union3.covariance)
    with pytest.raises(InputError, match="other magnitudes"):
        copy(union3.magnitude + 0.005 * (union3.z > 1))


@pytest.mark.parametrize("form", ["ascii.ecsv", "ascii.mrt"])
@pytest.mark.parametrize("mass", ["dex", "dex(solMass)"])
def test_a_column_with_no_role_keeps_its_numbers(form, mass, tmp_path):
    mass = "dex(1)" if (form, mass) == ("ascii.mrt", "dex") else mass
    sample = load(tmp_path, form, {"HOST_LOGMASS": mass, "sSFR": "dex(1/yr)", "SEP": "arcsec"})
    for name in ("HOST_LOGMASS", "sSFR", "SEP"):
        np.testing.assert_array_equal(sample.lookup([name], "A test"), COLUMNS[name])


@pytest.mark.parametrize(
    ("unit", "degrees"), [("h", 15), ("hourangle", 15), ("rad", 180 / np.pi), ("deg", 1)]
)
def test_a_position_goes_into_degrees_and_a_placeholder_stays_missing(unit, degrees, tmp_path):
    ra = np.append(COLUMNS["RA"][:-1] / degrees, -999)
    found = load(tmp_path, units={"RA": unit}, RA=ra).lookup(["RA"], "A test")
    np.testing.assert_allclose(found, np.append(COLUMNS["RA"][:-1], np.nan))


def test_the_units_in_viziers_line_are_converted(tmp_path):
    text = "z\tmu\te_mu\tRAJ2000\n\tmag\tmmag\th\n--\t--\t--\t--\n0.1\t38.3\t150\t2\n0.5\t42.3\t100\t12\n"
    sample = load_sample("custom", data_file=write(tmp_path / "t", text))
    np.testing.assert_allclose(sample.covariance.diagonal(), [0.15**2, 0.1**2])
    np.testing.assert_allclose(sample.lookup(["RAJ2000"], "A test"), [30, 180])


def test_positions_in_a_unit_that_is_not_declared_are_refused(tmp_path):
    ra, dec = COLUMNS["RA"], COLUMNS["DEC"]
    for unit, changes in {
        "hours": {"RA": ra / 15},
        "radians": {"RA": np.radians(ra), "DEC": np.radians(dec)},
    }.items():
        with pytest.raises(InputError, match=f"seems to be in {unit}"):
            load(tmp_path, **changes).directions("A test")
    assert load(tmp_path, RA=7 + ra / 100, DEC=dec / 50 - 43).directions("A test").shape == (N, 3)


def test_a_template_that_is_the_same_in_every_row_is_refused(tmp_path):
    sample = load(tmp_path, HOST_LOGMASS=10 ** COLUMNS["HOST_LOGMASS"])
    flat = write(tmp_path / "flat", "z flat\n0 0.3\n1 0.3\n")
    for options in ({"templates": "mass_step"}, {"templates": "flat", "template_file": flat}):
        with pytest.raises(InputError, match=r"template \w+ is 0.[35] in every row"):
            Model(sample, **options)
    with pytest.raises(InputError, match="is 1 in every row"):
        sniagp.SupernovaLikelihood(sample, templates={"ones": np.ones(N)})


def test_a_template_files_names_and_placeholders(tmp_path):
    sample = load(tmp_path)
    path = write(tmp_path / "shape.csv", "Redshift,My Shape\n0,-9\n1,1\n")
    assert [
        x.name for x in Model(sample, kernel="none", templates="my_shape", template_file=path).sampled
    ] == [
        "m",
        "my_shape",
    ]
    write(path, "z,my_shape\n0,0\n0.5,-999\n1,1\n")
    with pytest.raises(InputError, match=r"row 2 .*stands for a missing value"):
        Model(sample, templates="my_shape", template_file=path)


def test_names_and_matrices_that_were_copied_from_a_web_page(tmp_path):
    table = write(tmp_path / "t", "name,z,mu\nSN\N{NO-BREAK SPACE}2011fe,0.1,38.3\nb,0.5,42.3\n")
    matrix = {"covmat_file": write(tmp_path / "m", "```\n0.01 0\n0 0.04\n```\n"), "covmat_kind": "total"}
    assert load_sample("custom", data_file=table, exclude_names="2011fe", **matrix).covariance == [[0.04]]


def test_a_row_that_was_pasted_twice_is_refused(tmp_path):
    path = write(tmp_path / "t", "name z mu error\na 0.1 38.3 0.1\nb 0.5 42.3 0.1\na 0.1 38.3 0.1\n")
    with pytest.raises(InputError, match=r"row 3 .*repeats row 1"):
        load_sample("custom", data_file=path)
    assert len(load_sample("custom", data_file=path, check_fit=False)) == 3
