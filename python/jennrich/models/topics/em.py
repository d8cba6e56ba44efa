"""Refinement by expectation-maximisation, with each document's topic proportions integrated out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import Chunk, Source
from .corpus import CorpusStatistics, LengthHistogram
from .parameters import SMOOTHING, TopicCounts, TopicModel, TopicOptions

# The pseudo-count of each topic's draws from the prior, so that an unused topic can come back.
_PRIOR_SMOOTHING = 0.01


class TopicEstimate(NamedTuple):
    """
    Attributes:
        log_likelihood: Of a word, as EM's last pass measured it. NaN without EM.
    """

    fitted: TopicCounts
    converged: bool
    n_iter: int
    log_likelihood: float


class TopicEM:
    """Incremental EM (Neal and Hinton): each part of a corpus updates the model, with the latest sums of all.

    Args:
        parts: Together, they are the documents that `statistics` describes.
        count_scale: What each count is multiplied by.
        alpha0_anchor: The moments' estimate of alpha0, if they are to be believed. The passes' own estimate
            leans high on long documents and low on scarce data, so their geometric mean is taken.
    """

    def __init__(
        self,
        start: TopicCounts,
        parts: Sequence[Source],
        statistics: CorpusStatistics,
        *,
        options: TopicOptions,
        count_scale: float,
        alpha0_anchor: float | None,
    ) -> None:
        self._parts = parts
        self._options = options
        self._count_scale = count_scale
        self._alpha0_anchor = alpha0_anchor
        self._seeds = count(options.seed + 1)
        self._n_tokens = statistics.n_tokens * count_scale
        lengths, n_documents = statistics.histogram.where(statistics.histogram.lengths > 0)
        self._histogram = LengthHistogram(np.maximum(lengths * count_scale, 1), n_documents)

        self._fitted = start
        self._log_likelihood = -np.inf
        # The latest sums of each part. Until it is read, its share of the start stands in for its counts.
        self._counts = [start.counts / len(parts)] * len(parts)
        self._draws: dict[int, Array] = {}

    def run(self) -> TopicEstimate:
        convergence = _core.run_em(self.step, self._options.max_iter, self._options.tol)
        return TopicEstimate(self._fitted, convergence.converged, convergence.n_iter, self._log_likelihood)

    def step(self) -> float:
        """One pass over every part. Returns what an update added to the log-likelihood of a word."""
        total = 0.0
        for index in range(len(self._parts)):
            total += self._expect(index)
            self._maximise()
        before = self._log_likelihood
        self._log_likelihood = total / self._n_tokens
        return (self._log_likelihood - before) / len(self._parts)

    def _expect(self, index: int) -> float:
        """Renews the sums of one part, and returns its log-likelihood."""
        part = self._parts[index]
        model = TopicModel.of(
            self._fitted, smoothing=SMOOTHING, count_scale=self._count_scale, n_threads=part.n_threads
        )
        sums = part.reduce(partial(_expectation, model, next(self._seeds)))
        self._counts[index] = sums.counts
        self._draws[index] = sums.draws
        return sums.log_likelihood

    def _maximise(self) -> None:
        self._fitted = self._fitted._replace(counts=reduce(np.add, self._counts))
        if len(self._draws) < len(self._parts):  # the prior waits until every document has been read
            return
        draws = reduce(np.add, self._draws.values())
        smoothed = draws + _PRIOR_SMOOTHING
        alpha0 = self._next_alpha0(draws.sum())
        self._fitted = self._fitted._replace(prior_mean=smoothed / smoothed.sum(), alpha0=alpha0)

    def _next_alpha0(self, n_draws: float) -> float:
        if self._options.alpha0 is not None:
            return self._options.alpha0
        alpha0 = _core.fit_alpha0(n_draws, self._histogram, start=self._fitted.alpha0)
        return alpha0 if self._alpha0_anchor is None else (alpha0 * self._alpha0_anchor) ** 0.5


def _expectation(model: TopicModel, seed: int, chunk: Chunk) -> _core.TopicSums:
    return _core.topic_expectation(model.scaled(chunk), model, seed)
