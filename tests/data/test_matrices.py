import gzip
import io
import lzma

import numpy as np
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from sniagp import InputError, load_sample
from sniagp.data.matrices import read_covariance

TABLE = "z mu error\n0.1 38.3 0.5\n0.5 42.3 2\n"


def square(matrix, delimiter=" "):
    return "".join(delimiter.join(map(repr, row)) + "\n" for row in matrix.tolist())


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


FORMS = {
    "release.cov": lambda m: f"{len(m)}\n" + square(m.reshape(-1, 1)),
    "rows.cov": lambda m: f"{len(m)}\n" + square(m),
    "one_line.cov": lambda m: f"{len(m)} " + square(m.reshape(1, -1)),
    "square.txt": square,
    "windows.csv": lambda m: "\ufeff# covariance\r\n" + square(m, ",").replace("\n", ",\r\n\r\n"),
    "semicolons.csv": lambda m: square(m, ";"),
    "release.cov.gz": lambda m: gzip.compress(FORMS["release.cov"](m).encode()),
    "square.txt.xz": lambda m: lzma.compress(square(m).encode()),
    "no_size.cov": lambda m: square(m.reshape(-1, 1)),
    "two_sizes.cov": lambda m: f"{len(m)} {len(m)}\n" + square(m),
    "title.cov": lambda m: "Covariance of 3 May\n" + square(m),
    "headed_column.cov": lambda m: "cov_mu\n" + square(m.reshape(-1, 1)),
    "array.npy": lambda m: saved(np.save, m),
    "des.npz": lambda m: saved(np.savez, nsn=[len(m)], cov=m[np.triu_indices(len(m))]),
}


def random_matrix(n, seed):
    root = np.random.default_rng(seed).normal(0, 0.1, (n, n + 2))
    return root @ root.T


@pytest.mark.parametrize("name", FORMS)
@given(n=st.integers(1, 6), seed=st.integers(0, 99))
def test_forms(name, n, seed, tmp_path):
    matrix = random_matrix(n, seed)
    np.testing.assert_array_equal(
        read_covariance(write(tmp_path / name, FORMS[name](matrix)), n, "total"), matrix
    )


@pytest.mark.parametrize(("delimiter", "width"), [(";", 3), ("\t", 3), (" ", 3), (" ", 1)])
def test_decimal_commas(delimiter, width, tmp_path):
    matrix = random_matrix(3, 0)
    path = write(tmp_path / "matrix.csv", square(matrix.reshape(-1, width), delimiter).replace(".", ","))
    np.testing.assert_array_equal(read_covariance(path, 3, "total"), matrix)


def test_a_lost_value_is_placed_in_its_row(tmp_path):
    with pytest.raises(InputError, match="its row 2 has 2 values"):
        read_covariance(write(tmp_path / "m.csv", "4,1,0\n1,,0\n0,0,4\n"), 3, "total")


def labelled(matrix, labels, delimiter, top, side):
    rows = [[label] * side + [*map(repr, row)] for label, row in zip(labels, matrix.tolist())]
    return "\n".join(map(delimiter.join, [[""] * side + labels] * top + rows))


@given(
    n=st.integers(2, 5),
    label=st.sampled_from(["{}", "sn{}", "0.{}5", "SN 2011a{}"]),
    delimiter=st.sampled_from(",\t"),
    sides=st.sampled_from([(1, 1), (0, 1), (1, 0)]),
)
def test_labels_from_pandas(n, label, delimiter, sides, tmp_path):
    matrix, labels = random_matrix(n, n), [label.format(i) for i in range(n)]
    path = write(tmp_path / "m.csv", labelled(matrix, labels, delimiter, *sides))
    np.testing.assert_array_equal(read_covariance(path, n, "total", names=labels), matrix)
    for other in (n - 1, n + 1):
        with pytest.raises(InputError, match=r"m.csv"):
            read_covariance(path, other, "total")


@pytest.mark.parametrize("sides", [(1, 1), (0, 1), (1, 0)])
def test_labels_in_another_order_than_the_table(sides, tmp_path):
    path = write(tmp_path / "m.csv", labelled(random_matrix(3, 0), ["a", "c", "b"], ",", *sides))
    with pytest.raises(InputError, match="its row 2 is c and the table's is b"):
        read_covariance(path, 3, "total", names=["A", "b", "c"])


@pytest.mark.parametrize("first", [2, 25])
def test_a_whole_first_variance_is_not_taken_for_the_size(first, tmp_path):
    path = write(tmp_path / "m", f"{first}\n1\n1\n64\n")
    np.testing.assert_array_equal(read_covariance(path, 2, "total"), [[first, 1], [1, 64]])


@given(name=st.sampled_from(sorted(FORMS)), share=st.floats(0, 0.8))
def test_a_file_cut_short_is_refused(name, share, tmp_path):
    content = FORMS[name](random_matrix(4, 0))
    with pytest.raises(InputError, match=name):
        read_covariance(write(tmp_path / name, content[: int(share * len(content))]), 4, "total")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.txt", "3\n" + "1\n" * 9, "3 x 3 matrix but the table has 2 rows.*z_min, z_max"),
        ("m.txt", "1 0 0\n0 1 0\n0 0 1\n", "3 x 3 matrix but the table has 2 rows"),
        ("m.txt", "2\n1\n0\n0\n", "stops in row 2"),
        ("m.txt", "2\n1\n0\n0\n1\n1\n", "more values"),
        ("m.txt", "1 0\n0 nan\n", "NaN.*row 2"),
        ("m.txt", "1 2\n2 1\n", "not positive definite.*row 2"),
        ("m.txt", "1 0.5\n0 1\n", "not symmetric in row 1"),
        ("m.txt", "1 0\n0 one\n", "not a matrix of numbers"),
        ("m.txt", "1 0.3\n0.3 1\n", "correlation matrix"),
        ("m.txt", "1\n0\n0\n0\n1\n0\n0\n0\n1\n", "3 x 3 matrix"),
        ("m.txt", "", "stops in row 1"),
        ("m.txt", "900000\n1\n", "25,000"),
        ("m.npz", saved(np.savez, nsn=[900000], cov=[1.0]), "25,000"),
        ("m.npz", saved(np.savez, other=np.eye(2)), "nsn and cov"),
        ("m.npz", saved(np.savez, nsn=[2], cov=np.array([1, None, 1])), "cannot be read"),
        ("m.npy", saved(np.save, np.array([[1, None], [None, 1]])), "cannot be read"),
        ("m.npy", saved(np.save, np.ones(4)), "not a square matrix"),
    ],
    ids=range(17),
)
def test_refusals_name_the_file(name, content, message, tmp_path):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_covariance(write(tmp_path / name, content), 2, "total")


def load(tmp_path, matrix, **options):
    files = {
        "data_file": write(tmp_path / "t.txt", TABLE),
        "covmat_file": write(tmp_path / "m.txt", square(matrix)),
    }
    return load_sample("custom", **files, **options)


def test_kinds(tmp_path):
    matrix = np.array([[2.0, 1], [1, 2]])
    np.testing.assert_array_equal(load(tmp_path, matrix, covmat_kind="total").covariance, matrix)
    np.testing.assert_array_equal(
        load(tmp_path, matrix, covmat_kind="systematic").covariance, [[2.25, 1], [1, 6]]
    )
    with pytest.raises(InputError, match="covmat_kind"):
        load(tmp_path, matrix)
    with pytest.raises(InputError, match=r"median error.*covmat_kind"):
        load(tmp_path, 0.01 * matrix, covmat_kind="inverse")


def test_an_inverse_is_inverted_before_it_is_cut(tmp_path):
    sample = load(tmp_path, np.linalg.inv([[2.0, 1], [1, 2]]), covmat_kind="inverse", z_max=0.3)
    np.testing.assert_allclose(sample.covariance, [[2.0]])
