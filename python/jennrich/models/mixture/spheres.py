"""The spherical family's part in a `Mixture`."""

from __future__ import annotations

import numpy as np

from ..._checks import Array
from ..._core import Mixture
from ..em import Candidate
from .covariance import Covariance

# Within these deviations, the least variance and the squares of far rows both fit in a float64.
_LEAST_SCALE = 1e-130
_MOST_SCALE = 1e130
# A deviation below 1e-12 of the data's own is a few thousand roundings of its values.
_LEAST_VARIANCE = 1e-24


def mixture_of(weights: Array, means: Array, variances: Array) -> Mixture:
    return Mixture(weights, means, dispersions=variances[:, None], tied=None)


def variances_of(mixture: Mixture) -> Array:
    return mixture.dispersions[:, 0]


def least_variance(covariance: Covariance) -> float:
    """What keeps the likelihood finite even if every component is a point."""
    scale = float(np.sqrt(covariance.mean_variance) or abs(covariance.mean).max() or 1)
    if not _LEAST_SCALE < scale < _MOST_SCALE:
        raise ValueError(
            f"The data's scale is {scale:.0e}, so its variances would not fit a float64; rescale it"
        )
    return _LEAST_VARIANCE * scale**2


def one_gaussian(covariance: Covariance, least_variance: float) -> Candidate[Mixture]:
    """The best single component, which needs neither algebra nor EM."""
    spread = covariance.mean_variance
    variance = max(spread, least_variance)
    log_likelihood = -len(covariance.mean) / 2 * (np.log(2 * np.pi * variance) + spread / variance)
    mixture = mixture_of(np.ones(1), covariance.mean[None], np.full(1, variance))
    return Candidate(mixture, "fallback", float(log_likelihood))
