"""The route from a source to a mixture: moments over all rows, a search only if they fail, then EM."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..._checks import Array
from ..._core import Mixture, MixtureModel, Spherical
from ..._messages import option
from ...data import Chunk, Source
from ...data.sample import Sample
from ...reports import SizeTrial, StartTrial
from .. import em
from ..em import Candidate
from ..search import Search
from ..size import SizeChoice
from . import algebraic, spheres
from .algebraic import Estimate, NotIdentifiedError
from .covariance import first_pass, search_sample
from .options import MixtureOptions
from .spectrum import CovarianceSpectrum, find_spectrum

# EM from a sound moment estimate has shown its worth after this many passes.
_TRIAL_PASSES = 8
# The whole third moment costs k^3 a row. Past this size, a few of its slices must do.
_MOST_FROM_THE_CUBE = 64
# A start for EM is not worth more polishing steps than this.
_POLISH_STEPS = 20
# Components with this part of the data's variance give each row to its nearest mean.
_NARROW = 1e-8


@dataclass(frozen=True)
class Solution:
    """The answer, and what a search on the way to it leaves for the report and the doubts.

    Attributes:
        sample: The rows that the search fitted, if the answer is the search's.
        most_tried: The largest size allowed, if the size was chosen.
    """

    answer: Candidate[Mixture]
    searched: bool = False
    sample: Chunk | None = None
    losers: tuple[StartTrial, ...] = ()
    size_trials: tuple[SizeTrial, ...] = ()
    most_tried: int | None = None


class Route:
    """Making one takes the first two moments, which every way onwards needs."""

    def __init__(self, source: Source, options: MixtureOptions) -> None:
        self.source = source
        self.options = options
        covariance, self._early_sample = first_pass(source, options.most, options.seed)
        check_size(source, options)
        self.spectrum = find_spectrum(covariance, options)
        self.size = options.n_components or self.spectrum.suggested_size(options.most)
        least_variance = spheres.least_variance(covariance)
        self.model = MixtureModel(Spherical(options.shared, least_variance))
        self.single = spheres.one_gaussian(covariance, least_variance)

    def solve(self) -> Solution:
        found = self._find_start()
        return replace(found, answer=self._em(found.answer, self.options.max_iter))

    def _find_start(self) -> Solution:
        options = self.options
        if options.means_init is not None:
            return Solution(given_start(options.means_init, self.single))
        if options.n_components == 1:
            return Solution(self.single)

        try:
            start = self._moment_start()
        except NotIdentifiedError:
            return self._search(rival=None)
        if not self.spectrum.shows(self.size):
            return self._search(rival=start)

        start = self._em(start, min(_TRIAL_PASSES, options.max_iter))
        if self.size > 1 and not self.spectrum.leaves_spheres(start.parameters):
            return self._search(rival=start)

        # The model holds.
        if options.n_components is None:
            return self._look_for_more(start)
        return Solution(start)

    # Starts

    def estimate(self) -> Estimate:
        """From the third moment, in one more pass."""
        if self.size == 1:
            return Estimate(self.single.parameters)
        if self.size > _MOST_FROM_THE_CUBE:
            return algebraic.solve_by_slices(self.source, self.spectrum, self.size, self.options)
        projected = algebraic.project_rows(self.source, self.spectrum, self.size)
        return algebraic.solve(self.spectrum, projected, self.options, _POLISH_STEPS)

    def _moment_start(self) -> Candidate[Mixture]:
        if self.size == 1:
            return self.single
        return moment_start(self.estimate(), self.spectrum)

    # Searches

    def _search(self, rival: Candidate[Mixture] | None) -> Solution:
        """The model failed a check, so the moment start, if there is one, is only a `rival`."""
        search = self._new_search()
        # One Gaussian is where the competing start begins too, so it is no rival.
        best = search.best_of_size(self.size, self.single, rival if self.size > 1 else None)
        if self.options.n_components is not None:
            return self._finish_on_sample(search, best)
        sizes = SizeChoice(search, self.options.most)
        best = sizes.choose(best, all_needed=False)
        return _with_sizes(self._finish_on_sample(search, best), sizes)

    def _look_for_more(self, start: Candidate[Mixture]) -> Solution:
        """The spectrum does not count a mean that lies in the span of the others."""
        search = self._new_search()
        sizes = SizeChoice(search, self.options.most)
        best = sizes.choose(start, all_needed=True)
        if search.size(best) == self.size:
            return _with_sizes(Solution(start, searched=True), sizes)
        return _with_sizes(self._finish_on_sample(search, best), sizes)

    def _new_search(self) -> Search[Mixture]:
        return Search(self.model, self._sample.chunk(self.options.n_threads), self.options.seed)

    @cached_property
    def _sample(self) -> Sample:
        draw = partial(search_sample, self.options.most, self.options.seed)
        return self._early_sample or self.source.reduce(draw, Sample.merge)

    # EM

    def _finish_on_sample(self, search: Search[Mixture], best: Candidate[Mixture]) -> Solution:
        """Steps on the sample cost less than the passes that they save."""
        options = self.options
        if self._sample.is_everything:
            steps_left = max(1, options.max_iter - best.n_iter)
            best = em.in_memory(self.model, search.sample, best, steps_left, options.tol)
        else:
            best = em.in_memory(self.model, search.sample, best, options.max_iter, options.tol)
            # Steps and likelihoods on a sample say nothing of all the rows.
            best = best.restarted(best.parameters)
        return Solution(best, searched=True, sample=search.sample, losers=tuple(search.losers))

    def _em(self, candidate: Candidate[Mixture], max_iter: int) -> Candidate[Mixture]:
        return em.by_passes(self.model, self.source, candidate, max_iter, self.options.tol)


def check_size(source: Source, options: MixtureOptions) -> None:
    if source.n_rows < (options.n_components or 1):
        raise ValueError(
            f"{option('n_components')} is {options.n_components}, but the data has n_samples={source.n_rows}"
        )


def moment_start(estimate: Estimate, spectrum: CovarianceSpectrum) -> Candidate[Mixture]:
    found = estimate.mixture
    size = len(found.weights)
    # The variances are the least certain part of the estimate, and EM finds them in one step.
    variances = np.full(size, spectrum.noise(size))
    return Candidate(spheres.mixture_of(found.weights, found.means, variances), "jennrich")


def given_start(means: Array, single: Candidate[Mixture]) -> Candidate[Mixture]:
    size, n_features = means.shape
    expected = single.parameters.means.shape[1]
    if n_features != expected:
        raise ValueError(f"means_init has {n_features} columns, but the data has {expected}")
    variances = np.full(size, _NARROW * spheres.variances_of(single.parameters)[0])
    return Candidate(spheres.mixture_of(np.full(size, 1 / size), means, variances), "given")


def _with_sizes(solution: Solution, sizes: SizeChoice[Mixture]) -> Solution:
    return replace(solution, size_trials=sizes.trials, most_tried=sizes.most)
