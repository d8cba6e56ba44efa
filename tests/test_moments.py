import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr


def third(rows, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    return np.einsum("n,ni,nj,nk->ijk", weights / weights.sum(), rows, rows, rows, optimize=True)


@pytest.mark.parametrize("n_features", [1, 2, 7, 33])
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame, np.ndarray.tolist, np.int16]
)
def test_weighted_moments_match_numpy(n_features, form):
    random = np.random.default_rng(0)
    rows, weights = random.integers(-9, 20, (700, n_features)).astype(float), random.random(700)
    m = jr.Moments(n_features).update(form(rows), sample_weight=weights)
    mean = np.average(rows, 0, weights)
    assert (m.n_samples, m.total_weight) == (700, pytest.approx(weights.sum()))
    assert_allclose(m.mean(), mean)
    assert_allclose(m.raw(2), (rows.T * weights) @ rows / weights.sum())
    assert_allclose(m.central(2), np.atleast_2d(np.cov(rows.T, aweights=weights, bias=True)), atol=1e-10)
    assert_allclose(m.raw(3), third(rows, weights), atol=1e-9)
    assert_allclose(m.central(3), third(rows - mean, weights), atol=1e-9)


def test_an_offset_of_1e8_costs_no_accuracy(rows):
    shifted = rows + 1e8
    exact = shifted - 1e8
    m = jr.Moments(8).update(shifted[:1]).merge(jr.Moments(8).update(shifted[1:]))
    assert_allclose(m.central(3), third(exact - exact.mean(0)), atol=1e-9)


def test_a_projection_gives_the_moments_of_the_projected_rows(rows):
    W = np.random.default_rng(0).standard_normal((8, 3))
    assert_allclose(jr.Moments(8, projection=W).update(rows[:5]).update(rows[5:]).raw(3), third(rows @ W))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("as_stream", [False, True])
def test_a_refused_update_changes_nothing(rows, value, as_stream):
    m, bad = jr.Moments(8).update(rows[:50]), rows.copy()
    before, bad[-1, 2] = m.central(3), value
    with pytest.raises(ValueError, match=r"row 5999, column 2|rescale"):
        m.update(iter(np.split(bad, 4)) if as_stream else bad)
    assert m.n_samples == 50
    assert_array_equal(m.central(3), before)


def test_python_threads_may_share_one_object(rows):
    m, other = jr.Moments(8), jr.Moments(8).update(rows[:60])
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda part: m.update(part).merge(other).central(3), np.split(rows, 300)))
    assert_allclose(m.raw(3), third(np.vstack([rows, *[rows[:60]] * 300])), atol=1e-9)


def test_a_pickled_copy_carries_on(rows):
    copy = pickle.loads(pickle.dumps(jr.Moments(8).update(rows[:7])))
    assert_allclose(copy.update(rows[7:]).raw(3), third(rows), atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jr.Moments(0), "n_features"),
        (lambda: jr.Moments(100_000), "GB of memory"),
        (lambda: jr.Moments(2).mean(), "no moments yet"),
        (lambda: jr.Moments(2).update(np.ones((3, 3))), "3 features"),
        (lambda: jr.Moments(2).update(np.ones(2)), "2 dimensions"),
        (lambda: jr.Moments(2).update(np.ones((3, 2)), [1, 2]), "sample_weight has 2"),
        (lambda: jr.Moments(2).update(np.ones((1, 2)), [-1]), "between 0"),
        (lambda: jr.Moments(2).update(np.ones((1, 2), complex)), "Complex"),
        (lambda: jr.Moments(2).merge(jr.Moments(3)), "cannot merge"),
        (lambda: jr.Moments(1).update(pd.DataFrame({"a": [1]})).update(pd.DataFrame({"b": [1]})), "columns"),
        (lambda: jr.Moments(1).update([[1]]).raw(4), "order"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
