"""Choosing the number of components, for any model that can be searched."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Generic

from ..reports import SizeTrial
from .em import Candidate, Parameters
from .search import Search

# No size is tried that would leave a component fewer rows than this, which would say nothing of its spread.
_LEAST_ROWS = 3


def bic(log_likelihood: float, n_parameters: int, n_rows: float) -> float:
    """The Bayesian information criterion. Lower is better."""
    return n_parameters * math.log(n_rows) - 2 * log_likelihood


class SizeChoice(Generic[Parameters]):
    """Follows the BIC on the search's sample.

    Attributes:
        most: The largest size that it may try, which is below `max_size` if the rows are few.
    """

    def __init__(self, search: Search[Parameters], max_size: int) -> None:
        self.most = min(max_size, max(1, int(search.n_rows) // _LEAST_ROWS))
        self._search = search
        self._least_bics: dict[int, float] = {}

    @property
    def trials(self) -> tuple[SizeTrial, ...]:
        return tuple(SizeTrial(*trial) for trial in sorted(self._least_bics.items()))

    def choose(self, first: Candidate[Parameters], *, all_needed: bool) -> Candidate[Parameters]:
        """Adds components while the BIC falls, then takes away those that do not pay for themselves.

        Args:
            all_needed: Whether each component of `first` is known to be real, so that only more are in doubt.
        """
        search = self._search
        first = search.refine(first)
        self._judge(first)
        best = self._grow(first)
        if all_needed and best is first:
            return first
        best = search.swap(self._prune(best))
        self._judge(best)
        if first.start == "jennrich" and search.size(best) != search.size(first):
            # The algebraic solution was of another size.
            search.losers.append(first.trial)
            best = replace(best, start="fallback")
        return best

    def _grow(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        while (larger := self._better_and_larger(best)) is not None:
            best = larger.accepted()
        return best

    def _better_and_larger(self, best: Candidate[Parameters]) -> Candidate[Parameters] | None:
        """One split can miss clusters that lie evenly spread, so larger steps come first."""
        search = self._search
        size = search.size(best)
        if size >= self.most:
            return None
        targets = {min(target, self.most) for target in (2 * size + 2, size + 3, size + 1)}
        for target in sorted(targets, reverse=True):
            rival = search.refine(search.grow(best, target))
            if self._beats(rival, best):
                return rival
        return None

    def _prune(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        """Drops up to a quarter of the components at a time, and half as many after each failure."""
        search = self._search
        count = search.size(best)
        while count > 0 and search.size(best) > 1:
            count = min(count, max(1, search.size(best) // 4))
            rival = search.refine(search.drop(best, count))
            if count == 1 and not self._beats(rival, best):
                rival = search.swap(rival)  # its last chance
            if self._beats(rival, best):
                best = rival.accepted()
            else:
                count //= 2
        return best

    def _beats(self, rival: Candidate[Parameters], holder: Candidate[Parameters]) -> bool:
        return self._judge(rival) < self._judge(holder)

    def _judge(self, candidate: Candidate[Parameters]) -> float:
        """Its BIC, which is also noted for the report."""
        search = self._search
        size = search.size(candidate)
        n_parameters = search.model.n_parameters(size, search.n_features)
        # On one row, parameters would cost nothing.
        value = bic(search.n_rows * search.score(candidate), n_parameters, max(search.n_rows, 2))
        self._least_bics[size] = min(value, self._least_bics.get(size, math.inf))
        return value
