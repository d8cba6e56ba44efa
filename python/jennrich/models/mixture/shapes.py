"""The covariance types: each one's family, and its parameters in scikit-learn's shapes."""

from __future__ import annotations

import numpy as np

from ... import _core
from ..._checks import Array
from ..._core import Mixture, MixtureModel, Regularisation
from ...reports import CovarianceType

COVARIANCE_TYPES: tuple[CovarianceType, ...] = ("spherical", "diag", "tied", "full")


def model_of(kind: CovarianceType, regularisation: Regularisation | None = None) -> MixtureModel:
    """It takes gaps. Without a regularisation, it only scores."""
    if kind == "full":
        return MixtureModel(_core.Full(regularisation))
    if kind == "tied":
        return MixtureModel(_core.Tied(regularisation))
    return MixtureModel(_core.Diagonal(regularisation, is_spherical=kind == "spherical"))


def covariance_shape(kind: CovarianceType, size: int, n_features: int) -> tuple[int, ...]:
    square = (n_features, n_features)
    return {"spherical": (size,), "diag": (size, n_features), "tied": square, "full": (size, *square)}[kind]


def mixture_of(
    kind: CovarianceType, weights: Array, means: Array, covariances: Array, roots: Array | None = None
) -> Mixture:
    """For `model_of(kind)`. `roots` are the precisions' Cholesky factors, if they are known already."""
    size, n_features = means.shape
    if kind in ("spherical", "diag"):
        return Mixture(weights, means, np.broadcast_to(covariances.reshape(size, -1), means.shape), None)
    matrices = covariances.reshape(-1, n_features, n_features)
    if roots is None:
        packed = np.array([_core.pack_covariance(matrix) for matrix in matrices])
    else:
        whiteners = roots.reshape(matrices.shape).swapaxes(1, 2)
        packed = np.stack([matrices, whiteners], axis=1).reshape(len(matrices), -1)
    if kind == "tied":
        return Mixture(weights, means, np.zeros((size, 0)), packed[0])
    return Mixture(weights, means, packed, None)


def for_scoring(kind: CovarianceType, mixture: Mixture) -> Mixture:
    """For `model_of(kind)`, whichever route found it. The `Spherical` family keeps each variance once."""
    if kind != "spherical":
        return mixture
    return mixture_of(kind, mixture.weights, mixture.means, covariances_of(kind, mixture))


def _unpacked(mixture: Mixture) -> Array:
    """Each covariance, and then its whitener."""
    n_features = mixture.means.shape[1]
    if mixture.tied is not None:
        return mixture.tied.reshape(2, n_features, n_features)
    return mixture.dispersions.reshape(-1, 2, n_features, n_features).swapaxes(0, 1)


def covariances_of(kind: CovarianceType, mixture: Mixture) -> Array:
    if kind == "spherical":
        return mixture.dispersions[:, 0]
    return mixture.dispersions if kind == "diag" else _unpacked(mixture)[0]


def precision_roots_of(kind: CovarianceType, mixture: Mixture) -> Array:
    """scikit-learn's `precisions_cholesky_`."""
    if kind in ("spherical", "diag"):
        return covariances_of(kind, mixture) ** -0.5
    return _unpacked(mixture)[1].swapaxes(-1, -2)


def variances_of(kind: CovarianceType, covariances: Array, shape: tuple[int, ...]) -> Array:
    """Each component's variance in each column. `shape` is that of the means."""
    if kind in ("tied", "full"):
        return np.broadcast_to(np.diagonal(covariances, axis1=-2, axis2=-1), shape)
    return np.broadcast_to(covariances.reshape(shape[0], -1), shape)


def with_variances(kind: CovarianceType, weights: Array, means: Array, variances: Array) -> Mixture:
    """Components with no correlations. `variances` broadcasts to the shape of the means."""
    variances = np.broadcast_to(variances, means.shape)
    if kind == "spherical":
        return mixture_of(kind, weights, means, variances.mean(axis=1))
    if kind == "diag":
        return mixture_of(kind, weights, means, variances)
    if kind == "tied":
        return mixture_of(kind, weights, means, np.diag(np.einsum("k,kd->d", weights, variances)))
    return mixture_of(kind, weights, means, variances[:, :, None] * np.eye(means.shape[1]))


def converted(mixture: Mixture, kind: CovarianceType, target: CovarianceType) -> Mixture:
    """The nearest mixture of another type."""
    weights, means = mixture.weights, mixture.means
    covariances = covariances_of(kind, mixture)
    if (kind, target) == ("tied", "full"):
        assert mixture.tied is not None
        return Mixture(weights, means, np.tile(mixture.tied, (len(weights), 1)), None)
    if (kind, target) == ("full", "tied"):
        return mixture_of(target, weights, means, np.einsum("k,kij->ij", weights, covariances))
    if kind == target:
        return mixture
    return with_variances(target, weights, means, variances_of(kind, covariances, means.shape))


def picked(mixture: Mixture, components: Array) -> Mixture:
    """Those components, in that order, with the weights that they have."""
    return mixture._replace(
        weights=mixture.weights[components],
        means=mixture.means[components],
        dispersions=mixture.dispersions[components],
    )


def covariance_roots(kind: CovarianceType, covariances: Array, size: int) -> Array:
    """For each component: its deviations, or where columns are correlated, its Cholesky factor."""
    if kind in ("spherical", "diag"):
        return np.sqrt(covariances)
    return np.broadcast_to(np.linalg.cholesky(covariances), (size, *covariances.shape[-2:]))
