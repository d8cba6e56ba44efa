"""The route to many spherical components: a start and a search on a sample, then truncated EM on all rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ... import _core
from ..._core import Mixture, MixtureModel, Spherical
from ...data import DENSE, ArraySource, Chunk
from ...reports import StartTrial
from .. import em
from ..em import Candidate
from ..evidence import Evidence
from . import algebraic, pairs, spheres
from .algebraic import NotIdentifiedError
from .covariance import covariance_from, is_worth_forming
from .given import given_spheres
from .options import WIDE, MixtureOptions
from .regrouping import Grouping, Regrouping
from .solution import Solution
from .spectrum import CovarianceSpectrum, WithinClusters, find_spectrum
from .survey import Survey
from .truncated import TruncatedModel

# Means fewer deviations apart than this share rows, and it takes so many times more rows to tell them apart.
_OVERLAPPING = 6
_MORE_ROWS = 16
# True spheres have an optimum. EM is near it when a step gains this part of the sampling error.
_PART_FOR_SPHERES = 0.1
# Enough to know the spread of the log densities to about a tenth.
_SPREAD_ROWS = 200


def tiling_tolerance(model: MixtureModel, mixture: Mixture, sample: Chunk, n_rows: float) -> float:
    """Many components on real rows are a tiling, and EM drifts among tilings that are as good.

    So it stops at a step that gains half the sampling error, of the parameters or of the likelihood itself.
    """
    few = Chunk(sample.rows[:: math.ceil(len(sample.rows) / _SPREAD_ROWS)], n_threads=1)
    # The quantiles one deviation out, which an outlier does not move.
    low, high = np.quantile(model.log_densities(mixture, few), [0.16, 0.84])
    standard_error = float(high - low) / 2 / math.sqrt(n_rows)
    return max(em.estimation_loss(model.n_parameters(*mixture.means.shape), n_rows), standard_error) / 2


@dataclass(frozen=True)
class _SampleSpectrum(CovarianceSpectrum):
    """Of a sample, so it can be set only against the means that were `fitted` to the same rows."""

    fitted: Mixture

    def within_clusters(self, mixture: Mixture) -> WithinClusters:
        return super().within_clusters(self.fitted)


class SampleFit:
    """All that happens on the sample: the moments, a competing start if they fail, and the moves."""

    def __init__(self, sample: Chunk, options: MixtureOptions, *, is_final: bool, floor: float = 0) -> None:
        """No variance goes below the `floor`."""
        self.options = options
        self._source = ArraySource(DENSE, options.n_threads, False, sample.rows, sample.weights)
        diagonal = not is_worth_forming(sample.rows.shape[1], options.most)
        scatter = _core.scatter(sample, diagonal=diagonal, allow_gaps=False, rough=True)
        covariance = covariance_from(scatter, self._source)
        self.spectrum = find_spectrum(covariance, options, rough=True)
        least_variance = max(floor, spheres.least_variance(covariance))
        self.model = TruncatedModel(MixtureModel(Spherical(options.shared, least_variance)))
        self.single = spheres.one_gaussian(covariance, least_variance)
        # Only a choice of size is worth the time that it takes to find repeated rows.
        n_rows = covariance.n_effective if options.n_components else Evidence.of(sample).n_rows
        self.search = Regrouping(
            self.model,
            sample,
            self.spectrum,
            n_rows=n_rows,
            shared=options.shared,
            seed=options.seed,
            is_final=is_final,
        )
        self._losers: list[StartTrial] = []

    def solve(self) -> Solution:
        options = self.options
        if options.means_init is not None:
            return self._solution(given_spheres(options, options.means_init, self.spectrum.covariance))
        return self._choose_size() if options.n_components is None else self._of_size(options.n_components)

    def _solution(self, answer: Candidate[Mixture], *, searched: bool = False) -> Solution:
        """Its tolerance is for whoever takes it on to all rows to set."""
        return Solution(answer, self.model.exact, "spherical", math.nan, searched, losers=tuple(self._losers))

    def _of_size(self, size: int) -> Solution:
        search = self.search
        algebraic = self._from_moments(size)
        if algebraic is not None and self._holds(algebraic):
            return self._solution(algebraic.candidate, searched=algebraic.candidate.n_moves > 0)
        best = self._better(
            algebraic, search.swap(search.grow(replace(self.single, method="splitting"), size))
        )
        return self._solution(best.candidate, searched=True)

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
        return replace(self._solution(answer, searched=True), size_trials=search.size_trials, most_tried=most)

    def _from_moments(self, size: int) -> Grouping | None:
        """Jennrich's answer, with what its noise cost it mended. None if the spectrum rules it out."""
        if size == 1 or not self.spectrum.shows_most(size):
            return None
        try:
            estimate = algebraic.solve_by_slices(self._source, self.spectrum, size, self.options)
        except NotIdentifiedError:
            return None
        return self.search.swap(self.search.refine(estimate.as_start(self.spectrum)))

    def _holds(self, grouping: Grouping) -> bool:
        return grouping.size > 1 and self.spectrum.leaves_spheres(grouping.mixture)

    def _better(self, holder: Grouping | None, rival: Grouping) -> Grouping:
        if holder is None:
            return rival
        winner, loser = (rival, holder) if self.search.beats(rival, holder) else (holder, rival)
        self._losers.append(loser.candidate.trial)
        return winner


class ManyRoute:
    """Making one takes the sample's first two moments."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._options = survey.options
        # Rounding matters to a sphere only where it has few columns.
        self._floor = 0.0 if survey.source.n_features >= WIDE else float(survey.columns.grid_floors.mean())
        self._take(survey.sample, is_final=survey.sample_is_everything)

    def _take(self, sample: Chunk, *, is_final: bool) -> None:
        self._sample = sample
        self._fit = SampleFit(sample, self._options, is_final=is_final, floor=self._floor)
        self.spectrum = self._fit.spectrum

    def solve(self) -> Solution:
        survey, options = self._survey, self._options
        found = self._fit.solve()
        if self._needs_more_rows(found.answer) and (larger := survey.larger_sample(_MORE_ROWS)) is not None:
            self._take(larger, is_final=True)
            found = self._fit.solve()

        model = self._fit.model
        fitted = found.answer.parameters
        # Steps on a sample, or within shortlists, say nothing of all the rows.
        start = found.answer.restarted(fitted)
        if start.start == "given":
            fitted = em.in_memory(model, self._sample, start, 1, 0).parameters
        are_spheres = self.spectrum.leaves_spheres(fitted)
        tol = self._tolerance(fitted, are_spheres=are_spheres) if options.tol is None else options.tol
        if not survey.sample_is_everything:
            self.spectrum = _SampleSpectrum(**vars(self.spectrum), fitted=fitted)
        if options.tol is None and are_spheres and start.start != "given" and not self._overlap(fitted):
            # Each row's component is plain, so one step gains what the sample lacked, and leaves nothing.
            tol += self._sampling_error(fitted, self.spectrum.covariance.n_effective)
        answer = em.by_passes(model, survey.source, start, options.max_iter, tol, to_optimum=False)
        # In a tiling, implausible rows are the tails, and no missed cluster.
        return replace(found, answer=answer if are_spheres else replace(answer, misfit=0), tol=tol)

    def _needs_more_rows(self, answer: Candidate[Mixture]) -> bool:
        """Whether the clusters may well be spheres, but overlap, or one seems too small for the sample."""
        mixture = answer.parameters
        if answer.start == "given" or len(mixture.weights) == 1 or self._survey.sample_is_everything:
            return False
        if not (self.spectrum.has_floor(len(mixture.weights)) or self.spectrum.leaves_spheres(mixture)):
            return False
        return self._overlap(mixture) or self._fit.search.has_spare(mixture)

    def _overlap(self, mixture: Mixture) -> bool:
        return len(mixture.weights) > 1 and pairs.typical_gap(mixture, self._options.n_threads) < _OVERLAPPING

    def _tolerance(self, fitted: Mixture, *, are_spheres: bool) -> float:
        n_rows = self._survey.covariance.n_effective
        if are_spheres:
            return _PART_FOR_SPHERES * self._sampling_error(fitted, n_rows)
        return tiling_tolerance(self._fit.model.exact, fitted, self._sample, n_rows)

    def _sampling_error(self, mixture: Mixture, n_rows: float) -> float:
        return em.estimation_loss(self._fit.model.exact.n_parameters(*mixture.means.shape), n_rows)
