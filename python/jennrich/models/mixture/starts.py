"""Starts for components of any shape. None of them depends on the columns' units."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._checks import Array
from ..._core import Mixture, MixtureModel, Spherical
from ...data import DENSE, ArraySource
from ...reports import CovarianceType
from ..em import Candidate
from ..evidence import Evidence
from ..search import Search
from ..three_views import ViewEstimate, Views, covariance_matrix
from . import shapes, spheres
from .columns import Columns, least_variances
from .many import SampleFit
from .options import MixtureOptions
from .spectrum import SpectralEvidence, correlation_spectrum

# The cube across the views costs k^3 a row. Beyond this size it would outweigh the rest of the fit.
MOST_THREE_VIEW_COMPONENTS = 48
# A start for EM is not worth more polishing steps than this.
_POLISH_STEPS = 10
# Sampling error can leave a column no variance within components. It keeps this part of its total.
_LEAST_WITHIN = 0.01
# Rows are standardised so many at a time, which keeps the temporaries in the cache.
_ROWS_AT_ONCE = 256
# Seeds get this part of each column's variance, which gives a row mostly to the nearest of them.
_SEED_VARIANCE = 0.25


def mixture_from_views(
    kind: CovarianceType, estimate: ViewEstimate, mean: Array, variances: Array
) -> Mixture:
    """Every component gets the variance that the means leave of each column's."""
    between = np.einsum("k,kd->d", estimate.weights, estimate.offsets**2)
    within = np.maximum(variances - between, _LEAST_WITHIN * variances)
    return shapes.with_variances(kind, estimate.weights, mean + estimate.offsets, within)


class Starts:
    def __init__(self, evidence: Evidence, columns: Columns, options: MixtureOptions) -> None:
        self._options = options
        self._evidence = evidence
        self._means = columns.means
        self.variances = columns.variances
        self._presence = columns.presence
        self._n_varying = int(np.count_nonzero(columns.deviations))
        self._seed = options.seed
        self._random = np.random.default_rng(options.seed)
        self._by_views: dict[int, ViewEstimate] = {}

    @cached_property
    def _filled(self) -> ArraySource:
        """The rows with their gaps at the mean. Known cells are stretched, to keep cross moments true."""
        chunk = self._evidence.chunk
        rows = chunk.rows
        if np.any(self._presence < 1):
            rows = self._means + np.nan_to_num(rows - self._means) / self._presence
        return ArraySource(DENSE, chunk.n_threads, False, rows, chunk.weights)

    @cached_property
    def covariance(self) -> Array:
        return covariance_matrix(self._filled)

    @cached_property
    def _views(self) -> Views:
        return Views(self.covariance)

    def size_shown(self) -> int:
        """The number of means that the correlations across views would take."""
        if self._n_varying < 3:
            return 1
        return min(self._views.size_shown(self._evidence.n_rows), MOST_THREE_VIEW_COMPONENTS)

    def spectrum(self, size: int) -> SpectralEvidence:
        """Of the correlations. It is left out where no start has needed them, and they are dear."""
        if "covariance" not in vars(self) and self._options.has_many(len(self._means)):
            return SpectralEvidence((), None)
        return correlation_spectrum(self.covariance, size, self._seed, self._evidence.chunk.n_threads)

    def single(self, kind: CovarianceType) -> Candidate[Mixture]:
        mixture = shapes.with_variances(kind, np.ones(1), self._means[None], self.variances)
        return Candidate(mixture, "fallback", method="splitting")

    def three_views(self, kind: CovarianceType, size: int) -> Candidate[Mixture] | None:
        """None where moments cannot identify that many components."""
        if not 1 < size <= min(self._n_varying // 3 + 1, MOST_THREE_VIEW_COMPONENTS):
            return None
        if size not in self._by_views:
            self._by_views[size] = self._views.solve(
                self._filled, size, polish_steps=_POLISH_STEPS, seed=self._seed
            )
        mixture = mixture_from_views(kind, self._by_views[size], self._means, self.variances)
        return Candidate(mixture, "jennrich", method="three views")

    def spheres(self, kind: CovarianceType, size: int, sample: Evidence) -> Candidate[Mixture]:
        """Spherical components, in columns of unit variance."""
        deviations = np.sqrt(self.variances)
        rows = np.empty(sample.chunk.rows.shape, np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            rows[part] = (sample.chunk.rows[part] - self._means) / deviations
        if np.any(self._presence < 1):
            np.nan_to_num(rows, copy=False)
        found = self._fit_spheres(replace(sample, chunk=sample.chunk._replace(rows=rows)), size)

        standard = found.parameters
        means = self._means + standard.means * deviations
        mixture = shapes.with_variances(kind, standard.weights, means, standard.dispersions * self.variances)
        return Candidate(mixture, found.start, n_moves=found.n_moves, method="spheres")

    def _fit_spheres(self, standard: Evidence, size: int) -> Candidate[Mixture]:
        n_features = len(self._means)
        options = replace(self._options, n_components=size, covariance_type="spherical", shared=True)
        if options.has_many(n_features):
            return SampleFit(standard.chunk, options, is_final=False).solve().answer
        least_variance = float(least_variances(np.ones(1), np.zeros(1))[0])
        search = Search(MixtureModel(Spherical(False, least_variance)), standard, self._seed)
        single = spheres.mixture_of(np.ones(1), np.zeros((1, n_features)), np.ones(1))
        return search.grow(Candidate(single, "fallback"), size, widest=True)

    def seeds(self, kind: CovarianceType, size: int) -> Candidate[Mixture]:
        """Random rows as the means."""
        rows = self._filled.rows
        means = rows[self._random.choice(len(rows), size, replace=size > len(rows))].astype(np.float64)
        mixture = shapes.with_variances(kind, np.full(size, 1 / size), means, _SEED_VARIANCE * self.variances)
        return Candidate(mixture, "fallback", method="seeds")
