"""Each model's moment corrections: from raw moments to

    M = sum of w[i] a[i] a[i]',    T = sum of w[i] a[i] (x) a[i] (x) a[i],

which `decompose_symmetric(T, k, second_moment=M)` solves for the weights w and vectors a.
"""

from __future__ import annotations

import numpy as np

from ._checks import Array
from .tensors.algebra import contract
from .whitening import whiten

__all__ = [
    "dirichlet",
    "dirichlet_alpha0",
    "gaussian_noise",
    "spherical_gaussian",
    "three_ways",
    "with_constant",
]


def three_ways(vector: Array, matrix: Array) -> Array:
    """The outer product with a symmetric matrix, summed over the vector's three positions."""
    total: Array = vector[:, None, None] * matrix
    total += vector[:, None] * matrix[:, None]
    total += vector * matrix[:, :, None]
    return total


def with_constant(covariance: Array, third_central: Array) -> tuple[Array, Array]:
    """The second and third raw moments of y = (1, x - mean).

    Whitening needs linearly independent vectors, which the means of centred data never are. With the
    constant in front they need only be affinely independent.
    """
    size = len(covariance) + 1
    second = np.eye(size)
    second[1:, 1:] = covariance
    third = np.empty((size, size, size))
    third[0] = third[:, 0] = third[:, :, 0] = second
    third[1:, 1:, 1:] = third_central
    return second, third


def mean_outside(total: Array | float, along_means: Array, n_features: int) -> Array:
    """A mean over the directions that the centred means of a mixture miss, where there is only noise.

    Args:
        total: The sum over all `n_features` directions.
        along_means: On the last axis, the value in each direction of the means' span.
    """
    return (total - along_means.sum(axis=-1)) / (n_features - along_means.shape[-1])


def gaussian_noise(
    mean: Array, covariance: Array, third_central: Array, n_components: int
) -> tuple[float, Array]:
    """The `variance` and `skew` of a mixture of spherical Gaussians, from the directions that its means miss.

    Returns:
        The sum of p[i] variance[i], and the sum of p[i] variance[i] mean[i].
    """
    if not 1 <= n_components <= len(mean):
        raise ValueError(
            f"n_components must be between 1 and the {len(mean)} features, but is {n_components}"
        )
    values, vectors = np.linalg.eigh(covariance)
    leading = slice(len(mean) - n_components + 1, None)
    variance = float(mean_outside(values.sum(), values[leading], len(mean)))
    # E[(x - mean) (v'(x - mean))^2], summed over all directions v, and for each of the leading ones.
    total = np.trace(third_central, axis1=1, axis2=2)
    along_means = (third_central @ vectors[:, leading] * vectors[:, leading]).sum(axis=1)
    return variance, variance * mean + mean_outside(total, along_means, len(mean))


def spherical_gaussian(
    second: Array, third: Array, variance: float, skew: Array, noisy: Array | None = None
) -> tuple[Array, Array]:
    """(M, T) for a mixture of spherical Gaussians: w are its weights and a its means.

    Args:
        second, third: Raw moments.
        variance, skew: As from `gaussian_noise`. If the components share one variance, `skew` is that
            variance times the mean.
        noisy: Which coordinates have noise, if not all. The constant of `with_constant` has none.
    """
    noise = np.eye(len(second)) if noisy is None else np.diag(np.asarray(noisy, float))
    return second - variance * noise, third - three_ways(skew, noise)


def dirichlet(first: Array, second: Array, third: Array, alpha0: float) -> tuple[Array, Array]:
    """(M, T) for latent Dirichlet allocation: w are alpha / (alpha0 (alpha0 + 1)) and a the topics.

    Args:
        first, second, third: The raw moments of one, two and three distinct one-hot words of a document, or
            the same under any linear map.
        alpha0: The sum of the prior. At 0, each document has one topic, and w are the topics' probabilities.
    """
    squared = np.outer(first, first)
    M = second - alpha0 / (alpha0 + 1) * squared
    T = third - alpha0 / (alpha0 + 2) * three_ways(first, second - 2 * alpha0 / (3 * (alpha0 + 1)) * squared)
    return M, T * ((alpha0 + 2) / 2)


def dirichlet_alpha0(first: Array, second: Array, third: Array) -> float | None:
    """The `alpha0` of the raw moments that `dirichlet` takes, under a map to as many dimensions as topics.

    Centred and whitened, the topics are the corners of a simplex. Whatever their weights, the third moment's
    squared norm then exceeds that of its trace by (k - 1)(k - 2) * 4 (alpha0 + 1) / (alpha0 + 2)^2.

    Returns:
        None if the moments do not determine it, as with fewer than three topics.
    """
    k = len(first)
    if k < 3:
        return None
    squared = np.outer(first, first)
    W = whiten(second - squared, k - 1).map
    skew = contract(third - three_ways(first, second - 2 / 3 * squared), W, W, W)
    excess = float(np.square(skew).sum() - np.square(np.trace(skew)).sum()) / ((k - 1) * (k - 2))
    if not excess > 0:
        return None
    return 0.0 if excess >= 1 else 2 * (1 + (1 - excess) ** 0.5) / excess - 2
