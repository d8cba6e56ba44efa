"""The covariance's leading eigenpairs, and what they say of a mixture of spheres.

k means raise k - 1 eigenvalues above a flat floor, which is the variance within the components.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import _core, corrections
from ..._checks import Array
from ..._core import Mixture
from ..._doubts import are_accurate
from ...tensors.algebra import contract
from .covariance import Covariance
from .options import MixtureOptions

# Eigenvalues are known to within this part of the trace.
_ROUNDING = 4 * float(np.finfo(float).eps)
# What is left of the trace after taking out the means has few digits below this part of it.
_LEAST_WITHIN = 1000 * _ROUNDING
# Unequal variances act like fewer rows: so many times fewer when counting the means, and when rejecting
# the model, which must be surer.
COUNTING_SLACK = 2
REJECTING_SLACK = 3
# With this part of the means' directions above the noise, Jennrich's algorithm finds most of the means.
_MOST_RAISED = 0.75
# Lanczos's products with the covariance. Where each is dear and EM follows, a rough subspace will do.
_PRODUCTS = 9
_ROUGH_PRODUCTS = 4
# Eigenvalues that only a report needs are not worth more.
_MOST_REPORTED = 66


class WithinClusters(NamedTuple):
    """What a mixture's means leave of the covariance.

    Attributes:
        values: Its leading eigenvalues, descending.
        anisotropy: The largest over the mean of all. None if that is lost in rounding.
    """

    values: Array
    trace: float
    anisotropy: float | None


class SpectralEvidence(NamedTuple):
    """What the report says of a spectrum."""

    values: tuple[float, ...]
    eigengap: float | None
    anisotropy: float | None = None


def _product(a: Array, b: Array) -> Array:
    """a @ b. BLAS would leave its threads spinning, in the way of the next pass."""
    return np.asarray(contract(a[None], None, None, b, n_threads=1)[0]) if b.size else a @ b


def _eigenvalues(matrix: Array) -> Array:
    """Descending, and likewise without BLAS."""
    if not (size := len(matrix)):
        return np.zeros(0)
    symmetric = (matrix + matrix.T) / 2
    return _core.leading_eigenpairs(
        symmetric, size=size, count=size, n_products=1, seed=0, n_threads=1
    ).values


def _gap(values: Array, size: int, trace: float) -> float | None:
    if not 1 < size <= len(values):
        return None
    return float(values[size - 2] / max(values[size - 1], _ROUNDING * trace))


@dataclass(frozen=True)
class CovarianceSpectrum:
    values: Array
    vectors: Array
    residuals: Array
    covariance: Covariance
    trace: float

    @property
    def n_varying(self) -> int:
        return self.covariance.n_varying

    def noise(self, size: int) -> float:
        """The mean variance outside the span of that many means."""
        variance = corrections.mean_outside(self.trace, self.values[: size - 1], self.n_varying)
        return max(float(variance), _ROUNDING * self.trace)

    def edge(self, slack: float = 1) -> float:
        """The largest eigenvalue that sampling gives unit spherical noise, on `slack` times fewer rows."""
        n_rows = self.covariance.n_effective / slack
        return _core.noise_edge(n_rows, self.n_varying, margin=1) / n_rows

    def shows(self, size: int) -> bool:
        """Whether it looks like that many spherical clusters."""
        return self.has_floor(size, n_raised=size - 1)

    def shows_most(self, size: int) -> bool:
        """The same, but the narrowest directions between the means may be lost in the noise."""
        return self.has_floor(size, n_raised=round(_MOST_RAISED * (size - 1)))

    def has_floor(self, size: int, n_raised: int = 0) -> bool:
        """Whether it is flat outside the span of that many means, with `n_raised` values above that."""
        if size > self.n_varying:
            return False
        floor = self.noise(size)
        is_raised = n_raised == 0 or self.values[n_raised - 1] > self.edge() * floor
        is_flat = self.values[size - 1] <= self.edge(REJECTING_SLACK) * floor
        return bool(is_raised and is_flat)

    def suggested_size(self, most: int) -> int:
        """The first size whose floor is flat, or else the largest that can be judged."""
        largest = max(1, min(most, len(self.values)))
        edge = self.edge(COUNTING_SLACK)
        for size in range(1, largest):
            if self.values[size - 1] <= edge * self.noise(size):
                return size
        return largest

    def evidence(self, mixture: Mixture, within: WithinClusters) -> SpectralEvidence:
        gap = _gap(self.values, len(mixture.weights), self.trace)
        return SpectralEvidence(tuple(self.values.tolist()), gap, within.anisotropy)

    def has_converged(self, count: int) -> bool:
        return are_accurate(self.values[:count], self.residuals[:count])

    def within_clusters(self, mixture: Mixture) -> WithinClusters:
        offsets = (mixture.means - self.covariance.mean) * np.sqrt(mixture.weights)[:, None]
        along = _product(offsets, self.vectors)
        within = np.diag(self.values) - _product(along.T, along)
        values = _eigenvalues(within)
        trace = float(self.trace - np.square(offsets).sum())
        if not trace > _LEAST_WITHIN * self.trace:
            return WithinClusters(values, trace, anisotropy=None)
        return WithinClusters(values, trace, anisotropy=max(1.0, float(values[0] / trace * self.n_varying)))

    def leaves_spheres(self, mixture: Mixture) -> bool:
        """Whether the clusters about these means are seen to be as round as sampling allows."""
        anisotropy = self.within_clusters(mixture).anisotropy
        return anisotropy is None or anisotropy <= self.edge(REJECTING_SLACK)


def find_spectrum(
    covariance: Covariance, options: MixtureOptions, *, rough: bool = False
) -> CovarianceSpectrum:
    """The eigenpairs of the largest size's means, and three of the floor."""
    n_features = len(covariance.mean)
    count = min(options.most + 2, covariance.n_varying)
    if count == 0:
        return CovarianceSpectrum(np.zeros(0), np.zeros((n_features, 0)), np.zeros(0), covariance, trace=0.0)
    stored = covariance.scatter if isinstance(covariance.scatter, np.ndarray) else None
    matrix = covariance.scatter_times if stored is None else stored
    found = _core.leading_eigenpairs(
        matrix,
        size=n_features,
        count=count,
        n_products=_ROUGH_PRODUCTS if rough or (stored is None and options.refine) else _PRODUCTS,
        seed=options.seed,
        n_threads=options.n_threads,
    )
    values, residuals = found.values / covariance.weight, found.residuals / covariance.weight
    return CovarianceSpectrum(values, found.vectors, residuals, covariance, float(covariance.variances.sum()))


def correlation_spectrum(covariance: Array, size: int, seed: int, n_threads: int) -> SpectralEvidence:
    """Of the varying columns, each in its own unit."""
    varying = np.flatnonzero(np.diag(covariance))
    if not len(varying):
        return SpectralEvidence((), None)
    scales = np.diag(covariance)[varying] ** -0.5
    values = _core.leading_eigenpairs(
        covariance[np.ix_(varying, varying)] * np.outer(scales, scales),
        size=len(varying),
        count=min(size + 2, len(varying), _MOST_REPORTED),
        n_products=_ROUGH_PRODUCTS,
        seed=seed,
        n_threads=n_threads,
    ).values
    return SpectralEvidence(tuple(values.tolist()), _gap(values, size, len(varying)))
