"""For data that moments cannot identify: a competing start, and moves judged by likelihood, on a sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Generic, Protocol

import numpy as np

from .._checks import Array
from .._core import SplitChoice
from ..data import Chunk
from ..reports import StartTrial
from . import em
from .em import Candidate, Parameters
from .evidence import Evidence

# EM's steps: for a joined pair to find its rows, for new halves to part, and for a rival to be judged.
_STEPS_AFTER_JOIN = 2
_STEPS_AFTER_SPLIT = 4
_STEPS_TO_JUDGE = 40
# With so many rows for each component, a missed cluster or a needless component shows beyond doubt.
_AMPLE_ROWS = 100
# A cut is only a rough guide to what a split gains, so this many of the best are tried.
_SUSPECTS = 3
# Chance gives added parameters half a unit of log-likelihood each. Twice that, and this for the luckiest of
# the places where they could be added, is seldom passed.
_LUCK = 8
# Swapping ends after so many failures: by then each move of the schedule has been tried, and two again.
_PATIENCE = 6
# It ends in any case after one attempt for each component, and this many more.
_SPARE_ATTEMPTS = 20
# The mean of a jittered join's handicap, in log density a row: about half of what the label costs.
_JOIN_JITTER = 0.3


class Searchable(em.Model[Parameters], Protocol):
    """What the search and the choice of size need of a model. cpp/src/models/mixture/moves.hpp says more."""

    def size(self, parameters: Parameters) -> int: ...
    def n_parameters(self, size: int, n_features: int) -> int: ...
    def collapse_reward(self, parameters: Parameters, n_rows: float) -> float: ...
    def label_cost(self, parameters: Parameters, sample: Chunk) -> float: ...
    def join(self, parameters: Parameters, count: int, handicaps: Array) -> Parameters: ...
    def drop(self, parameters: Parameters, sample: Chunk, n_rows: float, count: int) -> Parameters: ...
    def split(
        self, parameters: Parameters, sample: Chunk, n_rows: float, choice: SplitChoice
    ) -> Parameters: ...


def n_parameters_each(model: Searchable[Parameters], n_features: int) -> int:
    """What one more component adds."""
    return model.n_parameters(2, n_features) - model.n_parameters(1, n_features)


class Search(Generic[Parameters]):
    """
    Attributes:
        n_rows: The number of unweighted rows that the sample is worth.
        losers: The starts that were tried and given up.
        has_searched: Whether more was tried than one start.
    """

    def __init__(self, model: Searchable[Parameters], evidence: Evidence, seed: int, tol: float = 0) -> None:
        """Gains below `tol`, or below the coarse tolerance, are not pursued."""
        self.model = model
        self.sample = evidence.chunk
        self.n_rows = evidence.n_rows
        self.n_features: int = self.sample.rows.shape[1]
        self.losers: list[StartTrial] = []
        self.has_searched = False
        self._tol = max(tol, em.coarse_tolerance(self.n_features))
        self._random = np.random.default_rng(seed)

    # The schedule

    def best_of(
        self, starts: Iterable[Candidate[Parameters]], *, mend: bool = False
    ) -> Candidate[Parameters]:
        """Starts of one size compete until one is beyond doubt. If none is, swaps improve the best.

        Args:
            mend: Whether the moments may well hold. Sampling error can still cost their estimate a component
                or two, so swaps then try to put it right before any other start is made.
        """
        for best in self._leaders(starts):
            if self.is_beyond_doubt(best):
                return best
            is_mendable = mend and best.start == "jennrich" and self.has_ample_rows(self.size(best))
            if is_mendable and self.is_beyond_doubt(mended := self.swap(best)):
                return mended
        return self.swap(best)

    def first_among(self, starts: Iterable[Candidate[Parameters]]) -> Candidate[Parameters]:
        """The best of them, with no moves."""
        *_, best = self._leaders(starts)
        return best

    def _leaders(self, starts: Iterable[Candidate[Parameters]]) -> Iterator[Candidate[Parameters]]:
        """Each start that beats those before it, refined."""
        rivals = map(self.refine, starts)
        yield (best := next(rivals))
        for rival in rivals:
            self.has_searched = True
            if self._beats(rival, best):
                self.losers.append(best.trial)
                yield (best := rival)
            else:
                self.losers.append(rival.trial)

    def swap(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        """Moves components to where they do more good.

        A move is repeated while it succeeds. After a failure comes the next move, on half as many components.
        """
        size = self.size(best)
        if size == 1:
            return best
        self.has_searched = True
        count = min(size // 2, max(3, size // 6))  # a sixth at first; a join needs two for each
        moves = self._swap_moves()
        move = next(moves)
        n_failures = 0
        n_successes = 0
        for _ in range(size + _SPARE_ATTEMPTS):
            rival = self.refine(move(best, count))
            if self._beats(rival, best):
                best = rival.accepted()
                n_successes += 1
                # Where the model holds, one success mostly settles it. Elsewhere, asking again is a waste.
                if n_successes == 1 and self.is_beyond_doubt(best):
                    break
                continue
            n_failures += 1
            if n_failures >= _PATIENCE and count == 1:
                break
            move = next(moves)
            count = (count + 1) // 2
        return best

    def _swap_moves(self) -> Iterator[Callable[[Candidate[Parameters], int], Candidate[Parameters]]]:
        """Without jitter, a move that has failed would make the same choice again."""
        yield self._split_then_drop
        yield self._join_then_split
        yield partial(self._split_then_drop, jitter=1)
        yield partial(self._join_then_split, jitter=1, widest=True)
        while True:
            yield partial(self._split_then_drop, jitter=1)
            yield partial(self._join_then_split, jitter=1)

    # The moves

    def grow(
        self, candidate: Candidate[Parameters], size: int, *, widest: bool = False
    ) -> Candidate[Parameters]:
        """Splits two thirds of the components at a time, so that those which are already right stay whole."""
        while (current := self.size(candidate)) < size:
            count = min(size - current, max(1, 2 * current // 3))
            candidate = self.refine(self._split(candidate, count, widest=widest), _STEPS_AFTER_SPLIT)
        return candidate

    def drop(self, candidate: Candidate[Parameters], count: int) -> Candidate[Parameters]:
        return candidate.restarted(self.model.drop(candidate.parameters, self.sample, self.n_rows, count))

    def _split_then_drop(
        self, candidate: Candidate[Parameters], count: int, *, jitter: float = 0
    ) -> Candidate[Parameters]:
        larger = self.refine(self._split(candidate, count, jitter=jitter), _STEPS_AFTER_SPLIT)
        return self.drop(larger, count)

    def _join_then_split(
        self, candidate: Candidate[Parameters], count: int, *, jitter: float = 0, widest: bool = False
    ) -> Candidate[Parameters]:
        smaller = self.refine(self.join(candidate, count, jitter=jitter), _STEPS_AFTER_JOIN)
        return self._split(smaller, count, jitter=jitter, widest=widest)

    def _split(
        self, candidate: Candidate[Parameters], count: int, *, jitter: float = 0, widest: bool = False
    ) -> Candidate[Parameters]:
        seed = int(self._random.integers(2**62))
        boosts = np.exp(jitter * self._random.normal(size=self.size(candidate)))
        choice = SplitChoice(count, widest, boosts, seed)
        return candidate.restarted(self.model.split(candidate.parameters, self.sample, self.n_rows, choice))

    def join(
        self, candidate: Candidate[Parameters], count: int, *, jitter: float = 0
    ) -> Candidate[Parameters]:
        size = self.size(candidate)
        handicaps = jitter * self._random.exponential(_JOIN_JITTER, (size, size))
        return candidate.restarted(self.model.join(candidate.parameters, count, handicaps))

    # Judging

    def refine(
        self, candidate: Candidate[Parameters], max_iter: int = _STEPS_TO_JUDGE
    ) -> Candidate[Parameters]:
        return em.in_memory(self.model, self.sample, candidate, max_iter, self._tol)

    def size(self, candidate: Candidate[Parameters]) -> int:
        return self.model.size(candidate.parameters)

    def score(self, candidate: Candidate[Parameters]) -> float:
        """The mean log-likelihood, without the boundless reward for shrinking a component onto a point."""
        return candidate.lower_bound - self.model.collapse_reward(candidate.parameters, self.n_rows)

    def has_ample_rows(self, size: int) -> bool:
        return self.n_rows >= _AMPLE_ROWS * size

    def is_chance(self, gain: float, n_added: int) -> bool:
        """Whether sampling error alone might give that many more parameters this mean log-likelihood."""
        return gain * self.n_rows < self.chance_gain(n_added)

    @staticmethod
    def chance_gain(n_added: int) -> float:
        return n_added + _LUCK

    def is_beyond_doubt(self, candidate: Candidate[Parameters]) -> bool:
        """Whether no component holds two clusters, and no two share one. No swap could help then."""
        size = self.size(candidate)
        if size == 1 or not self.has_ample_rows(size):
            return size == 1
        score = self.score(candidate)
        n_added = n_parameters_each(self.model, self.n_features)
        count = min(size, _SUSPECTS)
        larger = self.refine(self._split(candidate, count), _STEPS_AFTER_SPLIT)
        if not self.is_chance(self.score(larger) - score, (count + 1) * n_added // 2):
            return False
        smaller = self.refine(self.join(candidate, 1), _STEPS_AFTER_JOIN)
        return not self.is_chance(score - self.score(smaller), n_added)

    def _beats(self, rival: Candidate[Parameters], holder: Candidate[Parameters]) -> bool:
        return self.score(rival) > self.score(holder) + self._tol
