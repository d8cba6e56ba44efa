"""Mixtures of many components: the truncated steps, the slices, and the route that they make."""

import pickle
import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import jennrich as jr
import planted
from jennrich import SphericalGaussianMixture, _core
from jennrich.data import Chunk
from jennrich.models.mixture.spheres import mixture_of
from jennrich.models.mixture.truncated import TruncatedModel


def log_terms(rows, weights, means, variances):
    distances = cdist(rows, means, "sqeuclidean")
    return np.log(weights) - (rows.shape[1] * np.log(2 * np.pi * variances) + distances / variances) / 2


def optimum(rows, truth):
    weights, means, variances = truth
    start = {"weights_init": weights, "means_init": means, "precisions_init": 1 / variances}
    peer = GaussianMixture(len(means), covariance_type="spherical", init_params="random_from_data", **start)
    return peer.fit(rows).score(rows)


def curved_rows(n_rows, n_features):
    """A surface, which has neither clusters nor a flat spectrum."""
    random = np.random.default_rng(0)
    return np.sin(random.normal(size=(n_rows, 3)) @ random.normal(size=(3, n_features)))


# The steps


@pytest.mark.parametrize("separation", [2, 9])
@pytest.mark.parametrize("kind", ["float32", "float64", "columns", "weighted", "far apart", "huge"])
def test_a_truncated_step_has_the_sums_of_a_whole_one(kind, separation):
    rows, (weights, means, variances) = planted.mixture(1003, 37, 25, separation, unequal=True)
    row_weights = np.random.default_rng(0).exponential(1e40, len(rows)) if kind == "weighted" else None
    if kind == "far apart":  # the expanded square has no digit left for the second group
        rows, means = np.vstack([rows, rows + 1e7]), np.vstack([means, means + 1e7])
        weights, variances = np.tile(weights, 2) / 2, np.tile(variances, 2)
    if kind == "huge":
        rows, means, variances = (rows * 1e25).astype(np.float32), means * 1e25, variances * 1e50
    rows = {"float32": np.float32, "columns": np.asfortranarray}.get(kind, np.asarray)(rows)
    mixture = mixture_of(weights, means, variances)
    found = _core.truncated_expectation(mixture, Chunk(rows, row_weights), known=None, rank=False)

    rows = rows.astype(float)
    row_weights = np.ones(len(rows)) if row_weights is None else row_weights
    terms = log_terms(rows, weights, means, variances)
    shares = softmax(terms, axis=1) * row_weights[:, None]
    lost = (row_weights @ logsumexp(terms, axis=1) - found.log_likelihood) / row_weights.sum()
    assert -1e-5 < lost < 1e-4
    np.testing.assert_allclose(found.counts, shares.sum(0), rtol=1e-3)
    shifts = found.sums[: means.size].reshape(means.shape) / found.counts[:, None]
    expected = shares.T @ rows / shares.sum(0)[:, None] - means
    np.testing.assert_allclose(shifts, expected, atol=2e-3 * np.sqrt(variances.max()))
    distances = (shares * cdist(rows, means, "sqeuclidean")).sum(0)
    np.testing.assert_allclose(found.sums[means.size :], distances, rtol=1e-3)


def test_shortlists_are_ranked_and_bound_the_likelihood():
    rows, truth = planted.mixture(500, 8, 12, 3)
    mixture, terms = mixture_of(*truth), log_terms(rows, *truth)
    ranked = _core.truncated_expectation(mixture, Chunk(rows), known=None, rank=True).shortlists
    np.testing.assert_array_equal(ranked, np.argsort(-terms, axis=1)[:, :4])

    known = np.tile(np.int32([5, -1, 2, 5]), (len(rows), 1))
    found = _core.truncated_expectation(mixture, Chunk(rows), known=known, rank=True)
    assert found.log_likelihood == pytest.approx(logsumexp(terms[:, [2, 5]], axis=1).sum())
    np.testing.assert_array_equal(found.shortlists[:, 0], np.where(terms[:, 2] > terms[:, 5], 2, 5))
    assert (found.shortlists[:, 2:] == -1).all()
    with pytest.raises(ValueError, match="component 12 of 12"):
        _core.truncated_expectation(mixture, Chunk(rows), known=known + 7, rank=False)


def test_a_cut_finds_a_few_rows_that_belong_elsewhere():
    rows = np.random.default_rng(0).normal(size=(301, 100))
    rows[:8] += 1
    mixture = mixture_of(np.full(2, 0.5), np.zeros((2, 100)), np.ones(2))
    labels = np.int32([0] * 300 + [1])
    halves = _core.halve_components(mixture, Chunk(rows), labels, least_rows=3)
    side = int(halves.fractions[0] > 0.5)
    assert min(halves.fractions[0], 1 - halves.fractions[0]) == pytest.approx(8 / 300, rel=1e-4)
    np.testing.assert_allclose(halves[side][0], rows[:8].mean(0), atol=1e-4)
    assert halves.variances[0, side] == pytest.approx(rows[:8].var(0).mean(), rel=1e-4)
    assert halves.fractions[1] == 0


def test_slices_are_those_of_the_third_moment():
    random = np.random.default_rng(0)
    rows, weights, origin = random.exponential(size=(700, 9)), random.random(700), random.random(9)
    basis, mixes = np.linalg.qr(random.normal(size=(9, 5)))[0], random.normal(size=(5, 3))
    found = _core.projected_slices(origin, 0.5, basis, mixes, Chunk(rows, weights))
    y = (rows - origin) / 2
    z = y @ basis
    padded = np.column_stack([np.ones(len(z)), z])
    np.testing.assert_allclose(found.slices, np.einsum("n,ns,ni,nj->sij", weights, z @ mixes, padded, padded))
    np.testing.assert_allclose(found.with_outside, weights * ((y**2).sum(1) - (z**2).sum(1)) @ z)


def test_noisy_slices_give_their_common_eigenvectors():
    random = np.random.default_rng(0)
    vectors = np.linalg.qr(random.normal(size=(60, 60)))[0]
    noise = random.normal(scale=0.02, size=(8, 60, 60))
    slices = np.einsum("sr,ir,jr->sij", random.normal(size=(8, 60)), vectors, vectors)
    found = _core.joint_eigenvectors(slices + noise + noise.transpose(0, 2, 1), seed=0, n_threads=1)
    assert found.converged
    cosines = abs(found.vectors.T @ vectors).max(axis=0)
    assert cosines.min() > 0.95
    assert np.median(cosines) > 0.99


# The route


@pytest.mark.parametrize(
    ("n_rows", "n_features", "k", "separation", "start"),
    [
        (30_000, 80, 24, 10, "jennrich"),
        (20_000, 200, 70, 16, "jennrich"),
        (60_000, 48, 20, 5, "jennrich"),
        (20_000, 40, 150, 12, "fallback"),
        (20_000, 4, 80, 80, "fallback"),
    ],
)
def test_planted_rows_reach_the_optimum(n_rows, n_features, k, separation, start):
    rows, truth = planted.mixture(n_rows, n_features, k, separation, unequal=True)
    model = SphericalGaussianMixture(k).fit(rows)
    score = model.score(rows)
    assert score > optimum(rows, truth) - 5e-3
    assert planted.line_up(model.means_, truth[1])[1] < 2
    assert model.report_.start == start
    assert model.converged_
    assert score - 0.02 < model.lower_bound_ < score + 1e-6


def test_a_cluster_too_small_for_the_sample_is_found():
    rows, (_, means, _) = planted.mixture(80_000, 64, 23, 14)
    rare = np.random.default_rng(1).normal(size=(13, 64))
    rows[:12] = rare[0] * 1.3 + rare[1:]
    model = SphericalGaussianMixture(24).fit(rows)
    assert planted.line_up(model.means_, np.vstack([means, rows[:12].mean(0)]))[1] < 1


def test_the_moments_alone_find_many_means():
    rows, (weights, means, _) = planted.mixture(60_000, 150, 70, 25, unequal=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jr.FitWarning)  # the variances are rough
        model = SphericalGaussianMixture(70, refine=False).fit(rows)
    order, worst = planted.line_up(model.means_, means)
    assert worst < 5
    np.testing.assert_allclose(model.weights_[order], weights, atol=0.005)


def test_rows_without_clusters_are_quantised_as_well_as_by_k_means():
    rows = curved_rows(20_000, 40).astype(np.float32)
    model = SphericalGaussianMixture(70, variance="shared").fit(rows)
    error = cdist(rows, model.means_, "sqeuclidean").min(axis=1).sum()
    assert error < 1.03 * KMeans(70, n_init=1, random_state=0).fit(rows).inertia_
    assert (model.report_.start, model.report_.searched) == ("fallback", True)
    assert model.report_.n_passes == model.n_iter_ + 2
    assert np.ptp(model.covariances_) == 0


def test_a_tolerance_that_is_given_is_kept():
    rows = curved_rows(10_000, 32)
    with pytest.warns(jr.FitWarning, match="did not converge in 7 steps"):
        SphericalGaussianMixture(20, tol=0, max_iter=7).fit(rows)


def test_threads_and_chunks_change_nothing():
    rows = planted.mixture(30_000, 32, 40, 12)[0]
    one, two = (SphericalGaussianMixture(40, n_threads=n).fit(rows) for n in (1, 2))
    np.testing.assert_array_equal(one.means_, two.means_)
    streamed = SphericalGaussianMixture(40).fit(lambda: iter(np.array_split(rows, 7)))
    np.testing.assert_allclose(streamed.means_, one.means_, atol=1e-6)
    assert streamed.report_.n_passes == one.report_.n_passes - 1  # its first pass draws the sample too


def test_dask_gives_the_same_means():
    da = pytest.importorskip("dask.array")
    rows, (_, means, _) = planted.mixture(20_000, 32, 40, 12)
    model = SphericalGaussianMixture(40).fit(da.from_array(rows, chunks=(6000, 32)))
    assert planted.line_up(model.means_, means)[1] < 1
    assert isinstance(pickle.loads(pickle.dumps(TruncatedModel(model._model()))), TruncatedModel)


def test_weights_count_as_repeats():
    rows = planted.mixture(15_000, 32, 25, 12)[0]
    repeats = np.random.default_rng(0).integers(0, 4, len(rows))
    weighted = SphericalGaussianMixture(25).fit(rows, sample_weight=repeats)
    repeated = SphericalGaussianMixture(25).fit(rows.repeat(repeats, axis=0))
    assert planted.line_up(weighted.means_, repeated.means_)[1] < 1e-2


@pytest.mark.parametrize(
    ("n_features", "k", "separation"), [(64, 120, 11), (100, 30, 14), (2, 3, 30), (5, 1, 0)]
)
def test_the_size_is_chosen_under_a_large_cap(n_features, k, separation):
    rows = planted.mixture(15_000, n_features, k, separation)[0]
    model = SphericalGaussianMixture(max_components=500).fit(rows)
    assert model.n_components_ == k
    assert k in dict(model.report_.size_trials)


def test_given_means_are_the_start():
    rows, (_, means, _) = planted.mixture(12_000, 32, 25, 12)
    model = SphericalGaussianMixture(means_init=means + 0.2).fit(rows)
    assert model.report_.start == "given"
    assert planted.line_up(model.means_, means)[1] < 1


@pytest.mark.parametrize("n_bad", [1, 10_000])
def test_a_bad_value_is_named_by_its_place_in_the_source(n_bad):
    rows = planted.mixture(30_000, 32, 20)[0]
    rows[20_000 : 20_000 + n_bad, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 20000, column 3"):
        SphericalGaussianMixture(20).fit(rows)


@pytest.mark.parametrize("variance", ["shared", "per_component"])
@pytest.mark.parametrize("n_distinct", [1, 10])
def test_too_few_distinct_rows_give_a_warning(n_distinct, variance):
    rows = np.tile(curved_rows(n_distinct, 32), (200, 1))
    with pytest.warns(jr.FitWarning, match="Lower n_components"):
        model = SphericalGaussianMixture(70, variance=variance).fit(rows)
    assert cdist(rows, model.means_).min(axis=1).max() < 1e-6


@pytest.mark.parametrize("kind", ["diag", "tied", "auto"])
def test_many_components_of_another_shape_in_any_units(kind):
    rows, (_, means, _) = planted.mixture(20_000, 40, 80, 12)
    units = 10 ** np.random.default_rng(0).uniform(-3, 3, 40)
    model = jr.GaussianMixture(80, covariance_type=kind).fit(rows * units)
    assert planted.line_up(model.means_ / units, means)[1] < 1 and model.converged_


def test_a_rare_cluster_and_a_gross_value_among_many():
    rows, (_, means, _) = planted.mixture(200_000, 32, 24, 12)
    rows[::10_000] = 8 + np.random.default_rng(0).normal(size=(20, 32))
    rows[1, 1] = 1e30
    with pytest.warns(jr.FitWarning, match="1 row"):
        model = jr.SphericalGaussianMixture(25).fit(rows)
    assert planted.line_up(model.means_, np.vstack([means, np.full(32, 8)]))[1] < 2
