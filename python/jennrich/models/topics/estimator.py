"""The topic model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ... import _checks, _core
from ..._checks import Array, RandomState
from ..._doubts import warn_of
from ...data import COUNTS, Chunk
from ..estimator import MomentModel
from .doubts import doubts
from .em import SMOOTHING, Fit, Model, scaled
from .fitting import Fitting, Settings


def _shares(model: Model, scale: float, chunk: Chunk) -> Array:
    return _core.infer_topics(scaled(chunk, scale).documents, model, chunk.n_threads)[0]


def _log_likelihood(model: Model, scale: float, chunk: Chunk) -> tuple[float, float]:
    each = _core.infer_topics(scaled(chunk, scale).documents, model, chunk.n_threads)[1]
    return float(each.sum()) / scale, float(chunk.rows.data.sum(dtype=np.float64))


class _Leaders(NamedTuple):
    """For each topic, in a row: the documents with most of it among `n_documents`, and their shares."""

    documents: Array
    shares: Array
    n_documents: int

    def best(self, count: int) -> _Leaders:
        order = np.argsort(-self.shares, axis=1, kind="stable")[:, :count]
        return _Leaders(
            np.take_along_axis(self.documents, order, 1),
            np.take_along_axis(self.shares, order, 1),
            self.n_documents,
        )


def _leaders(model: Model, scale: float, count: int, chunk: Chunk) -> _Leaders:
    shares = _shares(model, scale, chunk).T
    n_documents = shares.shape[1]
    bars = np.partition(shares, -min(count, n_documents), axis=1)[:, [-min(count, n_documents)]]
    contenders = np.flatnonzero((shares >= bars).any(axis=0))
    return _Leaders(np.tile(contenders, (len(shares), 1)), shares[:, contenders], n_documents).best(count)


def _merge_leaders(count: int, a: _Leaders, b: _Leaders) -> _Leaders:
    documents = np.hstack([a.documents, b.documents + a.n_documents])
    return _Leaders(documents, np.hstack([a.shares, b.shares]), a.n_documents + b.n_documents).best(count)


def _words_in_order(vocabulary: Sequence[str] | Mapping[str, int]) -> Array:
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(vocabulary))):
            raise ValueError("vocabulary must map the words to the columns 0, 1, 2 and so on")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    if isinstance(vocabulary, str | set | frozenset) or not all(isinstance(word, str) for word in vocabulary):
        raise TypeError("vocabulary must be the words in column order, or a mapping from word to column")
    return np.array([str(word) for word in vocabulary], object)


class LatentDirichletAllocation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MomentModel):
    """Latent Dirichlet allocation, solved from word pairs and triples and polished by EM.

    Every method that takes `X` takes a documents x words matrix of counts, sparse or dense, a function that
    returns an iterator of chunks, paths, `read(...)` or a Dask collection.

    Args:
        n_components: "auto" takes the topics that stand above the sampling noise, up to `max_components`.
        alpha0: The sum of the prior; low means few topics a document, and 0 exactly one. "auto" learns it.
        refine: False gives the moment estimate alone.
        max_iter: The most EM passes over all documents.
        tol: EM stops when an update changes the log-likelihood of a word by less than this.
        verbose: Shows each pass.

    Attributes:
        components_: Topics x words, positive pseudo-counts. The most prevalent topic comes first.
        weights_: Each topic's expected share of a document.
        doc_topic_prior_: `weights_` times alpha0.
        vocabulary_: The word of each column, or None.
        count_scale_: What fractional weights were multiplied by, and 1 for counts.
        tokeniser_: Only on a model that the command line fitted to text: how it found the words.
        report_: A `TopicReport`.

    Warns:
        FitWarning: With each reason not to trust the fit.
    """

    _format = COUNTS

    def __init__(
        self,
        n_components: int | Literal["auto"] = 10,
        *,
        alpha0: float | Literal["auto"] = "auto",
        refine: bool = True,
        max_components: int = 100,
        max_iter: int = 100,
        tol: float = 5e-3,
        random_state: RandomState = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha0 = alpha0
        self.refine = refine
        self.max_components = max_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(
        self, X: Any, y: None = None, vocabulary: Sequence[str] | Mapping[str, int] | None = None
    ) -> LatentDirichletAllocation:
        """`vocabulary` names the columns for `top_words`. Without it, a frame's column names do."""
        settings, source = self._settings(), self._source_to_fit(X)
        words = None if vocabulary is None else _words_in_order(vocabulary)
        if words is not None:
            source.expect(len(words), None, "the vocabulary")
        fitting = Fitting(source, settings)
        fit, self.report_, solution = fitting.run()

        order = np.argsort(-fit.counts.sum(axis=0), kind="stable")
        self.components_ = fit.counts.T[order]
        self.components_ += SMOOTHING
        self.weights_, self.doc_topic_prior_ = fit.shares[order], fit.alpha0 * fit.shares[order]
        self.n_components_, self.n_iter_, self.count_scale_ = len(order), fit.n_iter, fitting.scale
        self._remember_features(source.n_features, source.columns)
        self.vocabulary_ = getattr(self, "feature_names_in_", None) if words is None else words
        self.__dict__.pop("tokeniser_", None)
        self._prepare()
        warn_of(doubts(solution, self.report_, settings, fitting.census.n_fractional))
        return self

    def transform(self, X: Any) -> Any:
        """Each document's topic shares. An empty one gets `weights_`. Lazy for a Dask collection."""
        source = self._source_to_apply(X)
        return source.map_rows(
            partial(_shares, self._model, self.count_scale_), np.float64, self.n_components_
        )

    def score(self, X: Any, y: None = None) -> float:
        """The sum over all words of their log probability, given the other words of their document."""
        return self._total(X)[0]

    def perplexity(self, X: Any) -> float:
        """exp(-score / number of words). Lower is better."""
        total, n_words = self._total(X)
        if not n_words > 0:
            raise ValueError("Perplexity needs at least one word, but every count is zero")
        return float(np.exp(-total / n_words))

    def get_topics(self) -> Array:
        """Topics x words, with rows that sum to one."""
        check_is_fitted(self)
        return self.components_ / self.components_.sum(axis=1, keepdims=True)

    def top_words(self, n: int = 10) -> list[list[Any]]:
        """Each topic's likeliest words, or their column numbers if there is no vocabulary."""
        check_is_fitted(self)
        n = min(_checks.integer(n, "n"), self.n_features_in_)
        best = np.sort(np.argpartition(self.components_, -n, axis=1)[:, -n:], axis=1)
        order = np.argsort(-np.take_along_axis(self.components_, best, 1), axis=1, kind="stable")
        columns = np.take_along_axis(best, order, 1)
        return (columns if self.vocabulary_ is None else self.vocabulary_[columns]).tolist()

    def top_documents(self, X: Any, n: int = 10) -> Array:
        """Topics x n: the row numbers of the documents with the largest share of each topic."""
        source, n = self._source_to_apply(X), _checks.integer(n, "n")
        return source.reduce(
            partial(_leaders, self._model, self.count_scale_, n), partial(_merge_leaders, n)
        ).documents

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _prepare(self) -> None:
        fit = Fit(self.components_.T, self.weights_, self.report_.alpha0)
        self._model = fit.model(_checks.threads(self.n_threads), smoothing=0)

    def _total(self, X: Any) -> tuple[float, float]:
        return self._source_to_apply(X).reduce(partial(_log_likelihood, self._model, self.count_scale_))

    def _settings(self) -> Settings:
        learned = isinstance(self.alpha0, str) and self.alpha0 == "auto"
        alpha0 = None if learned else _checks.nonnegative(self.alpha0, 'alpha0, unless "auto",')
        if alpha0 is not None and alpha0 > 1e6:
            raise ValueError(f"alpha0 must be at most 1e6, but is {alpha0:g}")
        return Settings(
            n_components=_checks.integer_or_auto(self.n_components, "n_components"),
            max_components=_checks.integer(self.max_components, "max_components"),
            alpha0=alpha0,
            refine=_checks.flag(self.refine, "refine"),
            max_iter=_checks.integer(self.max_iter, "max_iter"),
            tol=_checks.nonnegative(self.tol, "tol"),
            seed=_checks.seed(self.random_state),
        )
