import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn import mixture as peers
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import jennrich as jr
import planted
from jennrich import GaussianMixture

SHAPED = ["diag", "tied", "full"]
KINDS = ["spherical", *SHAPED]


@pytest.fixture(scope="module")
def ellipsoids():
    return planted.ellipsoids("full", 6000, 6, 3)


def as_peer(model):
    peer = peers.GaussianMixture(model.n_components_, covariance_type=model.covariance_type_)
    for name in "weights_", "means_", "covariances_", "precisions_cholesky_":
        setattr(peer, name, getattr(model, name))
    return peer


def matrices_of(model):
    identity = np.eye(model.n_features_in_)
    if model.covariance_type_ in ("spherical", "diag"):
        return [identity * variances for variances in model.covariances_]
    return np.broadcast_to(model.covariances_, (model.n_components_, *identity.shape))


def with_gaps(rows, share=0.2):
    return np.where(np.random.default_rng(1).random(rows.shape) < share, np.nan, rows)


# The optimum


@pytest.mark.parametrize(
    ("kind", "d", "k"), [("diag", 24, 7), ("diag", 3, 6), ("tied", 10, 6), ("full", 7, 6)]
)
def test_the_optimum_is_reached_and_its_type_and_size_are_chosen(kind, d, k):
    rows, _, truth = planted.ellipsoids(kind, 20_000, d, k, separation=9 if k <= d else 16)
    best = peers.GaussianMixture(k, covariance_type=kind, reg_covar=0, tol=1e-6, **truth).fit(rows)
    model = GaussianMixture(k, covariance_type=kind).fit(rows)
    assert as_peer(model).score(rows) > best.score(rows) - 1e-4
    assert model.converged_ and model.lower_bound_ == pytest.approx(model.score(rows), abs=1e-3)
    chosen = GaussianMixture().fit(rows)
    assert (chosen.covariance_type_, chosen.n_components_) == (kind, k)
    assert min(chosen.report_.icl_trials, key=lambda trial: trial.icl)[:2] == (kind, k)


def test_three_views_need_no_search_where_the_columns_are_independent():
    rows, _, truth = planted.ellipsoids("diag", 100_000, 18, 4)
    report = GaussianMixture(4, covariance_type="diag").fit(rows).report_
    assert (report.start, report.searched, report.starts[0].method) == ("jennrich", False, "three views")

    alone = GaussianMixture(refine=False).fit(rows)
    units = rows.std(axis=0)
    order, distance = planted.line_up(alone.means_ / units, truth["means_init"] / units)
    assert distance < 0.1 and (alone.report_.start, alone.n_iter_) == ("jennrich", 0)
    assert_allclose(alone.weights_[order], truth["weights_init"], atol=0.01)


def test_three_views_are_exact_on_the_population():
    random = np.random.default_rng(0)
    weights, means = np.array([0.5, 0.3, 0.2]), random.normal(size=(3, 6)) * [1, 1e3, 1, 1e-3, 1, 1]
    # Every combination of two values in each column: skewed noise, independent within a component.
    corners = np.argwhere(np.ones([2] * 6))
    chances = np.where(corners, 0.2, 0.8).prod(axis=1)
    rows = np.vstack([mean + (corners - 0.2) * abs(mean) for mean in means])
    model = GaussianMixture(3, refine=False)
    with pytest.warns(jr.FitWarning, match="would take"):  # so few rows would show less, were they a sample
        model.fit(rows, sample_weight=np.outer(weights, chances).ravel())
    assert_allclose(model.means_, means, rtol=1e-7)
    assert_allclose(model.weights_, weights, rtol=1e-7)


def test_each_start_is_reported_where_the_moments_fail():
    report = GaussianMixture(3, covariance_type="diag", n_init=3).fit(load_wine().data).report_
    methods = sorted(trial.method for trial in report.starts)
    assert methods == ["seeds", "seeds", "spheres", "splitting", "three views"] and report.searched


def test_parallel_cigars():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=800)
    rows = (random.normal(size=(800, 2)) * [10, 0.5] + np.outer(labels, [0, 4])) @ [[1, 1], [-1, 1]]
    assert adjusted_rand_score(labels, GaussianMixture().fit_predict(rows)) > 0.99


def test_overlapping_components_converge_at_the_optimum():
    random = np.random.default_rng(0)
    rows = (random.normal(size=30_000) + 2.2 * (random.random(30_000) < 0.25))[:, None]
    start = {"means_init": [[0], [2.2]], "weights_init": [0.75, 0.25], "precisions_init": [[1], [1]]}
    best = peers.GaussianMixture(2, covariance_type="diag", tol=1e-9, max_iter=2000, **start).fit(rows)
    for model in GaussianMixture(2, covariance_type="diag"), jr.SphericalGaussianMixture(2):
        assert model.fit(rows).converged_ and model.score(rows) > best.score(rows) - 6e-5


def test_a_row_of_close_clusters_is_not_taken_for_one():
    random = np.random.default_rng(0)
    rows = random.normal(size=(8000, 1)) + 4 * random.integers(6, size=(8000, 1))
    assert GaussianMixture().fit(rows).n_components_ == 6


def test_real_tables():
    for (rows, classes), least in (load_iris(return_X_y=True), 0.9), (load_wine(return_X_y=True), 0.85):
        assert adjusted_rand_score(classes, GaussianMixture(3).fit_predict(rows)) > least
        assert GaussianMixture().fit(rows).n_components_ <= 5


def test_wide_rows_try_no_matrix_that_they_cannot_support():
    rows = planted.ellipsoids("full", 600, 80, 2, separation=30)[0]
    assert {trial.covariance_type for trial in GaussianMixture().fit(rows).report_.icl_trials} == {"diag"}


# Invariance


def test_the_answer_does_not_depend_on_the_units():
    rows = load_wine().data
    units = 10 ** np.random.default_rng(0).uniform(-20, 20, rows.shape[1])
    plain, scaled = GaussianMixture().fit(rows), GaussianMixture().fit((rows + 100) * units)
    assert_array_equal(plain.predict(rows), scaled.predict((rows + 100) * units))


@pytest.mark.parametrize("kind", SHAPED)
def test_the_same_bits_on_any_number_of_threads(kind):
    rows = planted.ellipsoids(kind, 40_000, 9, 4)[0]
    first, second = (GaussianMixture(4, covariance_type=kind, n_threads=n).fit(rows) for n in (1, 3))
    assert_array_equal(first.covariances_, second.covariances_)


@pytest.mark.parametrize("kind", SHAPED)
def test_tight_clusters_far_apart_keep_their_digits(kind):
    noise = np.random.default_rng(0).normal(size=(4000, 2)) @ [[1, 0.5], [0, 1]]
    rows = noise + 1e7 * (np.arange(4000) % 2)[:, None]
    model = GaussianMixture(2, covariance_type=kind).fit(rows)
    assert_allclose([np.diag(matrix) for matrix in matrices_of(model)], [[1, 1.25]] * 2, rtol=0.1)


def test_constant_and_repeated_columns(ellipsoids):
    rows, labels, _ = ellipsoids
    padded = np.column_stack([rows, np.full(len(rows), 7.0), rows[:, 0], rows[:, 1] + rows[:, 2]])
    model = GaussianMixture().fit(padded)
    assert model.n_components_ == 3 and adjusted_rand_score(labels, model.predict(padded)) > 0.98
    padded[:, 6] = 8
    assert adjusted_rand_score(labels, model.predict(padded)) > 0.98


def test_every_source_gives_the_same_mixture(ellipsoids, tmp_path):
    rows = with_gaps(ellipsoids[0], 0.05)
    pd.DataFrame(rows, columns=list("abcdef")).to_csv(tmp_path / "rows.csv", index=False)
    expected = GaussianMixture(3, covariance_type="full").fit(rows).means_
    stream = lambda: iter(np.array_split(rows, 5))  # noqa: E731
    for source in np.asfortranarray(rows), stream, tmp_path / "rows.csv", da.from_array(rows, (1000, -1)):
        assert_allclose(GaussianMixture(3, covariance_type="full").fit(source).means_, expected, rtol=1e-3)


# scikit-learn's names


@pytest.mark.parametrize("kind", KINDS)
def test_methods_and_attributes_agree_with_scikit_learn(ellipsoids, kind):
    rows = ellipsoids[0] / ellipsoids[0].std(axis=0)
    model = pickle.loads(pickle.dumps(GaussianMixture(3, covariance_type=kind, tol=1e-9).fit(rows)))
    for method in "predict", "predict_proba", "score_samples", "score", "bic", "aic":
        assert_allclose(getattr(model, method)(rows), getattr(as_peer(model), method)(rows), atol=1e-9)

    start = {"weights_init": model.weights_, "means_init": model.means_, "precisions_init": model.precisions_}
    stepped = peers.GaussianMixture(3, covariance_type=kind, reg_covar=0, **start).fit(rows)
    for name in "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_":
        assert_allclose(getattr(model, name), getattr(stepped, name), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_model(ellipsoids, kind):
    model = GaussianMixture(3, covariance_type=kind).fit(ellipsoids[0] / ellipsoids[0].std(axis=0))
    drawn, labels = model.sample(60_000)
    assert_allclose(np.cov(drawn[labels == 1].T), matrices_of(model)[1], atol=0.04)


def test_given_starts_a_ridge_and_a_warm_start(ellipsoids):
    rows, _, truth = ellipsoids
    model = GaussianMixture(3, warm_start=True, **truth).fit(rows)
    assert (model.report_.start, model.covariance_type_) == ("given", "full")
    score = model.score(rows)
    assert model.set_params(means_init=None, weights_init=None, precisions_init=None).fit(rows).n_iter_ <= 3
    assert model.score(rows) == pytest.approx(score, abs=1e-4)
    ridged = GaussianMixture(1, covariance_type="full", reg_covar=0.5).fit(rows)
    assert_allclose(ridged.covariances_[0], np.cov(rows.T, bias=True) + 0.5 * np.eye(6), rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance_type": "round"}, "covariance_type"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"means_init": np.eye(2, 6), "weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": np.eye(2, 6), "precisions_init": np.ones((2, 6))}, "shape"),
        ({"means_init": np.eye(2, 6), "precisions_init": -np.stack([np.eye(6)] * 2)}, "positive definite"),
        ({"n_components": 4, "refine": False}, "at most 3 components"),
    ],
)
def test_bad_options(ellipsoids, options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(ellipsoids[0])


# Gaps


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_with_gaps_has_the_density_of_its_known_cells(ellipsoids, kind):
    rows = ellipsoids[0] / ellipsoids[0].std(axis=0)
    model = GaussianMixture(3, covariance_type=kind).fit(rows)
    holed = with_gaps(rows[:40], 0.4)
    holed[0] = np.nan
    for row, found in zip(holed[1:], model.score_samples(holed)[1:], strict=True):
        known = ~np.isnan(row)
        parts = [
            multivariate_normal.logpdf(row[known], mean[known], matrix[np.ix_(known, known)])
            for mean, matrix in zip(model.means_, matrices_of(model), strict=True)
        ]
        assert found == pytest.approx(logsumexp(parts, b=model.weights_))
    assert_allclose(model.predict_proba(holed)[0], model.weights_)


@pytest.mark.parametrize("kind", SHAPED)
def test_gaps_bias_nothing(kind):
    rows = planted.ellipsoids(kind, 12_000, 5, 3, separation=12)[0]
    rows /= rows.std(axis=0)
    whole, holed = (GaussianMixture(3, covariance_type=kind).fit(each) for each in (rows, with_gaps(rows)))
    order, distance = planted.line_up(holed.means_, whole.means_)
    assert distance < 0.03
    assert_allclose(np.array(matrices_of(holed))[order], matrices_of(whole), atol=0.03)


def test_infinity_and_a_column_of_gaps_are_named(ellipsoids):
    frame = pd.DataFrame(with_gaps(ellipsoids[0]), columns=list("abcdef"))
    with pytest.raises(ValueError, match="Column 'c' has no values"):
        GaussianMixture().fit(frame.assign(c=np.nan))
    model = GaussianMixture(2).fit(frame[:300])
    frame.loc[77, "b"] = np.inf
    for call in GaussianMixture().fit, model.predict, model.partial_fit:
        with pytest.raises(ValueError, match="infinity at row 77, column 1"):
            call(frame)


# partial_fit


@pytest.mark.parametrize("kind", KINDS)
def test_batches_reach_the_fit_of_the_whole(kind):
    rows = planted.ellipsoids("full", 60_000, 4, 3, separation=14)[0]
    rows /= rows.std(axis=0)
    model = GaussianMixture(3, covariance_type=kind)
    for batch in np.split(rows, [12, 40, *range(2000, 60_000, 2000)]):
        model.partial_fit(batch)
    assert model.report_.n_rows == 60_000 and model.total_weight_ == pytest.approx(60_000)
    assert model.score(rows) > GaussianMixture(3, covariance_type=kind).fit(rows).score(rows) - 0.005


def test_a_cluster_that_comes_late_is_found(ellipsoids):
    rows, labels, _ = ellipsoids
    model = GaussianMixture()
    for batch in np.split(rows[labels.argsort()], 12):
        model.partial_fit(batch)
    assert model.n_components_ == 3 and adjusted_rand_score(labels, model.predict(rows)) > 0.98


def test_a_new_cluster_after_fit_is_warned_of(ellipsoids):
    rows, labels, _ = ellipsoids
    with pytest.warns(jr.FitWarning, match="do not look like the mixture"):
        GaussianMixture().fit(rows[labels < 2]).partial_fit(rows[labels == 2])


def test_a_saved_model_goes_on_with_its_numbers_and_without_gross_rows(ellipsoids, tmp_path):
    rows = ellipsoids[0].copy()
    first = GaussianMixture(3, covariance_type="full").fit(rows[:1000])
    jr.save(first, tmp_path / "model.npz")
    whole = GaussianMixture(3).fit(rows)
    rows[2000, 3] = 1e30
    with pytest.warns(jr.FitWarning, match="1 row"):
        model = jr.load(tmp_path / "model.npz").partial_fit(rows[1000:])
    assert np.mean(model.predict(rows) == first.predict(rows)) > 0.99
    assert model.score(rows[:2000]) > whole.score(rows[:2000]) - 0.005
