"""What a fitted model says about documents. Each function summarises one chunk."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import Chunk
from .parameters import TopicModel


def _infer(model: TopicModel, chunk: Chunk) -> _core.DocumentTopics:
    return _core.infer_topics(model.scaled(chunk), model)


def proportions(model: TopicModel, chunk: Chunk) -> Array:
    """Documents x topics."""
    return _infer(model, chunk).proportions


class CorpusLikelihood(NamedTuple):
    log_likelihood: float
    n_tokens: float


def likelihood(model: TopicModel, chunk: Chunk) -> CorpusLikelihood:
    """In the units of the counts as they were given."""
    log_likelihood = float(_infer(model, chunk).log_likelihoods.sum()) / model.count_scale
    return CorpusLikelihood(log_likelihood, float(chunk.rows.data.sum(dtype=np.float64)))


class TopDocuments(NamedTuple):
    """For each topic, in a row: the documents with most of it among `n_documents`, and its part of each."""

    documents: Array
    proportions: Array
    n_documents: int

    def best(self, count: int) -> TopDocuments:
        order = np.argsort(-self.proportions, axis=1, kind="stable")[:, :count]
        return self._replace(
            documents=np.take_along_axis(self.documents, order, axis=1),
            proportions=np.take_along_axis(self.proportions, order, axis=1),
        )


def top_documents(model: TopicModel, count: int, chunk: Chunk) -> TopDocuments:
    by_topic = proportions(model, chunk).T
    n_topics, n_documents = by_topic.shape
    # Only documents that reach some topic's bar need sorting.
    last = -min(count, n_documents)
    bars = np.partition(by_topic, last, axis=1)[:, [last]]
    contenders = np.flatnonzero((by_topic >= bars).any(axis=0))
    return TopDocuments(np.tile(contenders, (n_topics, 1)), by_topic[:, contenders], n_documents).best(count)


def merge_top_documents(count: int, a: TopDocuments, b: TopDocuments) -> TopDocuments:
    """The documents of `b` follow those of `a`."""
    return TopDocuments(
        documents=np.hstack([a.documents, b.documents + a.n_documents]),
        proportions=np.hstack([a.proportions, b.proportions]),
        n_documents=a.n_documents + b.n_documents,
    ).best(count)
