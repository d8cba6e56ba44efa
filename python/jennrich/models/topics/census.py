"""The first pass over a corpus: word counts, document lengths and a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import COUNTS, Chunk, Source
from ...data.sample import Sample, sample_of

SAMPLE_BYTES = 1 << 25


@dataclass(frozen=True)
class Census:
    """
    Attributes:
        lengths: The distinct lengths of the documents, and `n_of_length` how many have each.
        n_fractional: How many of the `n_entries` stored counts are not whole numbers.
    """

    word_counts: Array
    lengths: Array
    n_of_length: Array
    n_entries: int
    n_fractional: int
    sample: Sample

    @property
    def n_tokens(self) -> float:
        return float(self.word_counts.sum())

    @property
    def frequencies(self) -> Array:
        return self.word_counts / self.n_tokens

    def merge(self, other: Census) -> Census:
        lengths, bins = np.unique(np.concatenate([self.lengths, other.lengths]), return_inverse=True)
        return Census(
            self.word_counts + other.word_counts,
            lengths,
            np.bincount(bins, np.concatenate([self.n_of_length, other.n_of_length])),
            self.n_entries + other.n_entries,
            self.n_fractional + other.n_fractional,
            self.sample.merge(other.sample),
        )


def _census(sample_bytes: int, seed: int, chunk: Chunk) -> Census:
    word_counts, lengths, n_fractional = _core.take_census(chunk.documents)
    # Sixteen bits keep ordinary lengths exact, and the number of distinct ones bounded.
    mantissas, exponents = np.frexp(lengths)
    distinct = np.unique(np.ldexp(np.rint(mantissas * 2**16), exponents - 16), return_counts=True)
    return Census(
        word_counts, *distinct, chunk.rows.nnz, n_fractional, sample_of(chunk, COUNTS, sample_bytes, seed)
    )


def take_census(source: Source, seed: int) -> Census:
    census = source.reduce(partial(_census, SAMPLE_BYTES, seed), Census.merge)
    if not census.n_tokens > 0:
        raise ValueError("The corpus has no words: every count is zero")
    return replace(census, sample=census.sample.trimmed())
