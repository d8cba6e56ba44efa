"""What a fit is asked for, and the forms that the model takes on the way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import Chunk

SMOOTHING = 0.01
"""The pseudo-count of every word in every topic: the usual prior of Gibbs samplers for LDA."""


@dataclass(frozen=True)
class TopicOptions:
    """The estimator's parameters, checked. None stands for "auto"."""

    n_components: int | None
    max_components: int
    alpha0: float | None
    refine: bool
    max_iter: int
    tol: float
    seed: int


class TopicParameters(NamedTuple):
    """
    Attributes:
        topics: Words x topics, with columns that sum to one.
        prior_mean: The Dirichlet prior divided by its sum, `alpha0`.
    """

    topics: Array
    prior_mean: Array
    alpha0: float

    @property
    def n_topics(self) -> int:
        return len(self.prior_mean)


class TopicCounts(NamedTuple):
    """The model as EM updates it.

    Attributes:
        counts: Words x topics: how often each word is expected to come from each topic.
    """

    counts: Array
    prior_mean: Array
    alpha0: float


class TopicModel(NamedTuple):
    """The model as the passes take it.

    Attributes:
        table: The topics, in the kernels' own layout.
        count_scale: What a document's counts are multiplied by before the model sees them.
    """

    table: Array
    prior_mean: Array
    alpha0: float
    count_scale: float

    @staticmethod
    def of(fitted: TopicCounts, *, smoothing: float, count_scale: float, n_threads: int) -> TopicModel:
        table = _core.topic_table(fitted.counts, smoothing, fitted.alpha0, n_threads)
        return TopicModel(table, fitted.prior_mean, fitted.alpha0, count_scale)

    def scaled(self, chunk: Chunk) -> Chunk:
        if self.count_scale == 1:
            return chunk
        return chunk._replace(rows=chunk.rows * np.float32(self.count_scale))
