"""The route to spherical components: moments over all rows, a search only if they fail, then EM."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._core import Mixture, MixtureModel, Spherical
from .. import em
from ..em import Candidate
from ..search import Search
from ..size import SizeChoice
from . import algebraic, spheres
from .algebraic import Estimate, NotIdentifiedError
from .given import given_spheres
from .solution import Solution, finish_on_sample, tolerance
from .spectrum import find_spectrum
from .survey import Survey

# EM from a sound moment estimate has shown its worth after this many passes.
_TRIAL_PASSES = 8
# Past this ratio, the sampling noise of a wide cluster could hide the shape of a tight one.
_MOST_VARIANCE_RATIO = 10
# The whole third moment costs k^3 a row. Past this size, a few of its slices must do.
_MOST_FROM_THE_CUBE = 64
# A start for EM is not worth more polishing steps than this.
_POLISH_STEPS = 20


class Route:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.source = survey.source
        self.options = options = survey.options
        self.spectrum = find_spectrum(survey.covariance, options)
        self.size = options.n_components or self.spectrum.suggested_size(options.most)
        self._least_variance = spheres.least_variance(survey.covariance)
        self.model = MixtureModel(Spherical(options.shared, self._least_variance))
        self.single = spheres.one_gaussian(survey.covariance, self._least_variance)

    def solve(self) -> Solution:
        found = self._find_start()
        return replace(found, answer=self._em(found.answer, self.options.max_iter))

    def solution(self, answer: Candidate[Mixture]) -> Solution:
        return Solution(answer, self.model, "spherical", self._tol(answer))

    def _find_start(self) -> Solution:
        options = self.options
        if options.means_init is not None:
            return self.solution(given_spheres(options, options.means_init, self.survey.covariance))
        if options.n_components == 1:
            return self.solution(self.single)

        try:
            start = self._moment_start()
        except NotIdentifiedError:
            return self._search(rival=None)
        if not self.spectrum.shows(self.size):
            return self._search(rival=start)

        start = self._em(start, min(_TRIAL_PASSES, options.max_iter))
        if self.size > 1 and not self._are_seen_to_be_round(start.parameters):
            return self._search(rival=start)

        # The model holds.
        if options.n_components is None:
            return self._look_for_more(start)
        return self.solution(start)

    def _are_seen_to_be_round(self, mixture: Mixture) -> bool:
        variances = spheres.variances_of(mixture)
        return variances.max() <= _MOST_VARIANCE_RATIO * variances.min() and self.spectrum.leaves_spheres(
            mixture
        )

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
        return self.single if self.size == 1 else self.estimate().as_start(self.spectrum)

    # Searches

    def _search(self, rival: Candidate[Mixture] | None) -> Solution:
        """The model failed a check, so the moment start, if there is one, is only a `rival`."""
        search = self._new_search()
        best = search.best_of(self._starts(search, rival))
        if self.options.n_components is not None:
            return self._finish_on_sample(search, best)
        sizes = SizeChoice(search, self.options.most)
        best = sizes.choose(best, all_needed=False)
        return _with_sizes(self._finish_on_sample(search, best), sizes)

    def _starts(
        self, search: Search[Mixture], rival: Candidate[Mixture] | None
    ) -> Iterator[Candidate[Mixture]]:
        # One Gaussian is where the competing start begins too, so it is no rival.
        if rival is not None and self.size > 1:
            yield rival
        yield search.grow(replace(self.single, method="splitting"), self.size, widest=True)

    def _look_for_more(self, start: Candidate[Mixture]) -> Solution:
        """The spectrum does not count a mean that lies in the span of the others."""
        search = self._new_search()
        sizes = SizeChoice(search, self.options.most)
        best = sizes.choose(search.refine(start), all_needed=True)
        if search.size(best) == self.size:
            return _with_sizes(replace(self.solution(start), searched=True), sizes)
        return _with_sizes(self._finish_on_sample(search, best), sizes)

    def _new_search(self) -> Search[Mixture]:
        """From here on, no component may be narrower than the grid to which the values were rounded."""
        floor = max(self._least_variance, float(self.survey.columns.grid_floors.mean()))
        self.model = MixtureModel(Spherical(self.options.shared, floor))
        return Search(self.model, self.survey.evidence, self.options.seed)

    # EM

    def _finish_on_sample(self, search: Search[Mixture], best: Candidate[Mixture]) -> Solution:
        best = finish_on_sample(self.survey, self.model, best, self._tol(best))
        return replace(self.solution(best), searched=True, sample=search.sample, losers=tuple(search.losers))

    def _em(self, candidate: Candidate[Mixture], max_iter: int) -> Candidate[Mixture]:
        return em.by_passes(self.model, self.source, candidate, max_iter, self._tol(candidate))

    def _tol(self, candidate: Candidate[Mixture]) -> float:
        size = self.model.size(candidate.parameters)
        return tolerance(self.survey, self.model, size, self.survey.covariance.n_effective)


def _with_sizes(solution: Solution, sizes: SizeChoice[Mixture]) -> Solution:
    return replace(solution, size_trials=sizes.trials, most_tried=sizes.most)
