"""Topic models, beside 1,000 sweeps of tomotopy. Name sparse .npz corpora as PATH:K to time those instead."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics as python_manual

import numpy as np
import scipy.sparse as sp
import tomotopy
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer

import jennrich as jr
from jennrich.data import COUNTS, open_source
from jennrich.models.topics.corpus import open_corpus
from jennrich.models.topics.em import TopicEM
from jennrich.models.topics.parameters import SMOOTHING, TopicCounts, TopicOptions
from tests import planted

from .timing import heading, megabytes, reset_peak, run, show, timed


def corpora() -> Iterator[tuple[str, sp.csr_array, int]]:
    given = [argument.rsplit(":", 1) for argument in sys.argv[1:] if ":" in argument]
    for path, k in given:
        yield Path(path).stem, sp.csr_array(sp.load_npz(path)), int(k)
    if not given:
        paragraphs = {paragraph for page in python_manual.values() for paragraph in page.split("\n\n")}
        yield (
            "Python's manual",
            sp.csr_array(CountVectorizer(stop_words="english", min_df=3).fit_transform(sorted(paragraphs))),
            10,
        )
        yield "planted", planted.corpus(8000, 4000, 25, length=60)[0].astype(int), 25


class Judge:
    """Holds a tenth of the documents out, and scores any topics alike."""

    def __init__(self, counts: sp.csr_array) -> None:
        held_out = np.arange(counts.shape[0]) % 10 == 0
        known = counts[~held_out].sum(axis=0) > 0
        self.train, test = counts[~held_out][:, known], counts[held_out][:, known].tocoo()
        self.documents, self.words = test.coords
        self.shown = np.random.default_rng(0).binomial(test.data.astype(int), 0.5)
        self.hidden = test.data - self.shown

    def perplexity(self, topics: np.ndarray) -> float:
        """Of one half of each held-out document, with its shares fitted to the other."""
        of_entry = (topics / topics.sum(axis=1, keepdims=True)).T[self.words]
        by_document = sp.csr_array((self.shown, (self.documents, np.arange(len(self.words)))))
        shares = np.ones((by_document.shape[0], len(topics)))
        for _ in range(30):
            joint = shares[self.documents] * of_entry
            shares = 0.1 + by_document @ (joint / joint.sum(axis=1, keepdims=True))
        chances = ((shares / shares.sum(axis=1, keepdims=True))[self.documents] * of_entry).sum(axis=1)
        return float(np.exp(-np.average(np.log(chances), weights=self.hidden)))

    def coherence(self, topics: np.ndarray) -> float:
        """The mean normalised pointwise mutual information among each topic's top ten words."""
        holds, scores = (self.train > 0).astype(float).tocsc(), []
        for best in np.argsort(topics, axis=1)[:, -10:]:
            logs = np.log((holds[:, best].T @ holds[:, best]).toarray() / holds.shape[0] + 1e-12)
            scores.append(
                (np.add.outer(logs.diagonal(), logs.diagonal()) / logs - 1)[~np.eye(10, dtype=bool)]
            )
        return float(np.mean(scores))

    def __call__(self, topics: np.ndarray) -> str:
        return f"{self.perplexity(topics):.0f}, {self.coherence(topics):.3f}"


def with_tomotopy(counts: sp.csr_array, k: int) -> tuple[np.ndarray, float]:
    """Only the sweeps are timed."""
    model = tomotopy.LDAModel(k=k, seed=0)
    for document in sp.csr_matrix(counts):
        if document.nnz:
            model.add_doc([str(word) for word in document.indices.repeat(document.data.astype(int))])
    model.train(0)
    began = time.perf_counter()
    model.train(1000)
    seconds = time.perf_counter() - began
    columns = np.argsort([int(word) for word in model.used_vocabs])
    return np.array([model.get_topic_word_dist(j) for j in range(k)])[:, columns], seconds


def from_random(counts: sp.csr_array, k: int, n_passes: int) -> np.ndarray:
    """The same refinement, without the moments."""
    statistics = open_corpus(open_source(counts, COUNTS), seed=0).statistics
    halves = [open_source(counts[first::2], COUNTS) for first in (0, 1)]
    noise = np.random.default_rng(0).exponential(size=(counts.shape[1], k))
    start = TopicCounts(statistics.word_counts[:, None] * noise, np.full(k, 1 / k), alpha0=1.0)
    options = TopicOptions(
        n_components=k, max_components=k, alpha0=None, refine=True, max_iter=n_passes, tol=0.0, seed=0
    )
    em = TopicEM(start, halves, statistics, options=options, count_scale=1.0, alpha0_anchor=None)
    return em.run().fitted.counts.T + SMOOTHING


def fit() -> None:
    """Quality is held-out perplexity (lower is better), then coherence (higher is better)."""
    heading(
        "corpus, k",
        "seconds",
        "times tomotopy",
        "quality",
        "tomotopy's",
        "from a random start",
        "and 5 times the passes",
    )
    for name, counts, k in corpora():
        judge = Judge(counts)
        model, seconds = timed(partial(jr.LatentDirichletAllocation(k).fit, judge.train), repeats=2)
        peer, peer_seconds = with_tomotopy(judge.train, k)
        random = (from_random(judge.train, k, times * model.n_iter_) for times in (1, 5))
        show(f"{name}, {k}", seconds, peer_seconds / seconds, *map(judge, (model.components_, peer, *random)))


def transform() -> None:
    heading("corpus, k", "documents a second", "times scikit-learn")
    for name, counts, k in corpora():
        models = (
            jr.LatentDirichletAllocation(k),
            decomposition.LatentDirichletAllocation(k, max_iter=3, random_state=0),
        )
        ours, peer = (timed(partial(model.fit(counts).transform, counts))[1] for model in models)
        show(f"{name}, {k}", counts.shape[0] / ours, peer / ours)


def large() -> None:
    heading("documents x words, k", "nonzeros", "seconds", "passes", "peak extra MB", "worst topic, L1")
    counts, (topics, _) = planted.corpus(1_000_000, 100_000, 200, length=100)
    before = reset_peak()
    model, seconds = timed(partial(jr.LatentDirichletAllocation(200).fit, counts), 0)
    extra, worst = megabytes("VmHWM") - before, planted.line_up(model.get_topics(), topics, "cityblock")[1]
    show("1,000,000 x 100,000, 200", f"{counts.nnz:,}", seconds, model.report_.n_passes, extra, worst)


if __name__ == "__main__":
    run(fit, transform, large)
