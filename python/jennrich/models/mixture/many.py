"""The route to many spherical components: a start and a search on a sample, then truncated EM on all rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core import Mixture, MixtureModel, Spherical
from ...data import DENSE, ArraySource, Chunk, Source
from ...data.sample import Sample, sample_of
from ...reports import StartTrial
from .. import em
from ..em import Candidate
from . import algebraic, pairs, spheres
from .algebraic import NotIdentifiedError
from .covariance import first_pass
from .options import MixtureOptions
from .regrouping import Grouping, Regrouping, estimation_loss
from .route import Route, Solution, check_size, given_start, moment_start
from .spectrum import CovarianceSpectrum, WithinClusters, find_spectrum
from .truncated import TruncatedModel

# Up to this many components, the more thorough search of route.py is affordable.
_MOST_SEARCHED_THOROUGHLY = 64
# In wide rows it is dearer, and from this many components on, most are out of any one row's reach.
_WIDE = 32
_MANY_IF_WIDE = 20
# The sample shows even a component of a tenth of the mean weight, with 20 rows.
_SAMPLE_ROWS_A_COMPONENT = 200
_LEAST_SAMPLE_ROWS = 8000
# Means fewer deviations apart than this share rows, and it takes so many times more rows to tell them apart.
_OVERLAPPING = 6
_MORE_ROWS = 16
# As float64. It leaves 64 rows each to a thousand components of 1,024 features.
_MOST_SAMPLE_BYTES = 1 << 29
# Enough to know the spread of the log densities to about a tenth.
_SPREAD_ROWS = 200
# The estimator's default, which here stands for the sampling error.
_DEFAULT_TOL = 1e-3


def route_for(source: Source, options: MixtureOptions) -> Route | ManyRoute:
    """A source that does not know its width yet may take one more pass for it."""
    if _is_many(options, source.n_features or math.inf):
        draw = _draw(source, options, _sample_rows(options))
        if _is_many(options, source.n_features):
            return ManyRoute(source, options, draw)
    return Route(source, options)


def _is_many(options: MixtureOptions, n_features: float) -> bool:
    is_wide = n_features >= _WIDE and (options.n_components or 0) >= _MANY_IF_WIDE
    return is_wide or options.most > _MOST_SEARCHED_THOROUGHLY


def stopping_gain(tol: float | None, n_parameters: int, n_rows: float, spread: float) -> float:
    """The gain below which EM stops: half the sampling error, of the parameters or of the likelihood itself.

    Args:
        spread: The deviation of the rows' log densities, or zero to leave the latter error out.
    """
    if tol is not None and tol != _DEFAULT_TOL:
        return tol
    return max(estimation_loss(n_parameters, n_rows), spread / math.sqrt(n_rows)) / 2


def quick_mixture(sample: Chunk, size: int, seed: int, *, shared: bool = True) -> Candidate[Mixture]:
    """A good spherical mixture of rows in memory, as a start for another family, and what it grew from."""
    options = MixtureOptions(
        n_components=size,
        max_components=size,
        shared=shared,
        refine=True,
        means_init=None,
        max_iter=1,
        tol=0,
        seed=seed,
        n_threads=sample.n_threads,
    )
    return SampleFit(sample, options, is_final=False).solve().answer


@dataclass(frozen=True)
class _SampleSpectrum(CovarianceSpectrum):
    """Of a sample, so it can be set only against the means that were `fitted` to the same rows."""

    fitted: Mixture

    def within_clusters(self, mixture: Mixture) -> WithinClusters:
        return super().within_clusters(self.fitted)


class SampleFit:
    """All that happens on the sample: the moments, a competing start if they fail, and the moves."""

    def __init__(self, sample: Chunk, options: MixtureOptions, *, is_final: bool) -> None:
        self.options = options
        self._source = ArraySource(DENSE, options.n_threads, False, sample.rows, sample.weights)
        covariance = first_pass(self._source, options.most, options.seed)[0]
        self.spectrum = find_spectrum(covariance, options, rough=True)
        least_variance = spheres.least_variance(covariance)
        self.model = TruncatedModel(MixtureModel(Spherical(options.shared, least_variance)))
        self.single = spheres.one_gaussian(covariance, least_variance)
        self.search = Regrouping(
            self.model, sample, self.spectrum, shared=options.shared, seed=options.seed, is_final=is_final
        )
        self._losers: list[StartTrial] = []

    def solve(self) -> Solution:
        options = self.options
        if options.means_init is not None:
            return Solution(given_start(options.means_init, self.single))
        return self._choose_size() if options.n_components is None else self._of_size(options.n_components)

    def _of_size(self, size: int) -> Solution:
        search = self.search
        algebraic = self._from_moments(size)
        if algebraic is not None and self._holds(algebraic):
            return Solution(algebraic.candidate, searched=algebraic.candidate.n_moves > 0)
        best = self._better(algebraic, search.swap(search.grow(self.single, size)))
        return Solution(best.candidate, searched=True, losers=tuple(self._losers))

    def _choose_size(self) -> Solution:
        search = self.search
        most = search.most_components(self.options.max_components)
        size = self.spectrum.suggested_size(most)
        first = self._from_moments(size) or search.refine(self.single)
        best = search.resize(
            first if self._holds(first) else search.try_larger(first, self.single, most), most
        )
        answer = search.resize(search.swap(best), most).candidate
        if len(answer.parameters.weights) != size:
            # The algebraic solution, if there was one, was of another size.
            answer = replace(answer, start="fallback")
        if answer.start != first.candidate.start:
            self._losers.append(first.candidate.trial)
        return Solution(
            answer, searched=True, losers=tuple(self._losers), size_trials=search.size_trials, most_tried=most
        )

    def _from_moments(self, size: int) -> Grouping | None:
        """Jennrich's answer, with what its noise cost it mended. None if the spectrum rules it out."""
        if size == 1 or not self.spectrum.shows_most(size):
            return None
        try:
            estimate = algebraic.solve_by_slices(self._source, self.spectrum, size, self.options)
        except NotIdentifiedError:
            return None
        return self.search.swap(self.search.refine(moment_start(estimate, self.spectrum)))

    def _holds(self, grouping: Grouping) -> bool:
        return grouping.size > 1 and self.spectrum.leaves_spheres(grouping.mixture)

    def _better(self, holder: Grouping | None, rival: Grouping) -> Grouping:
        if holder is None:
            return rival
        winner, loser = (rival, holder) if self.search.beats(rival, holder) else (holder, rival)
        self._losers.append(loser.candidate.trial)
        return winner


class _Draw(NamedTuple):
    """A sample, and the sums of all rows' weights and of their squares."""

    sample: Sample
    weight: float
    squared_weight: float

    def merge(self, other: _Draw) -> _Draw:
        sample = self.sample.merge(other.sample)
        return _Draw(sample, self.weight + other.weight, self.squared_weight + other.squared_weight)


def _sample_rows(options: MixtureOptions) -> int:
    return max(_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS_A_COMPONENT * options.most)


def _draw_from(n_rows: int, seed: int, chunk: Chunk) -> _Draw:
    sample = sample_of(chunk, DENSE, min(_MOST_SAMPLE_BYTES, 8 * n_rows * chunk.rows.shape[1]), seed)
    if chunk.weights is None:
        return _Draw(sample, len(chunk.rows), len(chunk.rows))
    return _Draw(sample, float(chunk.weights.sum()), float(np.square(chunk.weights).sum()))


def _draw(source: Source, options: MixtureOptions, n_rows: int) -> _Draw:
    draw = source.reduce(partial(_draw_from, n_rows, options.seed), _Draw.merge)
    if not draw.squared_weight > 0:
        raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
    return draw


class ManyRoute:
    """Has the face of `Route`. Making one takes the sample's first two moments."""

    def __init__(self, source: Source, options: MixtureOptions, draw: _Draw) -> None:
        check_size(source, options)
        self.source = source
        self.options = options
        self._n_effective = draw.weight / draw.squared_weight * draw.weight
        self._take(draw.sample, is_final=draw.sample.is_everything)

    def _take(self, sample: Sample, *, is_final: bool) -> None:
        self._sample = sample.chunk(self.options.n_threads)
        self._has_all_rows = sample.is_everything
        self._could_grow = not sample.is_everything and sample.most_bytes < _MOST_SAMPLE_BYTES
        try:
            self._fit = SampleFit(self._sample, self.options, is_final=is_final)
        except ValueError:
            # A pass over the source tells of a bad value by its place there, not in the sample.
            self.source.reduce(partial(_core.scatter, diagonal=True), _core.merge_scatters)
            raise
        self.model = self._fit.model.exact
        self.spectrum = self._fit.spectrum

    def solve(self) -> Solution:
        found = self._fit.solve()
        if self._could_grow and self._needs_more_rows(found.answer):
            draw = _draw(self.source, self.options, _MORE_ROWS * _sample_rows(self.options))
            self._take(draw.sample, is_final=True)
            found = self._fit.solve()

        fitted = found.answer.parameters
        # Steps on a sample, or within shortlists, say nothing of all the rows.
        start = found.answer.restarted(fitted)
        if start.start == "given":
            fitted = self._fit.model.fit(fitted, self._sample, 1, 0).parameters
        tol = self._tolerance(fitted)
        self.options = replace(self.options, tol=tol)
        if not self._has_all_rows:
            self.spectrum = _SampleSpectrum(**vars(self.spectrum), fitted=fitted)
        answer = em.by_passes(self._fit.model, self.source, start, self.options.max_iter, tol)
        return replace(found, answer=answer)

    def _needs_more_rows(self, answer: Candidate[Mixture]) -> bool:
        """Whether the clusters may well be spheres, but overlap, or one seems too small for the sample."""
        mixture = answer.parameters
        if answer.start == "given" or len(mixture.weights) == 1:
            return False
        if not (self.spectrum.has_floor(len(mixture.weights)) or self.spectrum.leaves_spheres(mixture)):
            return False
        overlaps = pairs.typical_gap(mixture, self.options.n_threads) < _OVERLAPPING
        return overlaps or self._fit.search.has_spare(mixture)

    def _tolerance(self, fitted: Mixture) -> float:
        """Spheres have an optimum to be found. On other rows, EM drifts among tilings that are as good."""
        spread = 0.0
        if not self.spectrum.leaves_spheres(fitted):
            few = Chunk(self._sample.rows[:: math.ceil(len(self._sample.rows) / _SPREAD_ROWS)], None, 1)
            # The quantiles one deviation out, which an outlier does not move.
            low, high = np.quantile(self.model.log_densities(fitted, few), [0.16, 0.84])
            spread = float(high - low) / 2
        n_parameters = self.model.n_parameters(self.model.size(fitted), self.source.n_features)
        return stopping_gain(self.options.tol, n_parameters, self._n_effective, spread)
