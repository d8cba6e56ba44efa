import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose

import jennrich as jr
import planted

SEEDS = st.integers(0, 2**32)
SCALES = st.floats(-30, 30).map(lambda exponent: 10**exponent)
FINITE = st.one_of(st.floats(allow_nan=False, allow_infinity=False), st.integers(-3, 3).map(float))


def rotation(size, seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))[0]


@given(SEEDS, st.integers(1, 9), st.lists(st.integers(0, 300), max_size=8), st.randoms(use_true_random=False))
def test_any_chunking_and_merge_order_gives_the_same_moments(seed, d, cuts, shuffler):
    random = np.random.default_rng(seed)
    rows, weights = random.exponential(size=(300, d)) + 100, random.lognormal(0, 3, 300)
    parts = [
        jr.Moments(d).update(rows[part], weights[part]) for part in np.split(np.arange(300), sorted(cuts))
    ]
    while len(parts) > 1:
        shuffler.shuffle(parts)
        parts[0].merge(parts.pop())
    assert_allclose(parts[0].central(3), jr.Moments(d).update(rows, weights).central(3), atol=1e-9)


@given(SEEDS, SCALES, st.floats(-1e4, 1e4))
def test_moments_and_mixtures_follow_shifts_scalings_and_rotations(rows, mixture, seed, scale, shift):
    Q = scale * rotation(8, seed)
    moved = np.random.default_rng(seed).permutation((rows + shift) @ Q)
    expected = jr.contract(jr.Moments(8).update(rows).central(3), Q, Q, Q)
    assert_allclose(jr.Moments(8).update(moved).central(3), expected, atol=1e-8 * scale**3)
    assert_allclose(
        jr.SphericalGaussianMixture(4).fit(moved).means_, (mixture.means_ + shift) @ Q, atol=1e-2 * scale
    )


@given(SEEDS, SCALES, st.permutations(range(3)))
def test_decompositions_follow_scalings_rotations_and_permutations(seed, scale, order):
    T, _ = planted.tensor((7, 8, 9), 3, 0.02, seed=seed)
    moved = scale * jr.contract(T, rotation(7, seed)).transpose(order)
    assert_allclose(jr.decompose(moved, 3).weights / scale, jr.decompose(T, 3).weights, rtol=1e-3)


@given(SEEDS)
def test_topics_follow_permutations(counts, lda, seed):
    random = np.random.default_rng(seed)
    documents, words = random.permutation(4000), random.permutation(300)
    model = jr.LatentDirichletAllocation(5).fit(counts[documents][:, words])
    assert planted.line_up(model.get_topics(), lda.get_topics()[:, words], "cityblock")[1] < 0.01


def finite_or_refused(call):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jr.FitWarning)
        try:
            results = call()
        except ValueError as error:
            assert type(error).__module__.startswith(("builtins", "jennrich"))
            assert any(
                cause in str(error)
                for cause in (
                    "rescale",
                    "scale the",
                    "n_components",
                    "no words",
                    "1e12",
                    "refine=True",
                    "no values",
                )
            )
        else:
            assert all(np.isfinite(result).all() for result in results)


@given(
    arrays(float, array_shapes(min_dims=3, max_dims=3, max_side=5), elements=FINITE),
    st.sampled_from(["auto", 1, 2, 6]),
    st.booleans(),
)
def test_any_finite_tensor(T, rank, nonnegative):
    def call():
        cp = jr.decompose(T, rank, nonnegative=nonnegative)
        return cp.weights, *cp.factors, cp.report.relative_error

    finite_or_refused(call)


@given(
    arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 5)), elements=FINITE),
    st.sampled_from(["auto", 1, 2, 5]),
    st.booleans(),
)
def test_any_finite_rows(X, k, refine):
    def call():
        model = jr.SphericalGaussianMixture(k, refine=refine).fit(X)
        return model.weights_, model.means_, model.precisions_, model.predict_proba(X), model.score(X)

    finite_or_refused(call)
    finite_or_refused(lambda: [jr.Moments(X.shape[1]).update(X).central(3)])


@given(
    arrays(float, st.tuples(st.integers(1, 30), st.integers(1, 5)), elements=FINITE | st.just(np.nan)),
    st.sampled_from(["auto", 1, 2, 5]),
    st.sampled_from(["auto", "spherical", "diag", "tied", "full"]),
)
def test_any_finite_rows_with_gaps(X, k, kind):
    def call():
        model = jr.GaussianMixture(k, covariance_type=kind).fit(X)
        return model.weights_, model.means_, model.precisions_, model.predict_proba(X), model.score(X)

    finite_or_refused(call)


@pytest.mark.parametrize("alpha0", ["auto", 0, 1e-9, 1e5])
@given(
    X=arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=9),
        elements=st.one_of(st.integers(0, 4).map(float), st.floats(0, 1e12)),
    ),
    k=st.sampled_from(["auto", 1, 3, 12]),
    refine=st.booleans(),
)
def test_any_finite_counts(X, k, alpha0, refine):
    def call():
        model = jr.LatentDirichletAllocation(k, alpha0=alpha0, refine=refine).fit(X)
        return np.log(model.components_), model.doc_topic_prior_, model.transform(X), model.perplexity(X)

    finite_or_refused(call)
