import numpy as np
import pytest
import tensorly
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
import planted
from planted import error


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("kind", ["real", "complex"])
@pytest.mark.parametrize(
    ("shape", "rank"),
    [((2, 30, 30), 30), ((30, 2, 30), 30), ((30, 30, 2), 30), ((9, 20, 14), 9), ((1, 4, 5), 1)],
)
def test_the_algebraic_answer_is_exact(shape, rank, kind):
    T, _ = planted.tensor(shape, rank, kind=kind)
    cp = jr.decompose(T, rank, refine=False)
    assert error(cp.to_tensor(), T) < 1e-7
    assert (cp.report.start, cp.report.n_iter) == ("jennrich", 0)


@pytest.mark.parametrize("kind", ["real", "complex"])
@pytest.mark.parametrize(("noise", "collinearity"), [(0.1, 0), (0.01, 0.9)])
def test_refinement_reaches_the_optimum(noise, collinearity, kind):
    T, factors = planted.tensor((25, 30, 35), 8, noise, collinearity, kind=kind)
    cp, from_truth = jr.decompose(T, 8), jr.decompose(T, init=(None, factors))
    assert cp.report.relative_error <= min(
        1.0001 * from_truth.report.relative_error, error(planted.dense(factors), T)
    )
    assert cp.report.relative_error == pytest.approx(error(cp.to_tensor(), T))
    assert cp.report.converged and cp.report.unique and cp.report.start == "jennrich"


def test_the_layout_is_tensorlys_and_signs_follow_the_rule():
    T, _ = planted.tensor((6, 7, 8), 3)
    weights, factors = cp = jr.decompose(T, 3)
    assert_allclose(tensorly.cp_to_tensor(cp), T, atol=1e-10)
    assert list(weights) == sorted(weights, reverse=True)
    assert_allclose([np.linalg.norm(factor, axis=0) for factor in factors], 1)
    assert all((factor.max(axis=0) == abs(factor).max(axis=0)).all() for factor in factors[1:])


def test_tlviz_agrees_on_core_consistency():
    from tlviz.model_evaluation import core_consistency

    T, _ = planted.tensor((8, 9, 10), 3, 0.3, 0.5)
    cp = jr.decompose(T, 3)
    weights, (a, b, c) = cp
    even = (None, [factor * np.cbrt(weights) for factor in (a, b, c)])
    assert cp.report.core_consistency == pytest.approx(core_consistency(even, T), abs=1e-6)
    assert core_consistency(cp, T) > 90


@pytest.mark.parametrize(
    "form", [np.int32, np.float32, np.asfortranarray, lambda T: np.repeat(T, 2, 1)[:, ::2]]
)
def test_any_type_and_order(form, random):
    T = planted.dense([random.integers(-5, 6, (n, 3)) for n in (7, 40, 9)]).astype(float)
    assert error(jr.decompose(form(T), 3).to_tensor(), T) < 1e-10


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_scale_does_not_matter(scale):
    T, _ = planted.tensor((6, 7, 8), 3, 0.01)
    assert_allclose(jr.decompose(scale * T, 3).weights / scale, jr.decompose(T, 3).weights, rtol=1e-5)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("pattern", ["half", "band"])
@pytest.mark.parametrize("kind", ["real", "positive", "complex"])
def test_missing_entries_are_recovered(kind, pattern, order, random):
    T, _ = planted.tensor((35, 20, 16), 3, kind=kind)
    band = np.broadcast_to(np.arange(20)[:, None] < np.arange(16) - 4, T.shape)
    gaps = band if pattern == "band" else random.random(T.shape) < 0.5
    holed = np.ascontiguousarray(np.where(gaps, np.nan, T).transpose(order))
    assert (
        error(jr.decompose(holed, 3, nonnegative=kind == "positive").to_tensor(), T.transpose(order)) < 1e-7
    )


def test_a_masked_nonnegative_fit_reports_its_true_error(random):
    T, _ = planted.tensor((12, 13, 14), 3, 0.2, kind="positive")
    masked = np.ma.masked_array(T.copy(), random.random(T.shape) < 0.3)
    masked.data[masked.mask] = 1e6
    cp = jr.decompose(masked, 3, nonnegative=True)
    assert min(factor.min() for factor in cp.factors) >= 0
    assert cp.report.relative_error == pytest.approx(error(cp.to_tensor(), masked.filled(np.nan)))
    assert cp.report.relative_error < 0.2


@pytest.mark.parametrize("rank", [1, 3, 9])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_the_rank_is_chosen_with_evidence(rank, noise):
    cp = jr.decompose(planted.tensor((20, 25, 30), rank, noise)[0])
    assert len(cp.weights) == rank < len(cp.report.spectrum)
    assert (rank, True) in [(trial.rank, trial.accepted) for trial in cp.report.rank_trials]


def test_init_keeps_order_and_signs():
    T, factors = planted.tensor((10, 11, 12), 4, 0.01)
    cp = jr.decompose(T, init=(None, factors))
    assert cp.report.start == "given"
    for found, given in zip(cp.factors, factors, strict=True):
        assert_allclose(found, given / np.linalg.norm(given, axis=0), atol=0.02)


@pytest.mark.parametrize("nonnegative", [False, True])
def test_new_samples_are_scored_on_their_observed_entries(nonnegative):
    T, _ = planted.tensor((8, 9, 10), 3, kind="positive")
    cp, new = jr.decompose(T, 3, nonnegative=nonnegative), T[:, :2].copy()
    new[:3] = np.nan
    scores, residuals = cp.project(new, mode=1)
    assert_allclose(scores, cp.factors[1][:2], atol=1e-8)
    assert residuals.max() < 1e-8
    assert (cp.project(-new, mode=1)[0].min() >= 0) == nonnegative


def test_a_nonnegative_fit_of_mostly_negative_data_finds_what_is_positive(random):
    T = -random.random((6, 7, 8))
    T[1, 2, 3] = 0.5
    assert_allclose(jr.decompose(T, 1, nonnegative=True).to_tensor(), np.maximum(T, 0), atol=1e-3)


def test_a_rank_beyond_the_theorem_is_optimised_and_says_so():
    T, _ = planted.tensor((6, 6, 6), 8)
    cp = jr.decompose(T, 8)
    assert error(cp.to_tensor(), T) < 1e-8
    assert cp.report.start == "fallback"


@pytest.mark.parametrize("T", [np.ones((2, 3, 4)), np.zeros((2, 3, 4)), planted.tensor((8, 8, 8), 1)[0]])
def test_a_rank_above_the_true_one(T):
    cp = jr.decompose(T, 2)
    assert_allclose(cp.to_tensor(), T, atol=1e-10)
    assert len(cp.weights) == 2 and not cp.report.unique


@pytest.mark.parametrize("shape", [(300, 300, 2), (15, 40, 7000)])
def test_lopsided_shapes(shape):
    assert jr.decompose(planted.tensor(shape, 2, 0.01)[0], 2).report.relative_error < 0.01


def test_repeated_calls_give_the_same_bits_on_any_number_of_threads():
    T, _ = planted.tensor((60, 70, 80), 5, 0.1)
    for n_threads in 1, 2, 5:
        assert_array_equal(jr.decompose(T, 5, n_threads=n_threads).factors[0], jr.decompose(T, 5).factors[0])


def test_a_tensor_with_only_a_complex_decomposition():
    T = np.array([np.eye(2), [[0, -1], [1, 0]]])
    for refine in False, True:
        with pytest.warns(jr.FitWarning, match="complex numbers"):
            jr.decompose(T, 2, refine=refine)
    assert jr.decompose(T.astype(complex), 2).report.relative_error < 1e-12


def test_degenerate_and_unconverged_fits_warn():
    border = np.zeros((2, 2, 2))
    border[0, 0, 1] = border[0, 1, 0] = border[1, 0, 0] = 1
    with pytest.warns(jr.FitWarning):
        assert jr.decompose(border, 2).report.degenerate
    with pytest.warns(jr.FitWarning, match="did not converge"):
        jr.decompose(planted.tensor((20, 20, 20), 3, 0.5)[0], 3, max_iter=0)


def test_a_term_that_hides_in_the_gaps_is_degenerate():
    T = np.ones((4, 4, 4))
    T[0, 0, :3], T[0, 0, 3] = np.nan, 2
    corner = np.column_stack([np.ones(4), np.eye(4)[0]])
    with pytest.warns(jr.FitWarning, match="hide in gaps"):
        jr.decompose(T, init=(None, [corner, corner, np.column_stack([np.ones(4), [1000, 0, 0, 1]])]))


@pytest.mark.parametrize("kind", ["real", "complex"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_symmetric(kind, noise, random):
    vectors = planted.tensor((15, 1, 1), 6, kind=kind)[1][0]
    T = planted.dense([vectors] * 3)
    found = jr.decompose_symmetric(T + noise * T.std() * random.standard_normal(T.shape), refine=noise > 0)
    assert found.vectors.shape == (15, 6)
    assert error(found.to_tensor(), T) < max(noise / 3, 1e-10)


@pytest.mark.parametrize(
    ("T", "options", "message"),
    [
        (np.ones((3, 3)), {}, "3 dimension"),
        (np.ones((0, 3, 3)), {}, "empty"),
        (np.full((2, 2, 2), np.inf), {}, "infinity"),
        (np.where(np.arange(3)[:, None] == 1, np.nan, np.ones((2, 3, 4))), {}, "slice 1 of mode 1"),
        (np.where(np.arange(8).reshape(2, 2, 2), 1, np.nan), {"refine": False}, "needs every entry"),
        (np.ones((2, 2, 2)), {"rank": 0}, "rank"),
        (np.ones((2, 2, 2)), {"rank": 1.5}, "integer"),
        (np.ones((2, 2, 2)), {"rank": 10**9}, "GB of memory"),
        (np.ones((2, 2, 2)), {"refine": False, "nonnegative": True}, "non-negativity"),
        (np.ones((2, 2, 2), complex), {"nonnegative": True}, "real"),
        (planted.tensor((3, 3, 3), 9)[0], {"rank": 4, "refine": False}, "reaches rank 3"),
        (np.ones((2, 2, 2)), {"init": (None, [np.ones((3, 1))] * 3)}, "init"),
    ],
)
def test_bad_input(T, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jr.decompose(T, **options)


def test_an_asymmetric_tensor_is_refused(random):
    with pytest.raises(ValueError, match="not symmetric"):
        jr.decompose_symmetric(random.standard_normal((5, 5, 5)), 2)
