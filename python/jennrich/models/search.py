"""For data that moments cannot identify: a competing start, and moves judged by likelihood, on a sample."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Generic, Protocol

import numpy as np

from .._checks import Array
from .._core import SplitChoice
from ..data import Chunk
from ..reports import StartTrial
from . import em
from .em import Candidate, Parameters

# EM's steps: for a joined pair to find its rows, for new halves to part, and for a rival to be judged.
_STEPS_AFTER_JOIN = 2
_STEPS_AFTER_SPLIT = 4
_STEPS_TO_JUDGE = 40
# Log-likelihoods grow with the number of features, and so do the differences that matter.
_TOL_A_FEATURE = 1e-4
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
    def join(self, parameters: Parameters, count: int, handicaps: Array) -> Parameters: ...
    def drop(self, parameters: Parameters, sample: Chunk, n_rows: float, count: int) -> Parameters: ...
    def split(
        self, parameters: Parameters, sample: Chunk, n_rows: float, choice: SplitChoice
    ) -> Parameters: ...


class Search(Generic[Parameters]):
    """
    Attributes:
        n_rows: The number of unweighted rows that the sample is worth.
        losers: The starts that were tried and given up.
    """

    def __init__(self, model: Searchable[Parameters], sample: Chunk, seed: int) -> None:
        self.model = model
        self.sample = sample
        self.n_rows: float = len(sample.rows)
        if sample.weights is not None:
            self.n_rows /= float(np.square(sample.weights / sample.weights.mean()).mean())
        self.n_features: int = sample.rows.shape[1]
        self.losers: list[StartTrial] = []
        # A component's weight and its spread count as two more features.
        self._tol = _TOL_A_FEATURE * (2 + self.n_features)
        self._random = np.random.default_rng(seed)

    # The schedule

    def best_of_size(
        self, size: int, single: Candidate[Parameters], algebraic: Candidate[Parameters] | None
    ) -> Candidate[Parameters]:
        """The algebraic start if there is one, against repeated splitting of `single`; then swaps."""
        best = self.refine(self.grow(single, size, widest=True))
        if algebraic is not None:
            algebraic = self.refine(algebraic)
            if self._beats(best, algebraic):
                self.losers.append(algebraic.trial)
            else:
                self.losers.append(best.trial)
                best = algebraic
        return self.swap(best)

    def swap(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        """Moves components to where they do more good.

        A move is repeated while it succeeds. After a failure comes the next move, on half as many components.
        """
        size = self.size(best)
        if size == 1:
            return best
        count = min(size // 2, max(3, size // 6))  # a sixth at first; a join needs two for each
        moves = self._swap_moves()
        move = next(moves)
        n_failures = 0
        for _ in range(size + _SPARE_ATTEMPTS):
            rival = self.refine(move(best, count))
            if self._beats(rival, best):
                best = rival.accepted()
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
        smaller = self.refine(self._join(candidate, count, jitter=jitter), _STEPS_AFTER_JOIN)
        return self._split(smaller, count, jitter=jitter, widest=widest)

    def _split(
        self, candidate: Candidate[Parameters], count: int, *, jitter: float = 0, widest: bool = False
    ) -> Candidate[Parameters]:
        seed = int(self._random.integers(2**62))
        boosts = np.exp(jitter * self._random.normal(size=self.size(candidate)))
        choice = SplitChoice(count, widest, boosts, seed)
        return candidate.restarted(self.model.split(candidate.parameters, self.sample, self.n_rows, choice))

    def _join(self, candidate: Candidate[Parameters], count: int, *, jitter: float) -> Candidate[Parameters]:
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

    def _beats(self, rival: Candidate[Parameters], holder: Candidate[Parameters]) -> bool:
        return self.score(rival) > self.score(holder) + self._tol
