"""What a sample is worth. Copies of a row add weight to it, but say no more about the shape of the data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._checks import Array
from ..data import Chunk

# A row with this part of all weight, and so many times a usual row's, will be a component of its own.
_POINT_SHARE = 0.05
_POINT_RATIO = 10
# A few lesser heavy rows do not lessen what the others show either.
_HEAVY_QUANTILE = 0.99
# In a table of counts, the count of a light row stands for one observation. The lightest may be a fluke.
_LIGHT_QUANTILE = 0.25
# Such a table counts for no more rows than a sample holds. Beyond that, its grid would show as structure.
_MOST_COUNTED_ROWS = 20_000


@dataclass(frozen=True)
class Evidence:
    """
    Attributes:
        chunk: Distinct rows, with their frequencies as weights.
        n_rows: The number of independent, unweighted rows that they are worth.
    """

    chunk: Chunk
    n_rows: float

    @staticmethod
    def of(sample: Chunk) -> Evidence:
        chunk = _distinct(sample)
        if chunk.weights is None:
            return Evidence(chunk, len(chunk.rows))
        # Only their ratios matter, and a sample's weights may have grown past what a pass takes.
        chunk = chunk._replace(weights=chunk.weights / chunk.weights.max())
        assert chunk.weights is not None
        return Evidence(chunk, _effective_rows(chunk.weights))

    @property
    def total_weight(self) -> float:
        return len(self.chunk.rows) if self.chunk.weights is None else float(self.chunk.weights.sum())

    def as_counts(self) -> Evidence:
        """For rows on a grid, which repeat of their own accord: each repeat is then a new observation."""
        if self.chunk.weights is None:
            return self
        n_rows = self.total_weight / float(np.quantile(self.chunk.weights, _LIGHT_QUANTILE))
        return replace(self, n_rows=max(self.n_rows, min(n_rows, _MOST_COUNTED_ROWS)))

    def thinned(self, n_rows: int, seed: int) -> Evidence:
        """A random part, worth about that many rows. Unequal weights are left whole."""
        chunk = self.chunk
        if n_rows >= self.n_rows or (chunk.weights is not None and np.ptp(chunk.weights) > 0):
            return self
        kept = np.sort(np.random.default_rng(seed).choice(len(chunk.rows), n_rows, replace=False))
        weights = None if chunk.weights is None else chunk.weights[kept]
        return Evidence(chunk._replace(rows=chunk.rows[kept], weights=weights), n_rows)


def are_points(weights: Array) -> Array:
    """Which distinct rows are so heavy as to be components of their own."""
    return np.asarray(
        (weights >= _POINT_SHARE * weights.sum()) & (weights >= _POINT_RATIO * np.median(weights))
    )


def _effective_rows(weights: Array) -> float:
    """Kish's number for the ordinary rows. Those that are points count as many more of them."""
    ordinary = weights[~are_points(weights)]
    bounded = np.minimum(ordinary, np.quantile(ordinary, _HEAVY_QUANTILE))
    n_ordinary = len(bounded) / np.square(bounded / bounded.mean()).mean()
    return float(n_ordinary * weights.sum() / ordinary.sum())


def _distinct(sample: Chunk) -> Chunk:
    """In the order of their first appearance."""
    if not _has_ties(sample.rows[:, 0]):
        return sample
    rows = np.ascontiguousarray(sample.rows)
    as_bytes = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) == len(rows):
        return sample
    order = np.argsort(firsts)
    weights = np.bincount(groups, sample.weights)[order].astype(np.float64)
    return sample._replace(rows=rows[firsts[order]], weights=weights)


def _has_ties(values: Array) -> bool:
    ordered = np.sort(values)
    return not np.all(ordered[1:] > ordered[:-1])
