"""On exact population moments, recovery must be exact to rounding."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jennrich as jr
import planted
from jennrich import corrections

WEIGHTS = np.array([0.5, 0.25, 0.125, 0.125])
MEANS = np.random.default_rng(0).normal(0, 4, (4, 6))


def population(variances):
    """The corners of a cross have the first three moments of a spherical Gaussian."""
    cross = np.sqrt(6) * np.vstack([np.eye(6), -np.eye(6)])
    rows = np.vstack(
        [mean + np.sqrt(variance) * cross for mean, variance in zip(MEANS, variances, strict=True)]
    )
    return rows, np.repeat(WEIGHTS, 12)


@pytest.mark.parametrize("variances", [[2, 2, 2, 2], [1, 2, 0.5, 3]])
def test_the_gaussian_correction(variances):
    m = jr.Moments(6).update(*population(variances))
    noise = corrections.gaussian_noise(m.mean(), m.central(2), m.central(3), 4)
    M, T = corrections.spherical_gaussian(m.raw(2), m.raw(3), *noise)
    found = jr.decompose_symmetric(T, 4, second_moment=M, refine=False)
    order, distance = planted.line_up(found.vectors.T, MEANS)
    assert distance < 1e-10
    assert_allclose(found.weights[order], WEIGHTS)


@pytest.mark.parametrize(
    ("variance", "variances"), [("shared", [2, 2, 2, 2]), ("per_component", [1, 2, 0.5, 3])]
)
@pytest.mark.parametrize("from_moments", [False, True])
def test_the_mixture_on_centred_data(variance, variances, from_moments):
    (rows, weights), centre = population(variances), WEIGHTS @ MEANS
    model = jr.SphericalGaussianMixture(4, variance=variance, refine=False)
    if from_moments:
        model.fit(jr.Moments(6).update(rows - centre, weights))
    else:
        model.fit(rows - centre, sample_weight=weights)
    order, distance = planted.line_up(model.means_, MEANS - centre)
    assert distance < 1e-10
    assert_allclose(model.weights_[order], WEIGHTS)
    assert_allclose(model.covariances_[order], variances)


@pytest.mark.parametrize("alpha0", [0, 0.3, 5])
def test_the_dirichlet_correction_and_concentration(alpha0):
    topics = np.random.default_rng(0).dirichlet(np.ones(4), 4)
    triples = np.zeros((4, 4, 4))
    for i, j, k in itertools.product(range(4), repeat=3):  # three draws from Polya's urn
        later = (alpha0 * WEIGHTS[j] + (j == i)) * (alpha0 * WEIGHTS[k] + (k == i) + (k == j))
        triples[i, j, k] = WEIGHTS[i] * later / ((alpha0 + 1) * (alpha0 + 2))
    third = jr.contract(triples, topics, topics, topics)
    moments = third.sum(axis=(1, 2)), third.sum(axis=2), third
    M, T = corrections.dirichlet(*moments, alpha0)
    found = jr.decompose_symmetric(T, 4, second_moment=M, refine=False)
    order, distance = planted.line_up(found.vectors.T, topics)
    assert distance < 1e-8
    assert_allclose(found.weights[order], WEIGHTS / (alpha0 + 1))
    assert corrections.dirichlet_alpha0(*moments) == pytest.approx(alpha0, abs=1e-4)


@pytest.mark.parametrize("length", [3, 4])
def test_the_topic_model_on_every_possible_document(length):
    quarters, alpha = np.array([[2, 1, 1], [1, 2, 1], [1, 1, 2]]), [1, 1, 2]
    documents = list(itertools.product(range(3), repeat=length))
    repeats = np.zeros(len(documents), int)
    for topics in itertools.product(range(3), repeat=length):
        urn = np.prod([alpha[topic] + topics[:i].count(topic) for i, topic in enumerate(topics)])
        repeats += [urn * quarters[topics, words].prod() for words in documents]
    counts = np.repeat([np.bincount(words, minlength=3) for words in documents], repeats, axis=0)
    model = jr.LatentDirichletAllocation(3, alpha0=4, refine=False).fit(np.tile(counts, (20, 1)))
    pure = model.components_ - 0.01
    order, distance = planted.line_up(pure / pure.sum(axis=1, keepdims=True), quarters / 4)
    assert distance < 1e-8
    assert_allclose(model.doc_topic_prior_[order], alpha)
