import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_blobs
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jennrich as jr
import planted
from jennrich import SphericalGaussianMixture, _core


@pytest.mark.parametrize(("n", "d", "k"), [(40_000, 30, 12), (6000, 700, 6), (50_000, 4, 3)])
def test_where_the_model_holds_the_moments_need_no_search(n, d, k):
    rows, (weights, means, variances) = planted.mixture(n, d, k, 11, unequal=True)
    model = SphericalGaussianMixture(k).fit(rows)
    truth = GaussianMixture(
        k, covariance_type="spherical", weights_init=weights, means_init=means, precisions_init=1 / variances
    )
    assert model.score(rows) > truth.fit(rows).score(rows) - 1e-3
    assert model.report_.start == "jennrich" and not model.report_.searched and model.report_.eigengap > 1.2
    assert model.converged_ and model.lower_bound_ == pytest.approx(model.score(rows), abs=0.01)
    assert list(model.weights_) == sorted(model.weights_, reverse=True)


@pytest.mark.parametrize("seed", range(5))
def test_fifty_clusters_in_a_plane_lose_no_centre(seed):
    centres = 7.0 * np.argwhere(np.ones((10, 5))) + np.random.default_rng(1).uniform(-1, 1, (50, 2))
    model = SphericalGaussianMixture(50, random_state=seed).fit(
        make_blobs(7500, centers=centres, random_state=0)[0]
    )
    assert planted.line_up(model.means_, centres)[1] < 0.5
    assert model.report_.start == "fallback"


def test_collinear_means():
    centres = np.outer([0, 3, 6, 9], np.ones(6))
    model = SphericalGaussianMixture(4).fit(make_blobs(8000, centers=centres, random_state=0)[0])
    assert planted.line_up(model.means_, centres)[1] < 0.2


def test_real_data_matches_the_best_of_ten_starts():
    rows = load_digits().data
    best = GaussianMixture(10, covariance_type="spherical", n_init=10, random_state=0).fit(rows)
    model = SphericalGaussianMixture(10).fit(rows)
    assert model.score(rows) > best.score(rows) - 0.1
    assert model.report_.searched and model.report_.anisotropy > 2


@pytest.mark.parametrize(("d", "k"), [(10, 1), (10, 5), (2, 7)])
def test_the_size_is_chosen(d, k):
    model = SphericalGaussianMixture().fit(planted.mixture(10_000, d, k, 12 if d > 2 else 40)[0])
    assert (
        model.n_components_ == k == min(model.report_.size_trials, key=lambda trial: trial.bic).n_components
    )


def test_one_pass_from_moments_in_any_order():
    rows, (_, means, _) = planted.mixture(200_000, 10, 4)
    shuffled = np.array_split(rows[rows[:, 0].argsort()], 7)[::-1]
    one, other = (
        SphericalGaussianMixture().fit(jr.Moments(10).update(data)) for data in (rows, iter(shuffled))
    )
    assert planted.line_up(one.means_, means)[1] < 0.1
    assert_allclose(one.means_, other.means_, atol=1e-8)


def test_methods_agree_with_scikit_learn(rows, mixture):
    peer = GaussianMixture(4, covariance_type="spherical", max_iter=0).fit(rows)
    peer.weights_, peer.means_, peer.precisions_cholesky_ = (
        mixture.weights_,
        mixture.means_,
        np.sqrt(mixture.precisions_),
    )
    for method in "predict", "predict_proba", "score_samples", "score", "bic", "aic":
        assert_allclose(getattr(mixture, method)(rows), getattr(peer, method)(rows), atol=1e-10)


def test_samples_follow_the_model(mixture):
    drawn, labels = mixture.sample(40_000)
    assert_allclose(np.bincount(labels) / 40_000, mixture.weights_, atol=0.01)
    assert_allclose(drawn[labels == 1].mean(axis=0), mixture.means_[1], atol=0.05)
    assert drawn[labels == 1].var(axis=0).mean() == pytest.approx(mixture.covariances_[1], rel=0.03)


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(1, 1e4, np.float32), (1, 1e8, float), (1e-5, 0, float), (1e12, 0, np.float32)],
)
def test_variances_in_any_unit_and_at_any_offset(rows, mixture, scale, offset, dtype):
    model = SphericalGaussianMixture(4).fit((rows * scale + offset).astype(dtype))
    assert_allclose(model.covariances_ / scale**2, mixture.covariances_, rtol=1e-3)


@pytest.mark.parametrize("scale", [1e-170, 1e150])
def test_units_whose_variances_would_not_fit_are_refused(rows, scale):
    with pytest.raises(ValueError, match="rescale"):
        SphericalGaussianMixture(4).fit(rows * scale)


def test_weights_count_as_repeats(rows):
    repeats = np.arange(len(rows)) % 4
    weighted = SphericalGaussianMixture(4).fit(rows, sample_weight=repeats)
    assert_allclose(
        weighted.means_, SphericalGaussianMixture(4).fit(np.repeat(rows, repeats, axis=0)).means_, atol=1e-3
    )


def test_a_constant_column(rows, mixture):
    model = SphericalGaussianMixture(4).fit(np.column_stack([rows, np.full(len(rows), 7)]))
    assert_allclose(model.means_, np.column_stack([mixture.means_, np.full(4, 7)]), atol=1e-2)


def test_duplicates_leave_the_other_components_alone(rows, mixture):
    extra = np.full((500, 8), 30.0)
    model = SphericalGaussianMixture(5).fit(np.vstack([rows, extra]))
    assert planted.line_up(model.means_, np.vstack([mixture.means_, extra[:1]]))[1] < 0.01
    assert np.isfinite(model.score(rows)) and model.covariances_.min() > 0


def test_a_shared_variance(rows):
    assert np.ptp(SphericalGaussianMixture(4, variance="shared").fit(rows).covariances_) == 0


def test_means_init_and_max_iter(rows, mixture):
    model = SphericalGaussianMixture(means_init=mixture.means_ + 0.5).fit(rows)
    assert model.report_.start == "given"
    assert_allclose(model.means_, mixture.means_, atol=1e-2)
    with pytest.warns(jr.FitWarning, match="did not converge"):
        assert not model.set_params(max_iter=1).fit(rows).converged_


@pytest.mark.parametrize("k", [4, 12])
def test_the_same_bits_on_any_number_of_threads(k):
    rows, _ = planted.mixture(60_000, 8, k)
    first, *others = (SphericalGaussianMixture(k, n_threads=n).fit(rows).means_ for n in (1, 2, 5))
    assert_array_equal(others, [first, first])


def test_the_em_loop_takes_a_python_step():
    gains = iter([1.0, -0.5, float("nan"), -0.01, 7.0])
    run = _core.run_em(lambda: next(gains), max_iter=10, tol=0.1)
    assert (run.n_iter, run.gain, run.converged) == (4, -0.01, True)
    assert not _core.run_em(lambda: 1.0, max_iter=3, tol=0.1).converged
    assert _core.run_em(lambda: 1 / 0, max_iter=0, tol=0.1).n_iter == 0
    with pytest.raises(ZeroDivisionError):
        _core.run_em(lambda: 1 / 0, max_iter=1, tol=0.1)


def test_a_model_pickles_with_its_family():
    model = pickle.loads(pickle.dumps(_core.MixtureModel(_core.Spherical(shared=True, least_variance=0.0))))
    assert model.n_parameters(size=3, n_features=5) == 2 + 15 + 1


def test_frames_pipelines_and_grid_search(rows):
    frame = pd.DataFrame(rows, columns=list("abcdefgh"))
    model = SphericalGaussianMixture(4).fit(frame)
    assert list(model.feature_names_in_) == list("abcdefgh")
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("hgfedcba")])
    pipeline = make_pipeline(StandardScaler(with_std=False), SphericalGaussianMixture())
    search = GridSearchCV(pipeline, {"sphericalgaussianmixture__n_components": [1, 2, 4]}, cv=2).fit(frame)
    assert search.best_estimator_[-1].n_components_ == 4


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"sample_weight": np.ones(3)}, "sample_weight has 3"),
        ({}, {"sample_weight": np.zeros(6000)}, "zero"),
        ({"n_components": 9, "refine": False}, {}, "at most as many"),
        ({"n_components": 6001}, {}, "n_samples=6000"),
        ({"n_components": "many"}, {}, "n_components"),
        ({"variance": "full"}, {}, "variance"),
        ({"means_init": np.ones((2, 3))}, {}, "3 columns"),
        ({"n_threads": 0}, {}, "n_threads"),
    ],
)
def test_bad_input(rows, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        SphericalGaussianMixture(**options).fit(rows, **arguments)
