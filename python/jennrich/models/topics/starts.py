"""Turning a moment estimate into a start for EM."""

from __future__ import annotations

import numpy as np

from ..._checks import Array
from ...data import Chunk
from .algebraic import Estimate
from .em import Fit

_COMMON = 1.8
_FLOOR = 0.04


def contrasted(estimate: Estimate, frequencies: Array) -> Estimate:
    """Leaves each topic only the words that it holds clearly more often than the corpus does.

    Real text has more themes than topics, so its moment topics all carry some of its common words.
    EM would keep them there; from this start it gathers them into a few topics.
    """
    # No topic can hold a word more than 1 / share times as often, so the bar is lower for a large one.
    bars = np.minimum(_COMMON, 0.75 + 0.25 / np.maximum(estimate.shares, 0.01))
    topics = estimate.topics - frequencies[:, None] * bars
    np.maximum(topics, 1e-6 * frequencies[:, None], out=topics)
    topics /= topics.sum(axis=0)
    return Estimate(topics, np.full(topics.shape[1], 1 / topics.shape[1]), estimate.alpha0)


def filled(estimate: Estimate, size: int, sample: Chunk, frequencies: Array, seed: int) -> Estimate:
    """Adds topics until there are `size`, each from a random document of the sample."""
    n_missing = size - len(estimate.shares)
    if n_missing == 0:
        return estimate
    random = np.random.default_rng(seed)
    lengths = sample.rows.sum(axis=1, dtype=np.float64)
    used = np.flatnonzero(lengths)
    added = frequencies[:, None] * random.exponential(size=(len(frequencies), n_missing))
    if len(used):
        chosen = np.resize(random.permutation(used), n_missing)
        added += sample.rows[chosen].toarray().T / lengths[chosen]
    shares = np.concatenate([estimate.shares, np.full(n_missing, 0.1 / size)])
    return Estimate(
        np.hstack([estimate.topics, added / added.sum(axis=0)]), shares / shares.sum(), estimate.alpha0
    )


def as_start(estimate: Estimate, frequencies: Array, n_tokens: float) -> Fit:
    """Every topic gets a little of every word, since EM cannot leave a zero."""
    counts = estimate.topics + _FLOOR * frequencies[:, None]
    counts *= n_tokens / len(estimate.shares)
    return Fit(counts, estimate.shares, estimate.alpha0)
