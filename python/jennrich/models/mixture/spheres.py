"""The spherical family's part in a `Mixture`."""

from __future__ import annotations

import numpy as np

from ..._checks import Array
from ..._core import Mixture
from ..em import Candidate
from .columns import least_variances
from .covariance import Covariance


def mixture_of(weights: Array, means: Array, variances: Array) -> Mixture:
    return Mixture(weights, means, dispersions=variances[:, None], tied=None)


def variances_of(mixture: Mixture) -> Array:
    return mixture.dispersions[:, 0]


def least_variance(covariance: Covariance) -> float:
    deviation, size = np.sqrt(covariance.mean_variance), abs(covariance.mean).max()
    return float(least_variances(np.array([deviation]), np.array([size]))[0])


def one_gaussian(covariance: Covariance, least_variance: float) -> Candidate[Mixture]:
    """The best single component, which needs neither algebra nor EM."""
    spread = covariance.mean_variance
    variance = max(spread, least_variance)
    log_likelihood = -len(covariance.mean) / 2 * (np.log(2 * np.pi * variance) + spread / variance)
    mixture = mixture_of(np.ones(1), covariance.mean[None], np.full(1, variance))
    return Candidate(mixture, "fallback", float(log_likelihood))
