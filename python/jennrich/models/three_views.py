"""The moment estimate for any model whose columns fall into three groups, independent within a component.

With y = (1, x - mean) for each such view, E[y1 y2 y3] is the sum over the components of their weight times
the outer product of their three means (Anandkumar, Hsu and Kakade). The noise drops out, whatever its shape
and unit, so there is no correction. The tensor is not symmetric, so it takes Jennrich's algorithm in its
general form.
"""

from __future__ import annotations

from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .. import _core
from .._accumulator import merged
from .._checks import Array
from ..cross_moments import CrossMoments
from ..data import Chunk, Source
from ..reports import TensorReport
from ..tensors.decomposition import solve_general

# Added to each view's correlations before whitening, so that nearly equal columns do not blow up their noise.
_RIDGE = 1e-3
# A factor's constant entry should be 1. Dividing by much less of its length would throw the mean far away.
_LEAST_CONSTANT = 1e-2
# No weight starts below this part of the mean weight, so that EM can still use the component.
_LEAST_WEIGHT = 1e-2
# The polish need only get well below the moments' sampling error.
_POLISH_TOL = 1e-3


class ViewEstimate(NamedTuple):
    """
    Attributes:
        offsets: Each component's mean less the mean of all rows, in every column.
    """

    weights: Array
    offsets: Array
    report: TensorReport


class Views:
    """Three groups of adjacent columns, and the directions in each that correlate most with the other two."""

    def __init__(self, covariance: Array) -> None:
        """At least three columns must vary. Each view gets a third of those."""
        self._covariance = covariance
        deviations = np.sqrt(np.diag(covariance))
        thirds = np.array_split(np.flatnonzero(deviations), 3)
        bounds = [0, thirds[1][0], thirds[2][0], len(covariance)]
        self.columns = [slice(bounds[view], bounds[view + 1]) for view in range(3)]
        self.most_components = len(thirds[2]) + 1

        scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        whiteners = [_whitener(covariance[view, view], scales[view]) for view in self.columns]
        crossed = {
            (a, b): whiteners[a].T @ covariance[self.columns[a], self.columns[b]] @ whiteners[b]
            for a, b in combinations(range(3), 2)
        }
        self._strengths, self._directions = [], []
        for view, whitener in enumerate(whiteners):
            with_others = np.hstack(
                [m if a == view else m.T for (a, b), m in crossed.items() if view in (a, b)]
            )
            values, vectors = np.linalg.eigh(with_others @ with_others.T)
            self._strengths.append(values[::-1])
            self._directions.append(whitener @ vectors[:, ::-1])

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(int(view.stop - view.start) for view in self.columns)

    def projections(self, size: int) -> list[Array]:
        """That many means span one direction fewer."""
        return [np.ascontiguousarray(directions[:, : size - 1]) for directions in self._directions]

    def size_shown(self, n_rows: float) -> int:
        """One more than the number of correlations that stand above the sampling noise in every view."""
        n_others = len(self._covariance)
        counts = [
            np.count_nonzero(strengths > _core.noise_edge(n_others - width, width, margin=1) / n_rows)
            for strengths, width in zip(self._strengths, self.widths, strict=True)
        ]
        return min(int(min(counts)) + 1, self.most_components)

    def solve(self, source: Source, size: int, *, polish_steps: int, seed: int) -> ViewEstimate:
        """One pass, over the rows whose covariance this has."""
        n_threads = source.n_threads
        third = source.reduce(partial(_cross_moments, self.widths, self.projections(size)), merged).central(3)
        # E[x y'] for each view's y, in every column of x.
        with_views = [
            self._covariance[:, view] @ projection
            for view, projection in zip(self.columns, self.projections(size), strict=True)
        ]
        tensor = self._with_constants(third, with_views)
        found = solve_general(
            tensor, size, max_iter=polish_steps, tol=_POLISH_TOL, seed=seed, n_threads=n_threads
        )

        # The constant entries fix each factor's scale, and leave the weights.
        constants = [np.copysign(np.maximum(abs(f[0]), _LEAST_CONSTANT), f[0]) for f in found.factors]
        view_means = [factor / constant for factor, constant in zip(found.factors, constants, strict=True)]
        weights = np.maximum(found.weights * np.prod(constants, axis=0), _LEAST_WEIGHT / size)
        weights /= weights.sum()
        return ViewEstimate(weights, self._offsets(weights, view_means, with_views), found.report)

    def _with_constants(self, third: Array, with_views: list[Array]) -> Array:
        size = len(third) + 1
        projections = self.projections(size)

        def pair(a: int, b: int) -> Array:
            return projections[a].T @ with_views[b][self.columns[a]]

        tensor = np.zeros((size, size, size))
        tensor[0, 0, 0] = 1
        tensor[1:, 1:, 0] = pair(0, 1)
        tensor[1:, 0, 1:] = pair(0, 2)
        tensor[0, 1:, 1:] = pair(1, 2)
        tensor[1:, 1:, 1:] = third
        return tensor

    def _offsets(self, weights: Array, view_means: list[Array], with_views: list[Array]) -> Array:
        """A view's own columns solve E[x y'] = offsets' diag(weights) means(y)', over both other views."""
        offsets = []
        for view, columns in enumerate(self.columns):
            others = [other for other in range(3) if other != view]
            design = (
                np.vstack([np.ones(len(weights)), *(view_means[other][1:] for other in others)]) * weights
            )
            crossed = np.hstack([with_views[other][columns] for other in others])
            offsets.append(np.linalg.pinv(design)[:, 1:] @ crossed.T)
        return np.hstack(offsets)


def covariance_matrix(source: Source) -> Array:
    """What `Views` is made from. One pass."""
    scatter = _core.centre_scatter(source.reduce(_whole_scatter, _core.merge_scatters))
    assert scatter.products is not None
    matrix = scatter.products / scatter.weight
    np.fill_diagonal(matrix, scatter.squares / scatter.weight)  # these are never negative
    return matrix


def _whole_scatter(chunk: Chunk) -> _core.Scatter:
    return _core.scatter(chunk, diagonal=False, allow_gaps=False)


def _cross_moments(widths: tuple[int, ...], projections: list[Array], chunk: Chunk) -> CrossMoments:
    moments = CrossMoments(widths, projections=projections, n_threads=chunk.n_threads or None)
    return moments.update(chunk.rows, chunk.weights)


def _whitener(covariance: Array, scales: Array) -> Array:
    correlations = covariance * np.outer(scales, scales) + _RIDGE * np.eye(len(scales))
    return scales[:, None] * np.linalg.inv(np.linalg.cholesky(correlations)).T
