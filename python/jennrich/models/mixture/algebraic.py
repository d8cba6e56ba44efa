"""The mixture that the first three moments determine."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core, corrections
from ..._checks import Array
from ..._messages import option
from ...data import Chunk, Source
from ...moments import Moments
from ...tensors.algebra import contract
from ...tensors.decomposition import solve_symmetric
from .survey import Spectrum, Survey

# Floors that keep a mixture usable when the moments give a component next to no weight, or no variance.
_LEAST_CONSTANT = 0.25
_LEAST_VARIANCE = 1e-3
# The polish need only get well below the moments' sampling error.
_POLISH_TOL = 1e-4


class Mixture(NamedTuple):
    weights: Array
    means: Array
    variances: Array

    def pick(self, indices: Array) -> Mixture:
        weights = self.weights[indices]
        return Mixture(weights / weights.sum(), self.means[indices], self.variances[indices])


class Estimate(NamedTuple):
    """A mixture from moments, and how well they bore it out.

    Attributes:
        converged, n_iter: Of the decomposition.
        residual: Its relative error, on the whitened third moment.
        is_clipped: Whether a scale or a variance had to be raised to its floor.
    """

    mixture: Mixture
    converged: bool
    n_iter: int
    residual: float
    is_clipped: bool


class NotIdentifiedError(ValueError):
    """The moments do not determine that many components."""


class Reduced(NamedTuple):
    """Central moments of z, the k - 1 leading coordinates, in units of the widest deviation.

    Attributes:
        skew: E[z (v'x)^2], averaged over the unit vectors v outside them.
    """

    third: Array
    skew: Array


def _frame(spectrum: Spectrum, n_components: int) -> tuple[Array, float]:
    if n_components > spectrum.n_varying:
        raise NotIdentifiedError(
            f"Moments identify at most as many components as there are varying features, "
            f"{spectrum.n_varying}, but {option('n_components')} is {n_components}. "
            "Fit the rows with refine=True."
        )
    return spectrum.vectors[:, : n_components - 1], float(np.sqrt(spectrum.values[0]))


def _cube(origin: Array, scale: float, basis: Array, chunk: Chunk) -> Array:
    return _core.projected_cube(chunk.block, origin, scale, basis, chunk.n_threads)


def reduce_rows(source: Source, survey: Survey, spectrum: Spectrum, n_components: int) -> Reduced:
    """One pass, at a cost of k^3 a row and never d^3."""
    basis, unit = _frame(spectrum, n_components)
    cube = source.reduce(partial(_cube, survey.mean, 1 / unit, basis)) / survey.weight
    return Reduced(cube[1:-1, 1:-1, 1:-1], cube[0, 1:-1, -1] / (spectrum.n_varying - n_components + 1))


def reduce_moments(moments: Moments, spectrum: Spectrum, n_components: int, n_threads: int | None) -> Reduced:
    basis, unit = _frame(spectrum, n_components)
    along = contract(moments.central(3), basis / unit, n_threads=n_threads) / unit**2
    third = contract(along, None, basis, basis, n_threads=n_threads)
    outside = np.trace(along, axis1=1, axis2=2) - np.trace(third, axis1=1, axis2=2)
    return Reduced(third, outside / (spectrum.n_varying - n_components + 1))


def solve(
    mean: Array,
    spectrum: Spectrum,
    reduced: Reduced,
    *,
    shared: bool,
    max_iter: int,
    seed: int,
    n_threads: int,
) -> Estimate:
    """Up to `max_iter` steps polish the decomposition against the moments, still without the rows."""
    k = len(reduced.skew) + 1
    basis, unit = _frame(spectrum, k)
    variance = spectrum.noise(k) / unit**2
    skew = np.concatenate([[variance], 0 * reduced.skew if shared else reduced.skew])
    second, third = corrections.with_constant(np.diag(spectrum.values[: k - 1] / unit**2), reduced.third)
    M, T = corrections.spherical_gaussian(second, third, variance, skew, noisy=np.arange(k) > 0)
    settings = _core.Settings(max_iter > 0, False, None, max_iter, _POLISH_TOL, seed, n_threads)
    try:
        found = solve_symmetric(T, M, k, settings)
    except _core.RankDeficientError as error:
        raise NotIdentifiedError(
            f"The moments do not show {k} affinely independent means. "
            f"Lower {option('n_components')}, or fit the rows with refine=True."
        ) from error

    # Each vector is (1, mean) but for sampling error, so its first entry corrects its scale.
    constant = np.maximum(found.vectors[0], _LEAST_CONSTANT)
    vectors, weights = found.vectors / constant, found.weights * constant**2
    weights /= weights.sum()
    variances = np.full(k, variance)
    if not shared:
        variances = np.linalg.lstsq(vectors * weights, skew, rcond=None)[0]
    floor = _LEAST_VARIANCE * variance
    is_clipped = bool(found.vectors[0].min() < _LEAST_CONSTANT or variances.min() < floor)
    means = mean + unit * np.einsum("ik,di->kd", vectors[1:], basis)
    mixture = Mixture(weights, means, np.maximum(variances, floor) * unit**2)
    report = found.report
    return Estimate(mixture, report.converged, report.n_iter, report.relative_error, is_clipped)
