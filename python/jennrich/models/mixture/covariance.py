"""The first pass over the rows: their mean and covariance, and a sample if rereading is dear."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ...data import DENSE, ArraySource, Chunk, Source
from ...data.sample import Sample, sample_of
from ...moments import Moments

# The sample shows the search even a component of a tenth of the mean weight, with 40 rows.
_SAMPLE_ROWS_A_COMPONENT = 400
# However few the components, it holds enough for rare ones; however wide the rows, it fits in memory.
_LEAST_SAMPLE_ROWS = 20_000
_MOST_SAMPLE_BYTES = 1 << 26
# Up to this width the whole covariance, of 18 MB, costs less than reading a file or a stream again.
_WIDEST_TO_SAVE_PASSES = 1536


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


def search_sample(n_components: int, seed: int, chunk: Chunk) -> Sample:
    n_rows = max(_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS_A_COMPONENT * n_components)
    return sample_of(chunk, DENSE, min(_MOST_SAMPLE_BYTES, 8 * n_rows * chunk.rows.shape[1]), seed)


class _Summary(NamedTuple):
    scatter: _core.Scatter
    sample: Sample | None

    def merge(self, other: _Summary) -> _Summary:
        sample = self.sample and other.sample and self.sample.merge(other.sample)
        return _Summary(_core.merge_scatters(self.scatter, other.scatter), sample)


def _summarise(n_components: int, seed: int, chunk: Chunk, *, rereading_is_dear: bool) -> _Summary:
    # The covariance costs d / 2 an entry, and the four passes that replace it about 8 (k + 8).
    widest = max(16 * (n_components + 8), _WIDEST_TO_SAVE_PASSES if rereading_is_dear else 0)
    scatter = _core.scatter(chunk, diagonal=chunk.rows.shape[1] > widest)
    return _Summary(scatter, search_sample(n_components, seed, chunk) if rereading_is_dear else None)


def first_pass(source: Source, n_components: int, seed: int) -> tuple[Covariance, Sample | None]:
    summarise = partial(_summarise, n_components, seed, rereading_is_dear=not isinstance(source, ArraySource))
    scatter, sample = source.reduce(summarise, _Summary.merge)
    if not scatter.squared_weight > 0:
        raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
    central = _core.centre_scatter(scatter)
    covariance = Covariance(
        weight=central.weight,
        n_effective=central.weight / central.squared_weight * central.weight,
        mean=central.pivot,
        variances=central.squares / central.weight,
        scatter=source if central.products is None else central.products,
        n_varying=int(np.count_nonzero(central.squares)),
    )
    return covariance, sample
