"""A random sample of bounded size, as a summary that merges.

Each row draws a key from its position, and the rows with the lowest keys stay, so the sample does not depend
on the chunking. With weights it is a priority sample (Duffield, Lund and Thorup): heavy rows stay more often,
and the weights are adjusted so that sums remain unbiased.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import Array
from .formats import Format
from .source import Chunk

# Keys are drawn for this many rows at a time, so that a huge array needs no key for each of its rows at once.
_MOST_KEYS = 1 << 21
# Trimming copies the rows, so it waits until the sample is this far over its bound, or in this many pieces.
_OVERFULL, _MOST_PIECES = 1.25, 64
# Only the lowest keys are sorted: as many as should fit, and these margins, so that one try mostly does.
_SORTED_MARGIN, _SORTED_EXTRA = 1.2, 64

# A chunk whose summary must travel keeps this many times its share of the sample, and at least this part of
# it. Where that is too little, the merged sample is smaller, but still uniform: it takes the lowest cutoff.
_SHARE_MARGIN = 4
_LEAST_SHARE = 1 / 16


class _Piece(NamedTuple):
    keys: Array
    sizes: Array
    rows: Any
    weights: Array | None

    def below(self, cutoff: float) -> _Piece:
        kept = np.flatnonzero(self.keys < cutoff)
        if len(kept) == len(self.keys):
            return self
        weights = None if self.weights is None else self.weights[kept]
        return _Piece(self.keys[kept], self.sizes[kept], self.rows[kept], weights)


@dataclass(frozen=True)
class Sample:
    form: Format
    most_bytes: int
    pieces: tuple[_Piece, ...]
    cutoff: float = np.inf

    @property
    def is_everything(self) -> bool:
        return self.cutoff == np.inf and self._bytes() <= self.most_bytes

    def merge(self, other: Sample) -> Sample:
        cutoff = min(self.cutoff, other.cutoff)
        parts = (part.pieces if part.cutoff == cutoff else part._below(cutoff) for part in (self, other))
        joined = replace(self, pieces=sum(parts, ()), cutoff=cutoff)
        is_due = joined._bytes() > _OVERFULL * self.most_bytes or len(joined.pieces) > _MOST_PIECES
        return joined.trimmed() if is_due else joined

    def trimmed(self) -> Sample:
        """In one piece, and within its bound."""
        cutoff, total = self.cutoff, self._bytes()
        if total > self.most_bytes:
            keys = np.concatenate([piece.keys for piece in self.pieces])
            sizes = np.concatenate([piece.sizes for piece in self.pieces])
            cutoff = min(cutoff, _first_key_over(keys, sizes, self.most_bytes, total))
        pieces = self._below(cutoff)
        if len(pieces) > 1:
            keys, sizes, rows, weights = zip(*pieces, strict=True)
            joined_weights = None if weights[0] is None else np.concatenate(weights)
            pieces = (
                _Piece(np.concatenate(keys), np.concatenate(sizes), self.form.stack(rows), joined_weights),
            )
        return replace(self, pieces=pieces, cutoff=cutoff)

    def chunk(self, n_threads: int) -> Chunk:
        """The rows, in their original order."""
        final = self.trimmed()
        _, _, rows, weights = final.pieces[0]
        return Chunk(rows, None if weights is None else np.maximum(weights, 1 / final.cutoff), n_threads)

    def _below(self, cutoff: float) -> tuple[_Piece, ...]:
        return tuple(piece.below(cutoff) for piece in self.pieces)

    def _bytes(self) -> int:
        return sum(int(piece.sizes.sum()) for piece in self.pieces)


def _first_key_over(keys: Array, sizes: Array, most_bytes: int, total: int) -> float:
    """The lowest key that no longer fits. One row always does."""
    count = min(len(keys), int(_SORTED_MARGIN * len(keys) * most_bytes / total) + _SORTED_EXTRA)
    while True:
        lowest = np.argpartition(keys, count - 1)[:count]
        order = lowest[np.argsort(keys[lowest])]
        fitting = max(1, int(np.searchsorted(np.cumsum(sizes[order]), most_bytes, side="right")))
        if fitting < count or count == len(keys):
            return float(keys[order[fitting]]) if fitting < count else np.inf
        count = min(len(keys), 2 * count)


def sample_of(chunk: Chunk, form: Format, most_bytes: int, seed: int) -> Sample:
    """The summary of one chunk."""
    allowance = min(1, max(_SHARE_MARGIN * chunk.share, _LEAST_SHARE))
    return replace(_draw(chunk, form, int(allowance * most_bytes), seed), most_bytes=most_bytes)


def _draw(chunk: Chunk, form: Format, most_bytes: int, seed: int) -> Sample:
    n_rows = chunk.rows.shape[0]
    if n_rows > _MOST_KEYS:
        starts = range(0, n_rows, _MOST_KEYS)
        return reduce(
            Sample.merge, (_draw(chunk.part(at, _MOST_KEYS), form, most_bytes, seed) for at in starts)
        )
    keys = _core.uniform_draws(seed, chunk.position, n_rows)
    if chunk.weights is not None:
        with np.errstate(divide="ignore", over="ignore"):
            keys /= chunk.weights
    piece = _Piece(keys, form.row_bytes(chunk.rows), chunk.rows, chunk.weights)
    return Sample(form, most_bytes, (piece,)).trimmed()
