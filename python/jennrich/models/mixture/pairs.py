"""Splits and merges of spherical components, each judged on its own rows alone.

Both ask one question of a pair: how much likelier are its rows under two components than under one?
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from ... import _core
from ..._checks import Array
from ..._core import Mixture
from ...data import Chunk
from .spheres import mixture_of, variances_of
from .truncated import shortlists_of

# With a variance of its own, a half of fewer rows would collapse onto them.
_LEAST_ROWS = 3
# A variance below this part of its pair's is that of copies of one row, and its likelihood means nothing.
_COLLAPSED = 1e-8


class Pairs(NamedTuple):
    """Axis 0 runs over the pairs, and axis 1 over the two components of each."""

    weights: Array
    means: Array
    variances: Array

    def pick(self, indices: Array) -> Pairs:
        return Pairs(*(part[indices] for part in self))

    @property
    def fractions(self) -> Array:
        return self.weights / self.weights.sum(axis=1, keepdims=True)

    @property
    def between(self) -> Array:
        """The variance that the gap between the two means accounts for."""
        return self.fractions.prod(axis=1) * np.square(self.means[:, 0] - self.means[:, 1]).mean(axis=1)

    def apart(self) -> Mixture:
        return mixture_of(
            self.weights.ravel(), self.means.reshape(-1, self.means.shape[2]), self.variances.ravel()
        )

    def merged(self) -> Mixture:
        means = np.einsum("ps,psd->pd", self.fractions, self.means)
        within = (self.fractions * self.variances).sum(axis=1)
        return mixture_of(self.weights.sum(axis=1), means, within + self.between)

    def narrowing(self, shared_variance: float | None) -> Array:
        """What keeping each pair apart adds to the mean log density, given each row's label."""
        if shared_variance is not None:
            log_ratios = self.between / shared_variance
        else:
            whole = variances_of(self.merged())[:, None]
            variances = np.where(self.variances > _COLLAPSED * whole, self.variances, whole)
            log_ratios = (self.fractions * np.log(whole / variances)).sum(axis=1)
        return self.weights.sum(axis=1) * self.means.shape[2] / 2 * log_ratios

    def worth(self, shared_variance: float | None) -> Array:
        """The same, less what the label costs."""
        return self.narrowing(shared_variance) - self.weights.sum(axis=1) * entr(self.fractions).sum(axis=1)


def halves_of(mixture: Mixture, chunk: Chunk, labels: Array, *, shared: bool) -> Pairs:
    """A pair for each component. One that cannot be cut has an empty twin, which is worth nothing."""
    found = _core.halve_components(mixture, chunk, labels, least_rows=1 if shared else _LEAST_ROWS)
    weights = mixture.weights[:, None] * np.column_stack([found.fractions, 1 - found.fractions])
    whole = mixture.dispersions
    variances = np.where(shared | (found.variances <= _COLLAPSED * whole), whole, found.variances)
    return Pairs(weights, np.stack([found.first_means, found.second_means], axis=1), variances)


def _nearest_means(mixture: Mixture, n_threads: int) -> Array:
    """For each mean, the nearest few in order, itself included."""
    size = len(mixture.weights)
    # Equal and narrow components rank by distance alone.
    even = mixture_of(np.ones(size), mixture.means, np.full(size, _COLLAPSED * pooled_variance(mixture)))
    return shortlists_of(even, Chunk(mixture.means, n_threads=n_threads))


def pooled_variance(mixture: Mixture) -> float:
    return float((mixture.weights * variances_of(mixture)).sum())


def typical_gap(mixture: Mixture, n_threads: int) -> float:
    """The median distance from a mean to the next, in deviations."""
    gaps = mixture.means - mixture.means[_nearest_means(mixture, n_threads)[:, 1]]
    return float(np.sqrt(np.median(np.square(gaps).sum(axis=1)) / pooled_variance(mixture)))


def neighbours_of(mixture: Mixture, n_rows: float, n_threads: int) -> tuple[Array, Pairs]:
    """Each component with each of its nearest few, as indices and as pairs."""
    size = len(mixture.weights)
    nearest = _nearest_means(mixture, n_threads)
    indices = np.column_stack([np.arange(size).repeat(nearest.shape[1]), nearest.ravel()])
    indices = indices[(indices[:, 1] >= 0) & (indices[:, 0] != indices[:, 1])]
    indices = np.column_stack(np.divmod(np.unique(indices.min(axis=1) * size + indices.max(axis=1)), size))

    # As it stands, a collapsed component would look indispensable to its few rows.
    has_few_rows = np.round(mixture.weights * n_rows) < _LEAST_ROWS
    variances = np.where(has_few_rows, pooled_variance(mixture), variances_of(mixture))
    return indices, Pairs(mixture.weights[indices], mixture.means[indices], variances[indices])


def cheapest_disjoint(indices: Array, losses: Array) -> Array:
    """Pairs that have no component in common, from the least loss upwards."""
    taken: set[int] = set()
    chosen = []
    order = np.argsort(losses, kind="stable")
    for at, pair in zip(order.tolist(), indices[order].tolist(), strict=True):
        if taken.isdisjoint(pair):
            taken.update(pair)
            chosen.append(at)
    return np.array(chosen, int)


def exchanged(mixture: Mixture, old: Array, new: Mixture) -> tuple[Mixture, Array]:
    """Puts `new` components, at the end, in the place of the `old`, which have a row for each of them.

    Returns:
        The mixture, and where each former component went. A last entry takes -1 to -1.
    """
    kept = np.delete(np.arange(len(mixture.weights)), old.ravel())
    places = np.full(len(mixture.weights) + 1, -1, np.int32)
    places[kept] = np.arange(len(kept))
    places[old] = len(kept) + np.arange(len(old))[:, None]
    weights = np.concatenate([mixture.weights[kept], new.weights])
    means = np.concatenate([mixture.means[kept], new.means])
    variances = np.concatenate([variances_of(mixture)[kept], variances_of(new)])
    return mixture_of(weights, means, variances), places
