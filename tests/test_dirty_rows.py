"""Both mixtures, on rows with gross values, rare clusters, rounding and repeats."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jennrich as jr
import planted

pytestmark = pytest.mark.parametrize("Mixture", [jr.GaussianMixture, jr.SphericalGaussianMixture])


def clusters(n_rows, n_features, k, seed=0):
    rows, (_, means, _) = planted.mixture(n_rows, n_features, k, 14 if k <= n_features else 40, seed=seed)
    return rows, means


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize(
    ("code", "count"), [(-9999, 1), (-9999, 60), (9999, 900), (2**31 - 1, 5), (-1.79e308, 2)]
)
def test_gross_values_are_set_aside_and_are_the_least_likely(Mixture, k, code, count):
    rows, means = clusters(3000, 5, 3)
    rows[:count, 2] = code
    frame = pd.DataFrame(rows, columns=list("abcde"))
    with pytest.warns(jr.FitWarning, match=rf"{count} row\(s\) had no part .* column 'c'"):
        model = Mixture(k).fit(frame)
    assert model.report_.n_set_aside == count and planted.line_up(model.means_, means)[1] < 0.2
    assert set(model.score_samples(frame).argsort()[:count]) == set(range(count))


@pytest.mark.parametrize("k", [2, "auto"])
def test_a_slip_too_small_for_a_gap_gets_no_component(Mixture, k):
    means = np.array([[0, 0], [5, 5]])
    rows = np.random.default_rng(0).normal(size=(200, 2)) + means[np.arange(200) % 2]
    rows[7] = 30, -22
    with pytest.warns(jr.FitWarning, match="1 row"):
        model = Mixture(k).fit(rows)
    assert planted.line_up(model.means_, means)[1] < 0.4 and model.score_samples(rows).argmin() == 7


def test_gross_values_in_a_stream_and_outside_its_sample(Mixture):
    rows, means = clusters(300_000, 4, 3)
    rows[[5, 250_000], [0, 3]] = 1e30, -1e9
    with pytest.warns(jr.FitWarning, match="2 row"):
        model = Mixture(3).fit(lambda: iter(np.array_split(rows, 9)))
    assert planted.line_up(model.means_, means)[1] < 0.03 and model.report_.n_rows == 300_000


def test_a_gross_row_of_no_weight_is_nothing(Mixture):
    rows, means = clusters(2000, 4, 3)
    rows[0] = 1e200
    model = Mixture(3).fit(rows, sample_weight=np.arange(2000) > 0)
    assert planted.line_up(model.means_, means)[1] < 0.2


def test_heavy_tails_are_not_gross(Mixture):
    rows = np.random.default_rng(0).lognormal(size=(20_000, 3))
    assert Mixture(2).fit(rows).report_.n_set_aside == 0


@pytest.mark.parametrize("k", [4, "auto"])
@pytest.mark.parametrize("distance", [40, 1000])
def test_a_rare_cluster_is_found_though_the_sample_misses_it(Mixture, k, distance):
    rows, means = clusters(400_000, 2, 3)
    rare = means.max(axis=0) + distance / np.sqrt(2)
    rows[::16_000] = rare + np.random.default_rng(1).normal(size=(25, 2))
    model = Mixture(k).fit(rows)
    assert planted.line_up(model.means_, np.vstack([means, rare]))[1] < 0.7
    assert model.weights_[-1] == pytest.approx(25 / 400_000, rel=0.01)


def test_a_rare_far_cluster_takes_no_component_that_the_rest_needs(Mixture):
    rows, means = clusters(20_000, 4, 3)
    rows[:20] += 1e4
    with pytest.warns(jr.FitWarning, match="20 row"):
        assert planted.line_up(Mixture(3).fit(rows).means_, means)[1] < 0.1


@pytest.mark.parametrize(("n_rows", "n_features"), [(400, 3), (6000, 25)])
def test_one_wide_cluster_does_not_merge_the_others(Mixture, n_rows, n_features):
    rows, means = clusters(n_rows, n_features, 3)
    wide = 100 * np.random.default_rng(1).normal(size=(n_rows // 3, n_features))
    model = Mixture(4).fit(np.vstack([rows, wide]))
    assert np.linalg.norm(means[:, None] - model.means_, axis=2).min(axis=1).max() < 0.5


@pytest.mark.parametrize("step", [0.5, 1, 2])
def test_rounding_adds_no_components(Mixture, step):
    rows, _ = clusters(5000, 2, 2)
    assert Mixture().fit(np.round(rows / step) * step).n_components_ == 2


def test_repeats_add_no_components_and_weights_are_repeats(Mixture):
    rows, _ = clusters(500, 4, 3)
    counts = np.random.default_rng(0).integers(5, 15, 500)
    repeated, weighted = Mixture().fit(rows.repeat(counts, axis=0)), Mixture().fit(rows, sample_weight=counts)
    assert repeated.n_components_ == 3
    assert_allclose(repeated.means_, weighted.means_, atol=1e-6)


def test_a_far_row_of_high_frequency_is_no_outlier(Mixture):
    rows = np.vstack([np.random.default_rng(0).normal(size=(60, 2)), [9, 9]])
    model = Mixture(2).fit(rows, sample_weight=np.r_[np.full(60, 100), 200])
    assert_allclose(model.means_[1], [9, 9], atol=1e-6)


def test_a_histogram_is_worth_its_counts(Mixture):
    random = np.random.default_rng(0)
    counts, edges = np.histogram(random.normal(size=9000) + np.repeat([0, 6, 13], [5000, 3000, 1000]), 25)
    model = Mixture().fit((edges[1:] + edges[:-1])[:, None] / 2, sample_weight=counts)
    assert_allclose(model.means_.ravel(), [0, 6, 13], atol=0.1)


@pytest.mark.parametrize("share", [0.2, 0.9, 0.97])
def test_rows_of_zeros_are_one_component(Mixture, share):
    rows, means = clusters(10_000, 6, 3)
    rows[: int(share * 10_000)] = 0
    assert planted.line_up(Mixture().fit(rows).means_, np.vstack([means, np.zeros(6)]))[1] < 0.6


def test_a_column_of_flags_or_of_mostly_zeros_adds_no_components(Mixture):
    rows, _ = clusters(3000, 4, 3)
    random = np.random.default_rng(1)
    extras = random.random(3000) < 0.3, random.normal(size=3000) * (random.random(3000) < 0.5)
    padded = np.column_stack([rows, *extras]) * [1, 1, 1, 1, 2, 1.4]
    if Mixture is jr.SphericalGaussianMixture:
        padded = padded[:, :5]
    assert Mixture().fit(padded).n_components_ == 3


@pytest.mark.parametrize("weight", [1e-200, 1e50])
def test_only_the_ratios_of_weights_matter(Mixture, weight):
    rows, means = clusters(30_000, 3, 3)
    assert planted.line_up(Mixture().fit(rows, sample_weight=np.full(30_000, weight)).means_, means)[1] < 0.1
