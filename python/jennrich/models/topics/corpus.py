"""The first pass over a corpus: word counts, document lengths and a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import COUNTS, ArraySource, Chunk, Source
from ...data.sample import Sample, sample_of

SAMPLE_BYTES = 1 << 25
"""Some four million entries: the most that a fit keeps in memory, to spare passes over the source."""

# This many bits keep ordinary lengths exact, and the number of distinct ones bounded.
_LENGTH_BITS = 16
# Counts are in single precision, so their scale must stay well inside its range.
_MOST_COUNT_SCALE = 1e30


class LengthHistogram(NamedTuple):
    """The distinct lengths of some documents, and how many have each."""

    lengths: Array
    n_documents: Array

    @staticmethod
    def of(lengths: Array) -> LengthHistogram:
        mantissas, exponents = np.frexp(lengths)
        rounded = np.ldexp(np.rint(mantissas * 2**_LENGTH_BITS), exponents - _LENGTH_BITS)
        return LengthHistogram(*np.unique(rounded, return_counts=True))

    def merge(self, other: LengthHistogram) -> LengthHistogram:
        lengths, bins = np.unique(np.concatenate([self.lengths, other.lengths]), return_inverse=True)
        n_documents = np.bincount(bins, np.concatenate([self.n_documents, other.n_documents]))
        return LengthHistogram(lengths, n_documents)

    def where(self, kept: Array) -> LengthHistogram:
        return LengthHistogram(self.lengths[kept], self.n_documents[kept])


@dataclass(frozen=True)
class CorpusStatistics:
    """
    Attributes:
        n_fractional: How many of the `n_entries` stored counts are not whole numbers.
    """

    word_counts: Array
    histogram: LengthHistogram
    n_entries: int
    n_fractional: int

    @property
    def n_tokens(self) -> float:
        return float(self.word_counts.sum())

    @property
    def frequencies(self) -> Array:
        return self.word_counts / self.n_tokens

    @property
    def count_scale(self) -> float:
        """What weights such as tf-idf are multiplied by, so that a typical one counts as a word."""
        if not self.n_fractional:
            return 1.0
        return min(max(1.0, self.n_entries / self.n_tokens), _MOST_COUNT_SCALE)

    def merge(self, other: CorpusStatistics) -> CorpusStatistics:
        return CorpusStatistics(
            word_counts=self.word_counts + other.word_counts,
            histogram=self.histogram.merge(other.histogram),
            n_entries=self.n_entries + other.n_entries,
            n_fractional=self.n_fractional + other.n_fractional,
        )


@dataclass(frozen=True)
class Corpus:
    """
    Attributes:
        held_rows: The documents that are held in memory: all of them, or those of `sample`.
        sample: A random part of a corpus that is too large to hold, and otherwise None.
    """

    source: Source
    statistics: CorpusStatistics
    held_rows: Any
    sample: Corpus | None = None

    def halves(self, seed: int) -> list[Source]:
        """The held documents in two random parts, or one if the other would be empty."""
        in_first = _core.uniform_draws(seed, 0, self.held_rows.shape[0]) < 0.5
        halves = (half for half in (in_first, ~in_first) if half.any())
        return [_source_of(self.held_rows[half], self.source.n_threads) for half in halves]

    def rounded(self) -> Corpus:
        """The held documents, scaled and rounded to whole counts. A word that occurs still does."""
        rows = self.held_rows.copy()
        scaled = rows.data * np.float32(self.statistics.count_scale)
        rows.data = np.maximum(np.rint(scaled), rows.data > 0)
        return _corpus_of(rows, self.source.n_threads)


def open_corpus(source: Source, seed: int) -> Corpus:
    """One pass. A corpus that is small enough to hold is never read again."""
    statistics, sample = source.reduce(partial(_first_pass, SAMPLE_BYTES, seed), _merge_first_passes)
    _require_words(statistics)
    sample = sample.trimmed()
    rows = sample.chunk(source.n_threads).rows
    corpus = Corpus(source, statistics, rows)
    if not sample.is_everything:
        return replace(corpus, sample=_corpus_of(rows, source.n_threads))
    if not isinstance(source, ArraySource):
        return replace(corpus, source=_source_of(rows, source.n_threads))
    return corpus


def _source_of(rows: Any, n_threads: int) -> Source:
    return ArraySource(COUNTS, n_threads, verbose=False, data=rows)


def _corpus_of(rows: Any, n_threads: int) -> Corpus:
    source = _source_of(rows, n_threads)
    statistics = source.reduce(_statistics_of, CorpusStatistics.merge)
    _require_words(statistics)
    return Corpus(source, statistics, rows)


def _require_words(statistics: CorpusStatistics) -> None:
    if not statistics.n_tokens > 0:
        raise ValueError("The corpus has no words: every count is zero")


def _statistics_of(chunk: Chunk) -> CorpusStatistics:
    counts = _core.count_words(chunk)
    return CorpusStatistics(
        word_counts=counts.by_word,
        histogram=LengthHistogram.of(counts.by_document),
        n_entries=chunk.rows.nnz,
        n_fractional=counts.n_fractional,
    )


class _FirstPass(NamedTuple):
    statistics: CorpusStatistics
    sample: Sample


def _first_pass(sample_bytes: int, seed: int, chunk: Chunk) -> _FirstPass:
    return _FirstPass(_statistics_of(chunk), sample_of(chunk, COUNTS, sample_bytes, seed))


def _merge_first_passes(a: _FirstPass, b: _FirstPass) -> _FirstPass:
    return _FirstPass(a.statistics.merge(b.statistics), a.sample.merge(b.sample))
