"""The search for many spherical components on a sample: many splits and merges at once, judged locally.

`models/search.py` tries a move and sees what EM makes of it. Here EM is dear and the moves are many, so the
rows of each component say which moves are worth making, and EM only confirms them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..._checks import Array
from ..._core import Mixture
from ...data import Chunk
from ...reports import SizeTrial
from ..em import Candidate, estimation_loss
from ..size import bic, most_components
from . import pairs
from .pairs import Pairs
from .spectrum import CovarianceSpectrum
from .spheres import mixture_of, variances_of
from .truncated import TruncatedModel, shortlists_of

# While the components are still being split, this many rows each show where.
_GROWING_ROWS = 64
_LEAST_GROWING_ROWS = 1000
# EM's steps: for new halves to find their rows, and for a rival to be judged.
_STEPS_AFTER_SPLIT = 2
_STEPS_TO_JUDGE = 10
# EM lets the neighbours adapt, so a split gains more than its own rows promise, and a merge loses less.
_OPTIMISM = 2
# A round of moves costs about this many steps of EM, so it must gain as much as they must.
_ROUND_STEPS = 4
# Cutting one true cluster gains, by chance, up to this many times the error of a component.
_CHANCE = 3
# A search on all the rows goes on to gains so much smaller, since no more rows will move its answer.
_FINAL_CARE = 1 / 16
# Cutting back finds the sizes in between, so the sizes tried may lie this many times apart.
_SIZE_STEP = 4
# Each round that succeeds mends most of what is wrong, so this bound is only a safeguard.
_MOST_ROUNDS = 30


class Grouping(NamedTuple):
    """A mixture, and for each row of the sample its likeliest few components, in order."""

    candidate: Candidate[Mixture]
    shortlists: Array

    @property
    def mixture(self) -> Mixture:
        return self.candidate.parameters

    @property
    def size(self) -> int:
        return len(self.mixture.weights)

    def accepted(self) -> Grouping:
        return self._replace(candidate=self.candidate.accepted())


class _Plan(NamedTuple):
    """The moves on offer.

    Attributes:
        gains: Of splitting each component into its `halves`.
        losses: Of the cheapest merges, ascending.
        n_spare: How many of those would lose nothing but noise.
    """

    halves: Pairs
    gains: Array
    losses: Array
    n_spare: int

    def promising(self, optimism: float = 1) -> Array:
        """The best splits that would pay for a merge each, if they gained so many times as much."""
        best = _highest(self.gains, len(self.losses))
        return best[optimism * self.gains[best].clip(0) > self.losses]


class Regrouping:
    """
    Args:
        spectrum: Of the sample.
        n_rows: The number of independent, unweighted rows that it is worth.
        is_final: Whether it is all the rows, so that its answer is more than a start for passes over them.
    """

    def __init__(
        self,
        model: TruncatedModel,
        sample: Chunk,
        spectrum: CovarianceSpectrum,
        *,
        n_rows: float,
        shared: bool,
        seed: int,
        is_final: bool,
    ) -> None:
        self._model = model
        self._sample = sample
        self._spectrum = spectrum
        self._n_rows = n_rows
        self._shared = shared
        self._seed = seed
        self._is_final = is_final
        self._least_bics: dict[int, float] = {}

    # A given size

    def grow(self, candidate: Candidate[Mixture], size: int) -> Grouping:
        """Splits two thirds of the components at a time, on a sample that grows with them."""
        while (current := len(candidate.parameters.weights)) < size:
            count = min(size - current, max(1, 2 * current // 3))
            rows = self._some_rows(max(_LEAST_GROWING_ROWS, _GROWING_ROWS * (current + count)))
            steps, shortlists = self._model.fit_shortlists(
                candidate.parameters, rows, None, _STEPS_AFTER_SPLIT, 0
            )
            halves = pairs.halves_of(steps.parameters, rows, shortlists[:, 0], shared=self._shared)
            chosen = self._widest(halves, steps.parameters, count)
            candidate = candidate.restarted(_with_halves(steps.parameters, halves, chosen)[0])
        return self.refine(candidate)

    def swap(self, best: Grouping) -> Grouping:
        """Splits the components that gain most, and merges as many pairs, for as long as that pays."""
        best, plan = self._swap_in_bulk(best)
        if plan.n_spare:
            return self._mend(best)
        is_worth_care = self._is_final or self._spectrum.leaves_spheres(best.mixture)
        return self._mend(best) if is_worth_care and len(plan.promising()) else best

    def _swap_in_bulk(self, best: Grouping) -> tuple[Grouping, _Plan]:
        """Also returns what the last round had on offer."""
        tol = self._step_tol(best.size)
        for _ in range(_MOST_ROUNDS):
            plan = self._plan(best)
            rival = self._exchange(best, plan, plan.promising(_OPTIMISM), tol, gather=plan.n_spare > 0)
            gain = self.score(rival) - self.score(best)
            if self.beats(rival, best):
                best = rival.accepted()
            if gain < _ROUND_STEPS * tol:
                break
        return best, plan

    def _mend(self, best: Grouping) -> Grouping:
        """A missed cluster matters, though its gain is lost in the error of the whole."""
        # Rows whose shortlists have gone stale would look like missed clusters.
        best = self.refine(best.candidate, tol=self._component_error)
        for _ in range(_MOST_ROUNDS):
            better = next((rival for rival in self._repairs(best) if self.beats(rival, best)), None)
            if better is None:
                break
            best = better.accepted()
        return best

    def _repairs(self, best: Grouping) -> Iterator[Grouping]:
        plan = self._plan(best)
        exchange = partial(self._exchange, best, plan, tol=self._component_error)
        yield exchange(plan.promising(), gather=plan.n_spare > 0)
        if plan.n_spare:
            yield exchange(plan.promising()[:1])
            yield self._merge_then_split(best, plan.n_spare)

    def _merge_then_split(self, best: Grouping, count: int) -> Grouping:
        """In few dimensions, one cut of several clusters gains no more than its label costs.

        So this cuts the widest components whatever they promise, and merges first, which cannot undo a cut.
        """
        smaller = self.refine(*self._merge(best, count), max_iter=_STEPS_AFTER_SPLIT)
        halves = self._halves(smaller)
        chosen = self._widest(halves, smaller.mixture, count)
        return self.refine(*self._split(smaller, halves, chosen), tol=self._component_error)

    def _plan(self, grouping: Grouping) -> _Plan:
        halves = self._halves(grouping)
        losses = self._merges(grouping.mixture)[2][: grouping.size // 3]
        return _Plan(halves, self._worth(halves, grouping.mixture), losses, self._n_spare(losses))

    def has_spare(self, mixture: Mixture) -> bool:
        return self._n_spare(self._merges(mixture)[2]) > 0

    def _n_spare(self, losses: Array) -> int:
        return int(np.count_nonzero(losses < _CHANCE * self._component_error))

    def _exchange(
        self, best: Grouping, plan: _Plan, chosen: Array, tol: float, *, gather: bool = False
    ) -> Grouping:
        if len(chosen) == 0 and not gather:
            return best
        start, shortlists = self._split(best, plan.halves, chosen, gather=gather)
        larger = self.refine(start, shortlists, tol=tol, max_iter=_STEPS_AFTER_SPLIT)
        return self.refine(*self._merge(larger, larger.size - best.size), tol=tol)

    # The choice of size

    @property
    def size_trials(self) -> tuple[SizeTrial, ...]:
        return tuple(SizeTrial(*trial) for trial in sorted(self._least_bics.items()))

    def most_components(self, max_components: int) -> int:
        return most_components(max_components, self._n_rows)

    def try_larger(self, best: Grouping, single: Candidate[Mixture], most: int) -> Grouping:
        """Tries sizes up to `most` whatever the BIC says, since the first splits of a crowd may gain nothing.

        Each grows anew from `single`, for a smaller fit may hold a whole crowd in one component. It is then
        cut back, since a component too many is easier to see than one too few.
        """
        size = best.size
        while size < most:
            size = min(most, _SIZE_STEP * (size + 1))
            trial = self.resize(self._swap_in_bulk(self.grow(single, size))[0], size)
            best = min(best, trial, key=self._bic)
        return best

    def resize(self, best: Grouping, most: int) -> Grouping:
        """Makes the splits that pay for a component's parameters, and the merges that save more."""
        self._bic(best)
        for _ in range(_MOST_ROUNDS):
            before = best
            best = self._merge_cheap(self._split_paying(best, most))
            if best is before:
                break
        return best

    def _split_paying(self, best: Grouping, most: int) -> Grouping:
        halves = self._halves(best)
        gains = self._worth(halves, best.mixture)
        count = min(most - best.size, int(np.count_nonzero(gains > self._price)))
        while count > 0:
            rival = self.refine(*self._split(best, halves, _highest(gains, count)))
            if self._bic(rival) < self._bic(best):
                return rival.accepted()
            count //= 4
        return best

    def _merge_cheap(self, best: Grouping) -> Grouping:
        count = int(np.count_nonzero(self._merges(best.mixture)[2] < self._price))
        while count > 0:
            rival = self.refine(*self._merge(best, count))
            if self._bic(rival) < self._bic(best):
                return rival.accepted()
            count //= 4
        return best

    @cached_property
    def _price(self) -> float:
        """What the BIC asks of one more component, in mean log-likelihood."""
        return self._component_error * math.log(max(self._n_rows, 2))

    def _bic(self, grouping: Grouping) -> float:
        """It is also noted for the report."""
        size = grouping.size
        value = bic(self._n_rows * self.score(grouping), self._n_parameters(size), max(self._n_rows, 2))
        self._least_bics[size] = min(value, self._least_bics.get(size, math.inf))
        return value

    # The moves. Each gives a start for EM, and the shortlists that go with it.

    def _halves(self, grouping: Grouping) -> Pairs:
        return pairs.halves_of(grouping.mixture, self._sample, grouping.shortlists[:, 0], shared=self._shared)

    def _split(
        self, grouping: Grouping, halves: Pairs, chosen: Array, *, gather: bool = False
    ) -> tuple[Candidate[Mixture], Array | None]:
        """With `gather`, one more component starts at the centre.

        In many dimensions, that is nearer than any other mean to the scattered rows of a missed cluster.
        """
        mixture, places = _with_halves(grouping.mixture, halves, chosen)
        if gather:
            mixture = _with_centre(mixture)
        if 4 * len(chosen) >= grouping.size:
            return grouping.candidate.restarted(mixture), None

        # Any row may prefer a new component, but need not meet the others again.
        columns = [places[grouping.shortlists]]
        if len(chosen):
            first_new = np.int32(grouping.size - len(chosen))
            columns.append(first_new + shortlists_of(halves.pick(chosen).apart(), self._sample)[:, :2])
        if gather:
            columns.append(np.full((len(grouping.shortlists), 1), len(mixture.weights) - 1, np.int32))
        return grouping.candidate.restarted(mixture), np.hstack(columns)

    def _merges(self, mixture: Mixture) -> tuple[Array, Pairs, Array]:
        """Disjoint pairs from the cheapest on: their indices, their parameters, and their losses."""
        indices, found = pairs.neighbours_of(mixture, self._n_rows, self._sample.n_threads)
        losses = self._worth(found, mixture)
        chosen = pairs.cheapest_disjoint(indices, losses)
        return indices[chosen], found.pick(chosen), losses[chosen]

    def _merge(self, grouping: Grouping, count: int) -> tuple[Candidate[Mixture], Array]:
        mixture, shortlists = grouping.mixture, grouping.shortlists
        size = grouping.size - count
        while (excess := len(mixture.weights) - size) > 0:
            indices, found, _ = self._merges(mixture)
            chosen = np.arange(min(excess, len(indices)))
            mixture, places = pairs.exchanged(mixture, indices[chosen], found.pick(chosen).merged())
            shortlists = places[shortlists]
        if (variance := self._shared_variance(mixture)) is not None:
            mixture = mixture_of(mixture.weights, mixture.means, np.full(size, variance))
        return grouping.candidate.restarted(mixture), shortlists

    def _widest(self, halves: Pairs, mixture: Mixture, count: int) -> Array:
        return _highest(halves.narrowing(self._shared_variance(mixture)), count)

    def _worth(self, found: Pairs, mixture: Mixture) -> Array:
        return found.worth(self._shared_variance(mixture))

    def _shared_variance(self, mixture: Mixture) -> float | None:
        return pairs.pooled_variance(mixture) if self._shared else None

    # Judging

    def refine(
        self,
        candidate: Candidate[Mixture],
        shortlists: Array | None = None,
        *,
        tol: float | None = None,
        max_iter: int = _STEPS_TO_JUDGE,
    ) -> Grouping:
        tol = tol or self._step_tol(len(candidate.parameters.weights))
        steps, ranked = self._model.fit_shortlists(
            candidate.parameters, self._sample, shortlists, max_iter, tol
        )
        return Grouping(candidate.after(steps), ranked)

    def score(self, grouping: Grouping) -> float:
        """The mean log-likelihood, without the boundless reward for shrinking a component onto a point."""
        return grouping.candidate.lower_bound - self._model.exact.collapse_reward(
            grouping.mixture, self._n_rows
        )

    def beats(self, rival: Grouping, holder: Grouping) -> bool:
        return self.score(rival) > self.score(holder) + self._component_error

    def _step_tol(self, size: int) -> float:
        return self._error(size) * (_FINAL_CARE if self._is_final else 1)

    def _n_parameters(self, size: int) -> int:
        return self._model.exact.n_parameters(size, self._sample.rows.shape[1])

    def _error(self, size: int) -> float:
        return estimation_loss(self._n_parameters(size), self._n_rows)

    @cached_property
    def _component_error(self) -> float:
        return self._error(2) - self._error(1)

    # Smaller samples

    def _some_rows(self, count: int) -> Chunk:
        return self._shuffled_half.part(0, count) if 2 * count <= len(self._sample.rows) else self._sample

    @cached_property
    def _shuffled_half(self) -> Chunk:
        rows, weights = self._sample.rows, self._sample.weights
        order = np.random.default_rng(self._seed).permutation(len(rows))[: len(rows) // 2]
        return self._sample._replace(rows=rows[order], weights=None if weights is None else weights[order])


def _highest(values: Array, count: int) -> Array:
    return np.argsort(-values, kind="stable")[:count]


def _with_halves(mixture: Mixture, halves: Pairs, chosen: Array) -> tuple[Mixture, Array]:
    return pairs.exchanged(mixture, chosen.repeat(2)[:, None], halves.pick(chosen).apart())


def _with_centre(mixture: Mixture) -> Mixture:
    weights, variances = mixture.weights, variances_of(mixture)
    centre = np.einsum("k,kd->d", weights, mixture.means)
    return mixture_of(
        np.append(weights, weights.mean()) / (1 + weights.mean()),
        np.vstack([mixture.means, centre]),
        np.append(variances, pairs.pooled_variance(mixture)),
    )
