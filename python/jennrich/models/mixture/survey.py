"""The first pass over the rows, and the leading subspace of their covariance."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from ... import _core
from ..._checks import Array
from ..._doubts import are_eigenpairs
from ...data import DENSE, Chunk, Source
from ...data.sample import Sample, sample_of

SAMPLE_BYTES = 1 << 26


@dataclass(frozen=True)
class Survey:
    """Central sums up to order two.

    Attributes:
        squares: The diagonal of `products`, which is None for rows so wide that it would cost too much.
    """

    weight: float
    squared_weight: float
    mean: Array
    squares: Array
    products: Array | None
    sample: Sample | None = None

    @property
    def variances(self) -> Array:
        return self.squares / self.weight

    @property
    def n_effective(self) -> float:
        """The number of unweighted rows that would have the same sampling error."""
        return self.weight / self.squared_weight * self.weight

    def merge(self, other: Survey) -> Survey:
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        spread = self.weight * share * step
        return Survey(
            weight,
            self.squared_weight + other.squared_weight,
            self.mean + share * step if self.weight else other.mean,
            self.squares + other.squares + spread * step,
            None if self.products is None else self.products + other.products + np.outer(spread, step),
            self.sample and other.sample and self.sample.merge(other.sample),
        )


def search_sample(chunk: Chunk, n_components: int, seed: int) -> Sample:
    """Enough rows to show the search even the smaller components."""
    n_rows = max(20_000, 400 * n_components)
    return sample_of(chunk, DENSE, min(SAMPLE_BYTES, 8 * n_rows * chunk.rows.shape[1]), seed)


def _survey(n_components: int, widest: int, seed: int | None, chunk: Chunk) -> Survey:
    rows, weights = chunk.rows, chunk.weights
    # A median of a few rows lies within the data, and equals a constant column exactly.
    few = rows[:: max(1, len(rows) // 9)] if weights is None else rows[[weights.argmax()]]
    origin = np.sort(few, axis=0)[len(few) // 2].astype(np.float64)
    whole = rows.shape[1] <= widest
    basis = None if whole else np.zeros((rows.shape[1], 1))
    weight, sums, squares, products = _core.scatter(chunk.block, origin, basis, chunk.n_threads)
    offset = sums / (weight or 1)
    return Survey(
        weight,
        weight if weights is None else float(np.square(weights).sum()),
        origin + offset,
        np.maximum(squares - sums * offset, 0),
        products - np.outer(sums, offset) if whole else None,
        None if seed is None else search_sample(chunk, n_components, seed),
    )


def take_survey(source: Source, n_components: int, seed: int, *, rereading_is_cheap: bool) -> Survey:
    """One pass. If another would cost much, it also draws the sample, and keeps a wider covariance."""
    # The covariance costs d / 2 an entry, and the four passes that replace it about 8 k.
    widest = max(16 * (n_components + 8), 0 if rereading_is_cheap else 1536)
    survey = source.reduce(
        partial(_survey, n_components, widest, None if rereading_is_cheap else seed), Survey.merge
    )
    if not survey.squared_weight > 0:
        raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
    return survey


@dataclass(frozen=True)
class Spectrum:
    """The covariance's leading eigenpairs.

    Attributes:
        n_varying: The number of columns that are not constant.
    """

    values: Array
    vectors: Array
    trace: float
    n_varying: int
    n_effective: float

    def noise(self, n_components: int) -> float:
        """The mean variance outside the span of that many means."""
        left = self.trace - self.values[: n_components - 1].sum()
        return max(float(left) / (self.n_varying - n_components + 1), 1e-15 * self.trace)

    def edge(self, slack: float = 1) -> float:
        """The largest eigenvalue that sampling gives unit spherical noise (Marchenko and Pastur).

        Unequal variances act like `slack` times fewer rows.
        """
        return float(1 + (np.sqrt(self.n_varying) + 1) * np.sqrt(slack / self.n_effective)) ** 2

    def shows(self, n_components: int) -> bool:
        """Whether it looks like that many spherical clusters: k - 1 values above a flat floor."""
        if n_components > self.n_varying:
            return False
        floor = self.noise(n_components)
        raised = n_components == 1 or self.values[n_components - 2] > self.edge() * floor
        return bool(raised and self.values[n_components - 1] <= self.edge(3) * floor)

    def suggested_size(self, most: int) -> int:
        sizes = range(1, min(most, len(self.values)) + 1)
        return next(
            (k for k in sizes if self.values[k - 1] <= self.edge(2) * self.noise(k)), max(sizes, default=1)
        )

    def gap(self, n_components: int) -> float | None:
        if not 1 < n_components <= len(self.values):
            return None
        return float(self.values[n_components - 2] / max(self.values[n_components - 1], 1e-15 * self.trace))


def _times_covariance(origin: Array, block: Array, chunk: Chunk) -> Array:
    return _core.scatter(chunk.block, origin, block, chunk.n_threads)[3]


def _times_products(source: Source | None, survey: Survey, block: Array) -> Array:
    if survey.products is not None:
        return survey.products @ block
    assert source is not None
    return source.reduce(partial(_times_covariance, survey.mean, block))


def has_converged(source: Source | None, survey: Survey, spectrum: Spectrum, count: int) -> bool:
    """Whether the first `count` eigenpairs are accurate. Without the covariance, it takes a pass."""
    if count == 0:
        return True
    vectors = np.ascontiguousarray(spectrum.vectors[:, :count])
    images = _times_products(source, survey, vectors) / survey.weight
    return are_eigenpairs(spectrum.values[:count], vectors, images)


def find_spectrum(
    source: Source | None, survey: Survey, count: int, seed: int, n_threads: int, *, rough: bool
) -> Spectrum:
    """Up to `count` eigenpairs. Without the covariance, each product with it is a pass over `source`."""
    size, n_varying = len(survey.mean), int(np.count_nonzero(survey.squares))
    count = min(count, n_varying)
    if count == 0:
        return Spectrum(np.zeros(0), np.zeros((size, 0)), 0.0, 0, survey.n_effective)
    if survey.products is not None:
        pairs = _core.leading_eigenpairs(survey.products, size, count, 9, 0.0, None, seed, n_threads)
    else:
        product = partial(_times_products, source, survey)
        pairs = _core.leading_eigenpairs(product, size, count, 4 if rough else 9, 0.0, None, seed, n_threads)
    return Spectrum(
        pairs[0] / survey.weight, pairs[1], float(survey.variances.sum()), n_varying, survey.n_effective
    )
