"""The mixture that the first three moments determine (Hsu and Kakade)."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core, corrections
from ..._checks import Array
from ..._core import Mixture
from ..._messages import option
from ...data import Chunk, Source
from ...moments import Moments
from ...tensors.algebra import contract
from ...tensors.decomposition import solve_symmetric
from ..em import Candidate
from . import spheres
from .options import MixtureOptions
from .spectrum import CovarianceSpectrum

# A vector's constant entry should be 1. Dividing by much less would throw its mean far from the data.
_LEAST_CONSTANT = 0.25
# Sampling error can make a variance negative. This part of the mean one keeps the component usable.
_LEAST_VARIANCE = 1e-3
# The polish need only get well below the moments' sampling error.
_POLISH_TOL = 1e-4
# In so many random slices, no two of even a thousand components have all their eigenvalues close.
_N_SLICES = 8


class Estimate(NamedTuple):
    """A mixture from moments, and how well they bore it out. The defaults are those of a closed form.

    Attributes:
        converged, n_iter: Of the decomposition.
        residual: Its relative error, on the whitened third moment.
        is_clipped: Whether a scale or a variance had to be raised to its floor.
    """

    mixture: Mixture
    converged: bool = True
    n_iter: int = 0
    residual: float = 0.0
    is_clipped: bool = False

    def as_start(self, spectrum: CovarianceSpectrum) -> Candidate[Mixture]:
        """The variances are the least certain part of the estimate, and EM finds them in one step."""
        weights, means = self.mixture.weights, self.mixture.means
        variances = np.full(len(weights), spectrum.noise(len(weights)))
        return Candidate(spheres.mixture_of(weights, means, variances), "jennrich")


class NotIdentifiedError(ValueError):
    """The moments do not determine that many components."""


class Projected(NamedTuple):
    """Third central moments of z, the k - 1 leading coordinates of x, in units of the widest deviation.

    Attributes:
        with_norm: E[z |x|^2].
    """

    third: Array
    with_norm: Array


def _frame(spectrum: CovarianceSpectrum, size: int) -> tuple[Array, float]:
    """The basis of z, and its unit."""
    if size > spectrum.n_varying:
        raise NotIdentifiedError(
            f"Moments identify at most as many components as there are varying features, "
            f"{spectrum.n_varying}, but {option('n_components')} is {size}. "
            "Fit the rows with refine=True."
        )
    return spectrum.vectors[:, : size - 1], float(np.sqrt(spectrum.values[0]))


def _cube(origin: Array, scale: float, basis: Array, chunk: Chunk) -> Array:
    return _core.projected_cube(origin, scale, basis, chunk)


def project_rows(source: Source, spectrum: CovarianceSpectrum, size: int) -> Projected:
    """One pass, at a cost of k^3 a row and never d^3."""
    basis, unit = _frame(spectrum, size)
    covariance = spectrum.covariance
    cube = source.reduce(partial(_cube, covariance.mean, 1 / unit, basis)) / covariance.weight
    return Projected(third=cube[1:-1, 1:-1, 1:-1], with_norm=cube[0, 1:-1, -1])


def project_moments(moments: Moments, spectrum: CovarianceSpectrum, size: int, n_threads: int) -> Projected:
    basis, unit = _frame(spectrum, size)
    along = contract(moments.central(3), basis / unit, n_threads=n_threads or None) / unit**2
    third = contract(along, None, basis, basis, n_threads=n_threads or None)
    return Projected(third, with_norm=np.trace(along, axis1=1, axis2=2))


def solve(
    spectrum: CovarianceSpectrum, projected: Projected, options: MixtureOptions, polish_steps: int
) -> Estimate:
    """With `options.refine`, up to `polish_steps` fit the decomposition to the moments, without the rows."""
    k = len(projected.third) + 1
    unit = _frame(spectrum, k)[1]

    # The noise: the sums of p[i] variance[i], and of p[i] variance[i] (1, mean[i]).
    variance = spectrum.noise(k) / unit**2
    skew = np.zeros(k)
    skew[0] = variance
    if not options.shared:
        along_means = np.diagonal(projected.third, axis1=1, axis2=2)
        skew[1:] = corrections.mean_outside(projected.with_norm, along_means, spectrum.n_varying)

    # Without it, the moments of (1, z) are sums of powers of the (1, mean[i]).
    second, third = corrections.with_constant(np.diag(spectrum.values[: k - 1] / unit**2), projected.third)
    M, T = corrections.spherical_gaussian(second, third, variance, skew, noisy=np.arange(k) > 0)
    max_iter = polish_steps if options.refine else 0
    try:
        found = solve_symmetric(
            T, M, k, max_iter=max_iter, tol=_POLISH_TOL, seed=options.seed, n_threads=options.n_threads
        )
    except _core.RankDeficientError as error:
        raise _dependent_means(k) from error

    report = found.report
    estimate = _from_terms(spectrum, found.weights, found.vectors, skew, shared=options.shared)
    return estimate._replace(converged=report.converged, n_iter=report.n_iter, residual=report.relative_error)


def solve_by_slices(
    source: Source, spectrum: CovarianceSpectrum, k: int, options: MixtureOptions
) -> Estimate:
    """From a few slices T(a, I, I) of the third moment, in one pass at a cost of k^2 a row."""
    basis, unit = _frame(spectrum, k)
    variance = spectrum.noise(k) / unit**2
    signal = spectrum.values[: k - 1] / unit**2 - variance
    if not signal[0] > 0:
        raise _dependent_means(k)
    # Whitening would blow up a direction that holds less than the noise's own sampling error.
    signal = np.maximum(signal, (spectrum.edge() - 1) / 2 * variance)

    # Each a is random after whitening, but leans on the directions with the least noise.
    mixes = np.random.default_rng(options.seed).standard_normal((k - 1, _N_SLICES))
    mixes /= np.sqrt(signal + variance)[:, None]
    covariance = spectrum.covariance
    sums = source.reduce(partial(_slices, covariance.mean, 1 / unit, basis, mixes))

    # The correction of `corrections.spherical_gaussian`, contracted with each a.
    skew = np.zeros(k)
    skew[0] = variance
    if not options.shared:
        skew[1:] = sums.with_outside / covariance.weight / (spectrum.n_varying - k + 1)
    along = np.pad(mixes.T, ((0, 0), (1, 0)))
    crossed = along[:, :, None] * skew
    noise = np.diag(np.arange(k) > 0) * (along * skew).sum(axis=1)[:, None, None]
    slices = sums.slices / covariance.weight - noise - crossed - crossed.transpose(0, 2, 1)

    # M is diagonal here. Whitened, the vectors sqrt(weight) (1, mean) are the slices' eigenvectors.
    roots = np.sqrt(np.r_[1, signal])
    found = _core.joint_eigenvectors(
        slices / np.outer(roots, roots), seed=options.seed, n_threads=options.n_threads
    )
    scales = np.copysign(np.maximum(abs(found.vectors[0]), _LEAST_CONSTANT**2 / np.sqrt(k)), found.vectors[0])
    vectors = roots[:, None] * found.vectors / scales
    estimate = _from_terms(spectrum, scales**2, vectors, skew, shared=options.shared)
    return estimate._replace(converged=found.converged, n_iter=found.n_iter, residual=found.residual)


def _slices(origin: Array, scale: float, basis: Array, mixes: Array, chunk: Chunk) -> _core.Slices:
    return _core.projected_slices(origin, scale, basis, mixes, chunk)


def _dependent_means(k: int) -> NotIdentifiedError:
    return NotIdentifiedError(
        f"The moments do not show {k} affinely independent means. "
        f"Lower {option('n_components')}, or fit the rows with refine=True."
    )


def _from_terms(
    spectrum: CovarianceSpectrum, weights: Array, vectors: Array, skew: Array, *, shared: bool
) -> Estimate:
    """Each vector is (1, mean) but for sampling error, so its first entry corrects its scale."""
    k = len(weights)
    basis, unit = _frame(spectrum, k)
    is_clipped = vectors[0].min() < _LEAST_CONSTANT
    constant = np.maximum(vectors[0], _LEAST_CONSTANT)
    vectors = vectors / constant
    weights = weights * constant**2
    weights /= weights.sum()
    means = spectrum.covariance.mean + unit * np.einsum("ik,di->kd", vectors[1:], basis)

    # With the weights and means known, the skew is linear in the variances.
    variances = np.full(k, skew[0])
    if not shared:
        variances = np.linalg.lstsq(vectors * weights, skew, rcond=None)[0]
    floor = _LEAST_VARIANCE * skew[0]
    mixture = spheres.mixture_of(weights, means, np.maximum(variances, floor) * unit**2)
    return Estimate(mixture, is_clipped=bool(is_clipped or variances.min() < floor))
