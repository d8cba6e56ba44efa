"""Turning the moments' topics into a start for EM."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._checks import Array
from .algebraic import TopicSolution
from .corpus import Corpus
from .parameters import TopicCounts, TopicParameters

# A word is a topic's own if the topic holds it this many times as often as the corpus does. On news and
# blogs, a lower bar fits a little better and sooner, but more of the topics share their top words.
_BAR = 1.8
# A topic with the part p of the corpus cannot hold a word more than 1 / p times as often. So a large topic's
# bar is only this far along the way from 1 to that ceiling.
_PART_OF_CEILING = 0.25
# What stays of a word below the bar, so that a topic with none above it is the corpus's frequencies, not 0/0.
_REMNANT = 1e-6
# An added topic starts with this part of an even share of the prior, so that it takes little from the others.
_ADDED_PRIOR = 0.1
# EM is slow to leave a zero, so every topic gets this much of the corpus's frequencies. On news and blogs
# that saves a third of the passes. More saves more, but makes the topics' top words more alike.
_BACKGROUND = 0.04


def start_from(solution: TopicSolution, corpus: Corpus, seed: int) -> TopicCounts:
    statistics = corpus.statistics
    frequencies = statistics.frequencies
    parameters = solution.parameters
    if parameters.n_topics > 0 and not solution.numbers.is_confirmed:
        parameters = _without_common_words(parameters, frequencies)
    if parameters.n_topics < solution.numbers.wanted:
        parameters = _filled_up(parameters, solution.numbers.wanted, corpus.held_rows, frequencies, seed)

    counts = parameters.topics + _BACKGROUND * frequencies[:, None]
    counts *= statistics.n_tokens * statistics.count_scale / parameters.n_topics
    return TopicCounts(counts, parameters.prior_mean, parameters.alpha0)


def _without_common_words(parameters: TopicParameters, frequencies: Array) -> TopicParameters:
    """Leaves each topic only the words that it holds clearly more often than the corpus does.

    Real text has more themes than topics, so its moment topics all carry some of its common words.
    EM would keep them there; from this start it gathers them into a few topics.
    """
    ceilings = 1 / np.maximum(parameters.prior_mean, np.finfo(float).eps)
    bars = np.minimum(_BAR, (1 - _PART_OF_CEILING) + _PART_OF_CEILING * ceilings)
    topics = parameters.topics - frequencies[:, None] * bars
    np.maximum(topics, _REMNANT * frequencies[:, None], out=topics)
    topics /= topics.sum(axis=0)
    even = np.full(parameters.n_topics, 1 / parameters.n_topics)
    return TopicParameters(topics, even, parameters.alpha0)


def _filled_up(
    parameters: TopicParameters, n_topics: int, documents: Any, frequencies: Array, seed: int
) -> TopicParameters:
    """Adds topics until there are `n_topics`. Each is half a random document, and half random words."""
    n_missing = n_topics - parameters.n_topics
    random = np.random.default_rng(seed)
    added = frequencies[:, None] * random.exponential(size=(len(frequencies), n_missing))
    lengths = documents.sum(axis=1, dtype=np.float64)
    with_words = np.flatnonzero(lengths)
    if len(with_words):
        chosen = np.resize(random.permutation(with_words), n_missing)
        added += documents[chosen].toarray().T / lengths[chosen]

    topics = np.hstack([parameters.topics, added / added.sum(axis=0)])
    prior = np.concatenate([parameters.prior_mean, np.full(n_missing, _ADDED_PRIOR / n_topics)])
    return TopicParameters(topics, prior / prior.sum(), parameters.alpha0)
