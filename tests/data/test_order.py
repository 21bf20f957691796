"""Tables in another order than their matrix, and the test of fit that exposes other wrong files."""

import re

import numpy as np
import pytest
from helpers import pantheon_plus, write

import sniagp
from sniagp import InputError, Sample, load_sample
from sniagp.data.goodness import Goodness
from sniagp.data.releases import RELEASES

PLUS = RELEASES["pantheon_plus"]
HEADER, *ROWS = map(str.split, PLUS.table.read_text().splitlines())
BY_ZCMB = np.argsort([float(row[HEADER.index("zCMB")]) for row in ROWS], kind="stable")
NAMED = "CID IDSURVEY zHD zHEL m_b_corr CEPH_DIST IS_CALIBRATOR"
OWN_MATRIX = {"dataset": "custom", "z_min": 0.01, "covmat_file": PLUS.matrix, "covmat_kind": "total"}


def plus_table(tmp_path, names=NAMED, order=BY_ZCMB, **changes):
    columns = {name: [ROWS[row][HEADER.index(name)] for row in order] for name in names.split()}
    columns |= {name: [str(change(float(x))) for x in columns[name]] for name, change in changes.items()}
    return write(tmp_path / "t", "\n".join([names, *map(" ".join, zip(*columns.values()))]))


def assert_same_matrix(sample, released, order):
    places = np.searchsorted(released.rows, order[sample.rows])
    assert len(sample) == len(released)
    np.testing.assert_array_equal(sample.covariance, released.covariance[np.ix_(places, places)])


@pytest.mark.parametrize(
    ("names", "changes", "options"),
    [
        (NAMED, {}, {}),
        (NAMED, {}, OWN_MATRIX),
        (NAMED, {"m_b_corr": lambda m: m + 0.01, "zHD": lambda z: z if z > 0.01 else -9}, OWN_MATRIX),
        (NAMED.replace("CID IDSURVEY ", ""), {}, OWN_MATRIX),
    ],
)
def test_a_sorted_release_meets_its_matrix(names, changes, options, tmp_path):
    sample = load_sample(data_file=plus_table(tmp_path, names, **changes), calibration="cepheids", **options)
    assert_same_matrix(sample, pantheon_plus(), BY_ZCMB)
    assert "rows matched to their places in Pantheon+" in sample.notes[1]


def test_a_matrix_sorted_with_its_table_or_not_is_told_by_its_diagonal(tmp_path):
    full = load_sample(z_min=0).covariance
    near = 0.9 * full  # stands for another matrix of the release, such as the statistical one
    files = OWN_MATRIX | {"data_file": plus_table(tmp_path), "covmat_file": tmp_path / "m.npy", "z_min": 0}
    for matrix in (near, near[np.ix_(BY_ZCMB, BY_ZCMB)]):
        np.save(tmp_path / "m.npy", matrix)
        np.testing.assert_array_equal(load_sample(**files).covariance, near[np.ix_(BY_ZCMB, BY_ZCMB)])
    np.save(tmp_path / "m.npy", 0.04 * np.eye(len(full)))
    with pytest.raises(InputError, match="nothing shows whether"):
        load_sample(**files)


@pytest.mark.parametrize("dataset", ["pantheon", "des_dovekie", "union3"])
@pytest.mark.parametrize("named", [False, True])
def test_the_other_releases_reversed(dataset, named, tmp_path):
    release = RELEASES[dataset]
    lines = release.table.read_text().strip().splitlines()
    path = write(tmp_path / "t", "\n".join(lines[: -release.rows] + lines[: -release.rows - 1 : -1]))
    matrix = {"covmat_file": release.matrix, "covmat_kind": release.covmat_kind} if named else {}
    sample = load_sample(dataset, data_file=path, **matrix)
    assert_same_matrix(sample, load_sample(dataset), np.arange(release.rows)[::-1])


def test_rows_that_cannot_be_matched_do_not_borrow_the_matrix(tmp_path):
    rounded = {"zHD": lambda z: round(z, 3), "m_b_corr": lambda m: round(m, 2)}
    with pytest.raises(InputError, match=r"cannot be matched.*whose order the matrix follows"):
        load_sample(data_file=plus_table(tmp_path, "zHD m_b_corr", **rounded))
    unsorted = load_sample(
        data_file=plus_table(tmp_path, "zHD m_b_corr", range(len(ROWS)), **rounded), z_min=0
    )
    assert len(unsorted) == len(ROWS)
    with pytest.raises(InputError, match="cannot be told apart"):
        load_sample(data_file=plus_table(tmp_path, "zHD m_b_corr", m_b_corr=lambda m: m + 0.01))


def printed(sample):
    chi2, dof = re.search(r"chi2 = (\S+) for (\d+) degrees", " ".join(sample.notes)).groups()
    return float(chi2), int(dof)


def test_the_goodness_of_fit_is_the_textbook_one():
    sample = pantheon_plus()
    design = np.column_stack([np.vander(np.log1p(sample.z), 6) * sample.flow[:, None], ~sample.flow])
    data = sample.magnitude - np.where(
        sample.flow, 5 * np.log10(sample.z * (1 + sample.z_hel)), sample.cepheid_mu
    )
    weighted = np.linalg.solve(sample.covariance, np.column_stack([data, design]))
    projected = design.T @ weighted[:, 0]
    chi2 = data @ weighted[:, 0] - projected @ np.linalg.solve(design.T @ weighted[:, 1:], projected)
    assert printed(sample) == (pytest.approx(chi2, abs=0.06), 1657 - 7)


@pytest.mark.parametrize(
    ("chi2", "dof", "hopeless"),
    [(1e4, 9, False), (54, 10, False), (55, 10, True), (1999, 1000, False), (2001, 1000, True)],
)
def test_the_limits(chi2, dof, hopeless):
    assert Goodness(chi2, dof).hopeless == hopeless


@pytest.mark.parametrize("n", [60, 320])  # without the cache, and with it
def test_files_that_no_smooth_curve_fits(n, tmp_path):
    rng = np.random.default_rng(0)
    z, errors = np.linspace(0.02, 1, n), np.geomspace(0.03, 0.6, n)
    distances = sniagp.flrw(70.0, 0.3)
    mu = np.interp(z, distances.z, 5 * np.log10(distances.d_m * (1 + distances.z) + 1e-9) + 25)
    mu += rng.normal(0, errors)
    table = {"data_file": tmp_path / "t", "covmat_file": tmp_path / "m.npy", "covmat_kind": "total"}
    np.savetxt(tmp_path / "t", np.transpose([z, mu]), header="z mu")
    np.save(tmp_path / "m.npy", np.diag(errors**2))
    chi2, dof = printed(load_sample("custom", **table))
    assert dof == n - 6 and abs(chi2 - dof) < 3 * np.sqrt(2 * dof)
    for wrong in (np.diag(errors[::-1] ** 2), np.diag(errors**2) / 100):
        np.save(tmp_path / "m.npy", wrong)
        with pytest.raises(InputError, match=r"chi2 = .*standardised.*systematic.*order.*check_fit = F"):
            load_sample("custom", **table)
    assert printed(load_sample("custom", **table, check_fit="F"))[0] == pytest.approx(100 * chi2, rel=2e-3)
    assert len(Sample.from_arrays(z, mu, wrong)) == n


def test_a_total_matrix_given_as_systematic(tmp_path):
    sample = sniagp.simulate(sniagp.survey(400), sniagp.flrw(70.0, 0.3), {})
    errors = np.sqrt(sample.covariance.diagonal())
    np.save(tmp_path / "m.npy", sample.covariance)
    files = {"data_file": tmp_path / "t", "covmat_file": tmp_path / "m.npy", "covmat_kind": "systematic"}

    def load(magnitude, errors, **options):
        np.savetxt(tmp_path / "t", np.transpose([sample.z, magnitude, errors]), header="z m_b_corr error")
        return load_sample("custom", **files, **options)

    with pytest.raises(InputError, match=r"count the errors twice.*covmat_kind = total"):
        load(sample.magnitude, errors)
    # On request; where the sum is right; and for a forecast, which has no scatter.
    assert len(load(sample.magnitude, errors, check_fit=False)) == len(load(sample.magnitude, errors / 10))
    assert len(load(5 * np.log10(sample.z * (1 + sample.z)) + 24, errors)) == 400


def test_a_built_in_sample_is_never_refused_for_its_fit():
    assert Goodness(*printed(load_sample(mag_column="mB"))).hopeless
