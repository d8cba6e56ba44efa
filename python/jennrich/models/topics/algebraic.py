"""The topics that the moments of word pairs and triples determine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core, corrections
from ..._checks import Array
from ..._doubts import are_eigenpairs
from ...data import Chunk, Source
from ...reports import TensorReport
from ...tensors.algebra import contract
from ...tensors.decomposition import solve_symmetric
from .census import Census


class Estimate(NamedTuple):
    """
    Attributes:
        topics: Words x topics, with columns that sum to one.
        shares: The prior divided by its sum, `alpha0`.
    """

    topics: Array
    shares: Array
    alpha0: float


@dataclass(frozen=True)
class Weighting:
    """How documents and words enter the moments.

    A document of three words or more counts by its length, up to `cap`, so that a few huge ones cannot rule.
    A word is scaled by its frequency to the power -1/2, damped for rare ones, which evens out the noise.

    Attributes:
        noise_level: A bound on the eigenvalues that sampling alone gives the scaled pair moment.
        exact: Whether the passes compute in double precision.
    """

    cap: float
    total: float
    scales: Array
    noise_level: float
    exact: bool

    @staticmethod
    def of(census: Census, *, exact: bool) -> Weighting | None:
        """None if no document has three words."""
        usable = census.lengths >= 3
        if not usable.any():
            return None
        lengths, counts, frequencies = census.lengths[usable], census.n_of_length[usable], census.frequencies
        cap = float(2 * np.average(lengths, weights=counts))
        weights = np.minimum(lengths, cap)
        total, damped = float((counts * weights).sum()), frequencies + 5 / len(frequencies)
        # The edge of the Marchenko-Pastur law, for words that fall independently.
        n_words = (frequencies / damped).sum()
        noise = (
            2 * np.sqrt(n_words * (counts * weights**2 / (lengths * (lengths - 1))).sum()) + n_words
        ) / total
        return Weighting(cap, total, damped**-0.5, float(noise), exact)


class Spectrum(NamedTuple):
    """The leading eigenpairs of the scaled pair moment."""

    values: Array
    vectors: Array

    def count_above(self, level: float) -> int:
        return int(np.count_nonzero(self.values > level))


def _times_pairs(weighting: Weighting, block: Array, chunk: Chunk) -> Array:
    return _core.pair_product(
        chunk.documents, weighting.cap, weighting.exact, weighting.scales, block, chunk.n_threads
    )


def find_spectrum(
    source: Source, weighting: Weighting, count: int, n_passes: int, seed: int, start: Array | None = None
) -> Spectrum:
    def product(block: Array) -> Array:
        return source.reduce(partial(_times_pairs, weighting, block))

    size = len(weighting.scales)
    values, vectors = _core.leading_eigenpairs(
        product, size, min(count, size), n_passes, 0.0, start, seed, source.n_threads
    )
    return Spectrum(values / weighting.total, vectors)


def has_converged(source: Source, weighting: Weighting, spectrum: Spectrum, count: int) -> bool:
    """Whether the first `count` eigenpairs are accurate. It takes a pass."""
    vectors = np.ascontiguousarray(spectrum.vectors[:, :count])
    images = source.reduce(partial(_times_pairs, weighting, vectors)) / weighting.total
    return are_eigenpairs(spectrum.values[:count], vectors, images)


def _triples(
    weighting: Weighting, basis: Array, share: float, seed: int, chunk: Chunk
) -> tuple[float, Array, Array, Array]:
    return _core.word_triples(
        chunk.documents, weighting.cap, weighting.exact, basis, share, seed, chunk.n_threads
    )


def _share_of_documents(census: Census, size: int) -> float:
    """A document's cube costs k^3. Where that would outweigh the other passes, a large sample stands in."""
    n_documents = census.n_of_length[census.lengths >= 3].sum()
    return float(min(1, max(400 * census.n_entries / size**2, 1000 * size) / n_documents))


class Whitened(NamedTuple):
    """Raw moments under the map that takes the second to the identity, and the map back to words."""

    first: Array
    third: Array
    inverse: Array


def whitened_moments(
    source: Source, census: Census, weighting: Weighting, spectrum: Spectrum, size: int, seed: int
) -> Whitened:
    """One pass."""
    roots, vectors, scales = (
        np.sqrt(spectrum.values[:size]),
        spectrum.vectors[:, :size],
        weighting.scales[:, None],
    )
    basis = vectors * scales
    basis /= roots
    share = 1.0 if weighting.exact else _share_of_documents(census, size)
    weight, first, cube, repeats = source.reduce(partial(_triples, weighting, basis, share, seed))
    cube -= _core.repeats_cube(basis, repeats, weighting.exact, source.n_threads)
    basis *= roots**2
    basis /= scales**2
    # The first moment has unit length, unless the basis is rough or the documents a sample.
    return Whitened(first / max(weight, np.linalg.norm(first)), cube / weight, basis)


def estimate_alpha0(moments: Whitened) -> float | None:
    return corrections.dirichlet_alpha0(moments.first, np.eye(len(moments.first)), moments.third)


def solve(moments: Whitened, alpha0: float, seed: int, n_threads: int) -> tuple[Estimate, TensorReport]:
    """The topics, and the report of the decomposition behind them."""
    size = len(moments.first)
    M, T = corrections.dirichlet(moments.first, np.eye(size), moments.third, alpha0)
    found = solve_symmetric(T, M, size, _core.Settings(False, False, None, 0, 0.0, seed, n_threads))
    # Each topic sums to one but for sampling error, which this takes out of its share.
    sums = np.einsum("i,ik->k", moments.inverse.sum(axis=0), found.vectors)
    topics = contract(
        moments.inverse[None],
        None,
        None,
        found.vectors * np.where(sums < 0, -1, 1),
        n_threads=n_threads or None,
    )[0]
    np.maximum(topics, 1e-300, out=topics)
    topics /= topics.sum(axis=0)
    shares = np.maximum(found.weights * sums**2, 1e-300)
    return Estimate(topics, shares / shares.sum(), alpha0), found.report
