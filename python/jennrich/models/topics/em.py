"""Refinement by expectation-maximisation, with each document's topic shares integrated out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from ... import _core
from ..._checks import Array
from ...data import Chunk, Source
from .census import Census

SMOOTHING = 0.01
"""The pseudo-count of every word in every topic."""


class Model(NamedTuple):
    """Topics as the extension takes them."""

    table: Array
    shares: Array
    alpha0: float


class Fit(NamedTuple):
    """
    Attributes:
        counts: Words x topics: how often each word is expected to come from each topic.
        gain: What the last update added to the log-likelihood of a word.
        log_likelihood: Of a word, as the last pass measured it.
    """

    counts: Array
    shares: Array
    alpha0: float
    gain: float = float("inf")
    n_iter: int = 0
    log_likelihood: float = float("nan")

    def model(self, n_threads: int, smoothing: float = SMOOTHING) -> Model:
        return Model(
            _core.topic_table(self.counts, smoothing, self.alpha0 == 0, n_threads), self.shares, self.alpha0
        )


def scaled(chunk: Chunk, scale: float) -> Chunk:
    return chunk if scale == 1 else chunk._replace(rows=chunk.rows * np.float32(scale))


def _expectation(model: Model, scale: float, seed: int, chunk: Chunk) -> tuple[float, Array, Array]:
    return _core.topic_expectation(scaled(chunk, scale).documents, model, seed, chunk.n_threads)


def _alpha0_for(n_draws: float, lengths: Array, n_of_length: Array, alpha0: float) -> float:
    """The concentration at which documents of these lengths would draw that often from the prior."""
    for _ in range(20):
        per_unit = float((n_of_length * (digamma(alpha0 + lengths) - digamma(alpha0 + 1))).sum())
        if not per_unit > 0:
            break
        alpha0 = min(max((n_draws - n_of_length.sum()) / per_unit, 1e-3), 1e3)
    return float(alpha0)


@dataclass(frozen=True)
class EM:
    """
    Attributes:
        anchor: The moments' estimate of alpha0, if they are to be believed. The passes' own estimate leans
            high on long documents and low on scarce data, so the two are averaged.
        scale: What each count is multiplied by.
    """

    learns_alpha0: bool
    anchor: float | None
    scale: float
    seed: int
    max_iter: int
    tol: float

    def run(self, parts: Sequence[Source], census: Census, fit: Fit) -> Fit:
        """Passes over the `parts` of a corpus. Each updates the topics, with the latest sums of the rest."""
        used = census.lengths > 0
        lengths, n_of_length = np.maximum(census.lengths[used] * self.scale, 1), census.n_of_length[used]
        counts, draws, totals = [fit.counts / len(parts)] * len(parts), {}, {}
        fit, before, seeds = fit._replace(gain=np.inf, n_iter=0), -np.inf, count(self.seed + 1)
        while fit.n_iter < self.max_iter and not abs(fit.gain) < self.tol:
            for i, part in enumerate(parts):
                expect = partial(_expectation, fit.model(part.n_threads), self.scale, next(seeds))
                totals[i], counts[i], draws[i] = part.reduce(expect)
                fit = fit._replace(counts=reduce(np.add, counts))
                if len(draws) == len(parts):
                    fit = self._with_prior(fit, reduce(np.add, draws.values()), lengths, n_of_length)
            score = sum(totals.values()) / (census.n_tokens * self.scale)
            gain = (score - before) / len(parts)
            fit = fit._replace(gain=gain, n_iter=fit.n_iter + 1, log_likelihood=score)
            before = score
        return fit

    def _with_prior(self, fit: Fit, draws: Array, lengths: Array, n_of_length: Array) -> Fit:
        alpha0 = fit.alpha0
        if self.learns_alpha0:
            alpha0 = _alpha0_for(draws.sum(), lengths, n_of_length, alpha0)
            alpha0 = (alpha0 * (self.anchor or alpha0)) ** 0.5
        draws = draws + SMOOTHING
        return fit._replace(shares=draws / draws.sum(), alpha0=alpha0)
