"""Offsets and sparse matrices, as the library takes them."""

import inspect

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier

import interpret_core as core
from interpret_core.data.source import Source
from interpret_core.data.targets import read_offset
from interpret_core.methods import METHODS
from support.samples import uniform

X = uniform(20)


@pytest.mark.parametrize("method", METHODS)
def test_every_function_takes_an_offset_by_keyword_only(method):
    offset = inspect.signature(getattr(core, method)).parameters["offset"]
    assert (offset.kind, offset.default) == (offset.KEYWORD_ONLY, None)


@pytest.mark.parametrize(
    ("offset", "cause"),
    [
        (X.a[:5], "offset has 5 rows"),
        (X.a.mask(X.index < 3), "3 rows have no offset"),
        (X.a.mask(X.index < 1, -np.inf), "finite numbers, but 1 row holds -inf"),
        ("a", "not a str"),
    ],
)
def test_a_bad_offset(offset, cause):
    with pytest.raises(core.InputError, match=cause):
        read_offset(Source.of_arrays(X, None, None, offset))


def test_an_offset_needs_rows_and_a_link():
    model = KNeighborsClassifier().fit(X, X.a > 0.5)
    with pytest.raises(core.InputError, match="no link scale"):
        core.ale(model, X, offset=X.b)
    with pytest.raises(core.InputError, match="Pass X"):
        core.partial_dependence(model, offset=X.b)


def test_a_sparse_matrix_keeps_stored_zeros_apart_from_cells_left_out():
    matrix = sparse.coo_array(([0, 1, 2], ([0, 1, 1], [0, 1, 1])), shape=(2, 2))
    source = Source.of_arrays(matrix, None, None)
    assert source.sparse
    np.testing.assert_array_equal(source.frame, [[0, np.nan], [np.nan, 3]])
    assert matrix.nnz == 3


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (sparse.csr_array((100_000, 50_000)), "at most 5,000 of its rows"),
        (sparse.csr_array([[np.nan, 0]]), "stores NaN"),
    ],
)
def test_a_sparse_matrix_that_cannot_be_made_dense(matrix, cause):
    with pytest.raises(core.InputError, match=cause):
        Source.of_arrays(matrix, None, None)
