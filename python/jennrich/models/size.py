"""Choosing the number of components, for any model that can be searched."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic

from ..reports import SizeTrial
from .em import Candidate, Parameters
from .search import Search, n_parameters_each

# No size is tried that would leave a component fewer rows than this, which would say nothing of its spread.
_LEAST_ROWS = 3
# Each needless component can gain what chance gives, so it is charged at least this many times that.
_MARGIN_OVER_CHANCE = 1.5
# From a larger size than this, the usual steps are long enough.
_MOST_LOOKING_BEYOND = 3


def bic(log_likelihood: float, n_parameters: int, n_rows: float) -> float:
    """The Bayesian information criterion. Lower is better."""
    return n_parameters * math.log(n_rows) - 2 * log_likelihood


def most_components(max_size: int, n_rows: float) -> int:
    return min(max_size, max(1, int(n_rows) // _LEAST_ROWS))


class SizeChoice(Generic[Parameters]):
    """Follows a criterion on the search's sample.

    Args:
        by_icl: Whether that is the integrated completed likelihood (Biernacki, Celeux and Govaert), and not
            the BIC. It also charges for rows whose component is in doubt, so a cluster that is not quite of
            the family still gets one component.
        n_all: The rows that the sample was drawn from. The ICL is estimated for them.

    Attributes:
        most: The largest size that it may try, which is below `max_size` if the rows are few.
        least_criteria: For each size that was tried.
    """

    def __init__(
        self, search: Search[Parameters], max_size: int, *, by_icl: bool = False, n_all: float = 0
    ) -> None:
        self.most = most_components(max_size, search.n_rows)
        self._search = search
        self._by_icl = by_icl
        self._discount = _discount(search, n_all)
        self.least_criteria: dict[int, float] = {}
        self._least_bics: dict[int, float] = {}
        self._judged: dict[int, tuple[Candidate[Parameters], float]] = {}

    @property
    def trials(self) -> tuple[SizeTrial, ...]:
        return tuple(SizeTrial(*trial) for trial in sorted(self._least_bics.items()))

    def best_of(self, starts: Iterable[Candidate[Parameters]]) -> Candidate[Parameters]:
        """The starts may differ in size."""
        best, *losers = sorted(map(self._search.refine, starts), key=self.criterion)
        self._search.losers += [loser.trial for loser in losers]
        return best

    def choose(self, first: Candidate[Parameters], *, all_needed: bool) -> Candidate[Parameters]:
        """Adds components while the criterion falls, then takes away those that do not pay for themselves.

        Args:
            first: As EM has left it on the sample.
            all_needed: Whether each component of `first` is known to be real, so that only more are in doubt.
        """
        search = self._search
        search.has_searched = True
        self.criterion(first)
        best = self._grow(first)
        if all_needed and best is first:
            return first
        best = self._fill_in(self._prune(best))
        # Components in better places may be worth another size.
        while not search.is_beyond_doubt(best) and self._beats(swapped := search.swap(best), best):
            best = self._prune(self._grow(swapped))
            if search.size(best) == search.size(swapped):
                break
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
        return self._from_beyond(best) if self._by_icl and size <= _MOST_LOOKING_BEYOND else None

    def _from_beyond(self, best: Candidate[Parameters]) -> Candidate[Parameters] | None:
        """Too few components for a row of clusters overlap, which the ICL punishes and the BIC does not."""
        search = self._search
        size = search.size(best)
        target = min(4 * size + 6, self.most)
        if min(self._least_bics, key=self._least_bics.__getitem__) <= size or target in self._least_bics:
            return None
        rival = self._prune(search.refine(search.grow(best, target)))
        return rival if self._beats(rival, best) else None

    def _prune(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        """Drops up to a quarter of the components at a time, and half as many after each failure."""
        search = self._search
        count = search.size(best)
        while count > 0 and search.size(best) > 1:
            count = min(count, max(1, search.size(best) // 4))
            rival = search.refine(search.drop(best, count))
            if count == 1 and not self._beats(rival, best):
                rival = self._last_chance(best, rival)
            if self._beats(rival, best):
                best = rival.accepted()
            else:
                count //= 2
        return best

    def _fill_in(self, best: Candidate[Parameters]) -> Candidate[Parameters]:
        """The long steps may have passed over the best size."""
        search = self._search
        while (size := search.size(best) + 1) <= self.most and size not in self.least_criteria:
            rival = search.refine(search.grow(best, size))
            if self._beats(rival, best):
                best = rival.accepted()
        return best

    def _last_chance(
        self, best: Candidate[Parameters], dropped: Candidate[Parameters]
    ) -> Candidate[Parameters]:
        """Other ways to a smaller size, where dropping one component has not paid."""
        search = self._search
        smaller = min(dropped, search.refine(search.join(best, 1)), key=self.criterion)
        if self._beats(smaller, best):
            return smaller
        # A needless component may hide behind one that luck has paid for.
        if search.size(smaller) > 1 and self._beats(smallest := search.refine(search.drop(smaller, 1)), best):
            return smallest
        return smaller if search.is_beyond_doubt(best) else search.swap(smaller)

    def _beats(self, rival: Candidate[Parameters], holder: Candidate[Parameters]) -> bool:
        return self.criterion(rival) < self.criterion(holder)

    def criterion(self, candidate: Candidate[Parameters]) -> float:
        """Lower is better. It is also noted for the report."""
        if id(candidate) not in self._judged:
            # The candidate is held too, so that its id stays its own.
            self._judged[id(candidate)] = candidate, self._judge(candidate)
        return self._judged[id(candidate)][1]

    def _judge(self, candidate: Candidate[Parameters]) -> float:
        search = self._search
        size = search.size(candidate)
        n_parameters = search.model.n_parameters(size, search.n_features)
        # On one row, parameters would cost nothing.
        value = bic(search.n_rows * search.score(candidate), n_parameters, max(search.n_rows, 2))
        self._least_bics[size] = min(value, self._least_bics.get(size, math.inf))
        if self._by_icl:
            value -= self._discount * n_parameters
            value += 2 * search.n_rows * search.model.label_cost(candidate.parameters, search.sample)
        self.least_criteria[size] = min(value, self.least_criteria.get(size, math.inf))
        return value


def _discount(search: Search[Parameters], n_all: float) -> float:
    """How much less than the BIC a parameter should cost on the sample, to pay its way on all the rows."""
    n_rows = max(search.n_rows, 2)
    if n_all <= n_rows:
        return 0
    for_all = 1 + n_rows / n_all * (math.log(n_all) - 1)  # the 1 is the sample's overfit
    n_each = n_parameters_each(search.model, search.n_features)
    above_chance = _MARGIN_OVER_CHANCE * 2 * search.chance_gain(n_each) / n_each
    return max(0, math.log(n_rows) - max(for_all, above_chance))
