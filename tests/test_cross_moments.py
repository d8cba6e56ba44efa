import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr

SIZES = 2, 5, 1


def views_of(rows, sizes=SIZES):
    return np.split(rows, np.cumsum(sizes)[:2], axis=1)


def assert_moments_of(moments, views, weights=None):
    shares = np.full(len(views[0]), 1 / len(views[0])) if weights is None else weights / weights.sum()
    assert_allclose(moments.mean(), shares @ np.hstack(views), atol=1e-10)
    for moment, parts in (moments.raw, views), (moments.central, [view - shares @ view for view in views]):
        assert_allclose(moment(3), np.einsum("n,ni,nj,nk->ijk", shares, *parts), atol=1e-8)
        for found, (a, b) in zip(moment(2), combinations(parts, 2), strict=True):
            assert_allclose(found, np.einsum("n,ni,nj->ij", shares, a, b), atol=1e-9)


@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 9, 17), (4, 13, 2), (7, 3, 3)])
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame, np.ndarray.tolist, np.int16]
)
def test_weighted_moments_match_einsum(sizes, form):
    random = np.random.default_rng(0)
    rows, weights = random.integers(-9, 20, (700, sum(sizes))).astype(float), random.random(700)
    m = jr.CrossMoments(sizes).update(form(rows), sample_weight=weights)
    assert (m.n_samples, m.total_weight) == (700, pytest.approx(weights.sum()))
    assert m.central(2)._fields == ("first_second", "first_third", "second_third")
    assert_moments_of(m, views_of(rows, sizes), weights)


@pytest.mark.parametrize("widths", [(2, 3, 1), (None, 2, None), (6, None, 4), (None, None, None)])
def test_projected_moments_in_any_chunks(rows, widths):
    random = np.random.default_rng(0)
    bases = [k and random.standard_normal((d, k)) for d, k in zip(SIZES, widths, strict=True)]
    # The weights grow, so that the pivot moves while rows are waiting.
    rows, weights = rows[:900], np.geomspace(1, 1e4, 900)
    m = jr.CrossMoments(SIZES, projections=bases)
    for part in np.split(np.arange(900), [0, 1, 2, 9, 40, 45, 300, 303, 880, 897]):
        m.update(rows[part], weights[part])
    views = [view if W is None else view @ W for view, W in zip(views_of(rows), bases, strict=True)]
    assert_moments_of(m, views, weights)


def test_streams_and_files(rows, tmp_path):
    bases = [None, np.eye(5)[:, :2], None]
    pd.DataFrame(rows, columns=list("abcdefgh")).to_parquet(tmp_path / "a.parquet")
    m = jr.CrossMoments(SIZES, projections=bases).update(iter(np.split(rows, 4)))
    m.update(tmp_path / "a.parquet")
    assert (m.n_samples, m.feature_names) == (12_000, tuple("abcdefgh"))
    assert_moments_of(m, [rows[:, :2], rows[:, 2:4], rows[:, 7:]])


def test_an_offset_of_1e8_costs_no_accuracy(rows):
    shifted = rows + 1e8
    exact = shifted - 1e8
    m = jr.CrossMoments(SIZES).update(shifted[:1]).merge(jr.CrossMoments(SIZES).update(shifted[1:]))
    expected = np.einsum("ni,nj,nk->ijk", *views_of(exact - exact.mean(0))) / len(rows)
    assert_allclose(m.central(3), expected, atol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("as_stream", [False, True])
def test_a_refused_update_changes_nothing(rows, value, as_stream):
    m, bad = jr.CrossMoments(SIZES, projections=[None, np.ones((5, 2)), None]).update(rows[:50]), rows.copy()
    before, bad[-1, 2] = m.central(3), value
    with pytest.raises(ValueError, match=r"row 5999, column 2|rescale"):
        m.update(iter(np.split(bad, 4)) if as_stream else bad)
    assert m.n_samples == 50
    assert_array_equal(m.central(3), before)


def test_python_threads_may_share_a_pickled_copy(rows):
    m = pickle.loads(pickle.dumps(jr.CrossMoments(SIZES).update(rows[:20])))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda part: m.update(part).central(3), np.split(rows[20:], 299)))
    assert_moments_of(m, views_of(rows))


def projected(*bases):
    return jr.CrossMoments((1, 2, 3), projections=bases)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jr.CrossMoments(6), "three views"),
        (lambda: jr.CrossMoments((3, 3)), "three views"),
        (lambda: jr.CrossMoments((3, 0, 3)), r"view_sizes\[1\]"),
        (lambda: jr.CrossMoments((3, 3, 1.5)), "integer"),
        (lambda: jr.CrossMoments((10**5,) * 3), "GB of memory"),
        (lambda: projected(None), "three views"),
        (lambda: projected(None, np.ones((3, 2)), None), r"projections\[1\] must have 2 rows"),
        (lambda: projected(None, np.ones((2, 0)), None), "at least one column"),
        (lambda: projected(None, None, np.full((3, 1), np.nan)), r"projections\[2\] must be finite"),
        (lambda: projected([[1]], None, None).merge(projected([[2]], None, None)), "different projections"),
        (lambda: jr.CrossMoments((1, 1, 1)).central(2), "no moments yet"),
        (lambda: jr.CrossMoments((1, 1, 1)).update(np.ones((2, 4))), "4 features"),
        (lambda: jr.CrossMoments((1, 1, 1)).update([[1, 2]]), "CrossMoments is expecting 3"),
        (lambda: jr.CrossMoments((1, 1, 1)).update([[1, 2, 3]]).raw(1), "order"),
        (lambda: jr.CrossMoments((1, 2, 3)).merge(jr.CrossMoments((3, 2, 1))), r"views \(3, 2, 1\)"),
        (lambda: jr.CrossMoments((1, 1, 1)).merge(jr.Moments(3)), "must be a CrossMoments"),
        (lambda: jr.Moments(3).merge(jr.CrossMoments((1, 1, 1))), "must be a Moments"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
