"""The rows' mean and covariance, from their sums or from a `Moments`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import Chunk, Source
from ...moments import Moments


@dataclass(frozen=True)
class Covariance:
    """
    Attributes:
        weight: Of all rows.
        n_effective: The number of unweighted rows that would have the same sampling error.
        variances: Its diagonal.
        n_varying: The number of columns that are not constant.
        scatter: The matrix times `weight`. For rows so wide that it would cost too much, their source.
    """

    weight: float
    n_effective: float
    mean: Array
    variances: Array
    scatter: Array | Source
    n_varying: int

    @property
    def mean_variance(self) -> float:
        return float(self.variances.sum()) / len(self.variances)

    def scatter_times(self, block: Array) -> Array:
        if isinstance(self.scatter, Source):
            return self.scatter.reduce(partial(_scatter_times, self.mean, block))
        return self.scatter @ block


def _scatter_times(mean: Array, block: Array, chunk: Chunk) -> Array:
    return _core.scatter_times(mean, block, chunk)


def covariance_of(moments: Moments) -> Covariance:
    matrix = moments.central(2)
    n_rows = float(moments.n_samples)
    variances = np.maximum(np.diag(matrix), 0)
    n_varying = int(np.count_nonzero(variances))
    return Covariance(n_rows, n_rows, moments.mean(), variances, matrix * n_rows, n_varying)


def is_worth_forming(n_features: int, n_components: int) -> bool:
    """The covariance costs d / 2 an entry, and the four passes that replace it about 8 (k + 8)."""
    return n_features <= 16 * (n_components + 8)


def covariance_from(scatter: _core.Scatter, source: Source) -> Covariance:
    """`scatter` is that of all of the source's rows."""
    if not np.isfinite(scatter.squares).all():
        raise ValueError(
            "the data's values are too far apart for their powers to fit in a float64; rescale it"
        )
    central = _core.centre_scatter(scatter)
    return Covariance(
        weight=central.weight,
        n_effective=(central.weight / central.weight_norm) ** 2,
        mean=central.pivot,
        variances=central.squares / central.weight,
        scatter=source if central.products is None else central.products,
        n_varying=int(np.count_nonzero(central.squares)),
    )
