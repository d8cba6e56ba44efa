"""A start that the caller gave."""

from __future__ import annotations

import numpy as np

from ..._checks import Array
from ..._core import Mixture
from ...reports import CovarianceType
from ..em import Candidate
from . import shapes, spheres
from .covariance import Covariance
from .options import MixtureOptions

# Components with this part of the data's variance give each row to its nearest mean.
_NARROW = 1e-8


def given_start(
    options: MixtureOptions, kind: CovarianceType, means: Array, variances: Array
) -> Candidate[Mixture]:
    """`variances` are those of the data's columns."""
    size, n_features = means.shape
    if n_features != len(variances):
        raise ValueError(f"means_init has {n_features} columns, but the data has {len(variances)}")
    weights = np.full(size, 1 / size) if options.weights_init is None else options.weights_init
    if options.precisions_init is None:
        return Candidate(shapes.with_variances(kind, weights, means, _NARROW * variances), "given")
    covariances = _inverses(options.precisions_init, kind, shapes.covariance_shape(kind, size, n_features))
    return Candidate(shapes.mixture_of(kind, weights, means, covariances), "given")


def given_spheres(options: MixtureOptions, means: Array, covariance: Covariance) -> Candidate[Mixture]:
    """The same, for the `Spherical` family."""
    variances = np.maximum(covariance.variances, spheres.least_variance(covariance))
    start = given_start(options, "spherical", means, variances)
    return start.restarted(start.parameters._replace(dispersions=start.parameters.dispersions[:, :1]))


def _inverses(precisions: Array, kind: CovarianceType, shape: tuple[int, ...]) -> Array:
    if precisions.shape != shape:
        raise ValueError(f"precisions_init must have shape {shape} for {kind!r}, but has {precisions.shape}")
    if kind in ("spherical", "diag"):
        if not precisions.min() > 0:
            raise ValueError("precisions_init must be positive")
        return 1 / precisions
    try:
        roots = np.linalg.inv(np.linalg.cholesky(precisions))
    except np.linalg.LinAlgError:
        raise ValueError("precisions_init must be positive definite") from None
    return roots.swapaxes(-1, -2) @ roots
