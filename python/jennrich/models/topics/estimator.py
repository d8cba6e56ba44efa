"""The topic model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ... import _checks
from ..._checks import Array, RandomState
from ..._doubts import warn_of
from ...data import COUNTS
from ..estimator import MomentModel
from . import inference
from .fitting import TopicFit, fit_topics
from .parameters import SMOOTHING, TopicCounts, TopicModel, TopicOptions

# Far beyond where every document has the prior's own proportions. Single precision would soon lose a word's
# count beside it.
_MOST_ALPHA0 = 1e6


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
        weights_: The prior's mean: each topic's expected proportion of a document.
        prevalence_: Each topic's share of the words of the corpus.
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
        options = self._options()
        source = self._source_to_fit(X)
        words = None if vocabulary is None else _words_in_order(vocabulary)
        if words is not None:
            source.expect(len(words), None, "the vocabulary")

        fit = fit_topics(source, options)

        self._remember_features(source.n_features, source.columns)
        self.vocabulary_ = getattr(self, "feature_names_in_", None) if words is None else words
        self.__dict__.pop("tokeniser_", None)
        self._remember_fit(fit)
        warn_of(fit.doubts)
        return self

    def transform(self, X: Any) -> Any:
        """Each document's topic proportions. An empty one gets `weights_`. Lazy for a Dask collection."""
        source = self._source_to_apply(X)
        return source.map_rows(partial(inference.proportions, self._model), np.float64, self.n_components_)

    def score(self, X: Any, y: None = None) -> float:
        """The sum over all words of their log probability, given the other words of their document."""
        return self._likelihood(X).log_likelihood

    def perplexity(self, X: Any) -> float:
        """exp(-score / number of words). Lower is better."""
        log_likelihood, n_tokens = self._likelihood(X)
        if not n_tokens > 0:
            raise ValueError("Perplexity needs at least one word, but every count is zero")
        return float(np.exp(-log_likelihood / n_tokens))

    @property
    def prevalence_(self) -> Array:
        """Each topic's share of the words of the corpus, in descending order."""
        check_is_fitted(self)
        return self.components_.sum(axis=1) / self.components_.sum()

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
        """Topics x n: the row numbers of the documents with the largest proportion of each topic."""
        source = self._source_to_apply(X)
        n = _checks.integer(n, "n")
        summarise = partial(inference.top_documents, self._model, n)
        return source.reduce(summarise, partial(inference.merge_top_documents, n)).documents

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _remember_fit(self, fit: TopicFit) -> None:
        counts, prior_mean, alpha0 = fit.fitted
        by_prevalence = np.argsort(-counts.sum(axis=0), kind="stable")
        self.components_ = counts.T[by_prevalence]
        self.components_ += SMOOTHING
        self.weights_ = prior_mean[by_prevalence]
        self.doc_topic_prior_ = alpha0 * self.weights_
        self.n_components_ = len(by_prevalence)
        self.n_iter_ = fit.report.n_iter
        self.count_scale_ = fit.count_scale
        self.report_ = fit.report
        self._prepare()

    def _prepare(self) -> None:
        self._model = TopicModel.of(
            TopicCounts(self.components_.T, self.weights_, self.report_.alpha0),
            smoothing=0,  # `components_` has it already
            count_scale=self.count_scale_,
            n_threads=_checks.threads(self.n_threads),
        )

    def _likelihood(self, X: Any) -> inference.CorpusLikelihood:
        return self._source_to_apply(X).reduce(partial(inference.likelihood, self._model))

    def _options(self) -> TopicOptions:
        learned = isinstance(self.alpha0, str) and self.alpha0 == "auto"
        alpha0 = None if learned else _checks.nonnegative(self.alpha0, 'alpha0, unless "auto",')
        if alpha0 is not None and alpha0 > _MOST_ALPHA0:
            raise ValueError(f"alpha0 must be at most {_MOST_ALPHA0:,.0f}, but is {alpha0:g}")
        return TopicOptions(
            n_components=_checks.integer_or_auto(self.n_components, "n_components"),
            max_components=_checks.integer(self.max_components, "max_components"),
            alpha0=alpha0,
            refine=_checks.flag(self.refine, "refine"),
            max_iter=_checks.integer(self.max_iter, "max_iter"),
            tol=_checks.nonnegative(self.tol, "tol"),
            seed=_checks.seed(self.random_state),
        )
