import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator

import jennrich as jr
import planted

FORMS = {
    "plain": lambda T: T,
    "Fortran": np.asfortranarray,
    "strided": lambda T: np.repeat(T[::-1], 2, axis=2)[::-1, :, ::2],
    "turned": lambda T: np.ascontiguousarray(T.transpose(1, 0, 2)).transpose(1, 0, 2),
}


def draw(shape, dtype):
    random = np.random.default_rng(shape)
    values = random.standard_normal(shape) + 1j * random.standard_normal(shape)
    return values if dtype is complex else values.real.astype(dtype)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [float, complex, np.float32])
@pytest.mark.parametrize("shape", [(3, 4, 5), (61, 130, 110)])
def test_contractions_match_einsum(shape, dtype, form):
    T = FORMS[form](draw(shape, dtype))
    a, b, c = (draw(n, dtype) for n in shape)
    A, B, C = (draw((n, 7), dtype) for n in shape)
    for maps, formula in [
        ((a, None, None), "ijk,i->jk"),
        ((None, None, c), "ijk,k->ij"),
        ((a, b, None), "ijk,i,j->k"),
        ((a, b, c), "ijk,i,j,k"),
        ((None, B, None), "ijk,jb->ibk"),
        ((A, None, c), "ijk,ia,k->aj"),
        ((A, B, C), "ijk,ia,jb,kc->abc"),
    ]:
        found = jr.contract(T, *maps)
        expected = np.einsum(formula, T, *(m for m in maps if m is not None), optimize=True)
        assert found.dtype == expected.dtype
        assert_allclose(
            found, expected, atol=(1e-4 if dtype is np.float32 else 1e-12) * np.sqrt(T.size), rtol=0
        )


def test_an_integer_slices():
    T, c = draw((3, 4, 5), float), draw(5, complex)
    assert_allclose(jr.contract(T, None, -1), T[:, -1])
    assert_allclose(jr.contract(T, 2, None, c), T[2] @ c)


def test_a_decomposition_contracts_as_its_tensor():
    T, _ = planted.tensor((5, 6, 7), 3)
    B, c = draw((6, 2), float), draw(7, float)
    assert_allclose(jr.contract(jr.decompose(T, 3), 1, B, c), jr.contract(T, 1, B, c))


@pytest.mark.parametrize("mode", range(3))
def test_an_unfolding_is_a_factor_times_the_khatri_rao_product(mode):
    T, factors = planted.tensor((4, 5, 6), 3, kind="complex")
    own = factors.pop(mode)
    assert_allclose(jr.unfold(T, mode), own @ jr.khatri_rao(*factors).T)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, aslinearoperator])
@pytest.mark.parametrize("size", [12, 300])
def test_whitening(form, size):
    M = np.cov(planted.mixture(2000, size, 5, 30)[0].T)
    W, inverse, spectrum = jr.whiten(form(M), 4)
    assert_allclose(W.T @ M @ W, np.eye(4), atol=1e-9)
    assert_allclose(inverse, np.linalg.pinv(W.T), atol=1e-8)
    assert_allclose(spectrum, np.linalg.eigvalsh(M)[:-5:-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jr.contract(np.ones((2, 2))), "3 dimension"),
        (lambda: jr.contract(np.ones((2, 2, 2)), np.ones(3)), "length 2"),
        (lambda: jr.contract(np.ones((2, 2, 2)), 2), "between -2 and 1"),
        (lambda: jr.contract(np.full((2, 2, 2), "a")), "must hold numbers"),
        (lambda: jr.unfold(np.ones((2, 2, 2)), 3), "mode"),
        (lambda: jr.khatri_rao(np.ones((2, 2)), np.ones((2, 3))), "as many columns"),
        (lambda: jr.whiten(np.ones((3, 3)), 2), "positive eigenvalues"),
        (lambda: jr.whiten(np.triu(np.ones((3, 3))), 1), "symmetric"),
        (lambda: jr.whiten(np.full((3, 3), np.nan), 1), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.complex128])
def test_masks_survive_inside_lists(dtype):
    stored = np.arange(24).reshape(2, 3, 4).astype(dtype)
    masked = np.ma.masked_where(stored.real % 5 == 0, stored)
    expected = np.where(masked.mask, np.nan, stored).reshape(2, 12)
    for T in masked, list(masked), [list(masked[0]), tuple(masked[1])]:
        np.testing.assert_array_equal(jr.unfold(T, 0), expected)
    assert not np.isnan(stored).any()


def test_a_large_array_is_converted_in_slabs():
    T = np.random.default_rng(0).integers(-9, 9, (170, 171, 172), np.int8).transpose(1, 2, 0)
    np.testing.assert_array_equal(jr.unfold(T, 1), np.moveaxis(T, 1, 0).reshape(172, -1))
