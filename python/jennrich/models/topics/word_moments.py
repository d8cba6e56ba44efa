"""The passes that measure word pairs and triples. Nothing of words x words is formed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ..._doubts import are_accurate
from ...data import Chunk, Source
from .corpus import Corpus, CorpusStatistics, LengthHistogram

# A document counts by its length, up to this many times the mean, so that a few huge ones cannot rule.
_MOST_RELATIVE_LENGTH = 2
# This many times the mean frequency is added to each word's before scaling, or the noise of the rare words
# would be blown up.
_DAMPING = 5

# Lanczos takes a pass for each product. EM mends a rough subspace, so only a final one needs many. Where the
# sample shows every topic already, the corpus only has to sharpen them.
_PASSES_IF_FINAL = 9
_PASSES_BEFORE_EM = 4
_PASSES_TO_SHARPEN = 2

# A document's cube costs k^3, and an entry costs the other passes k. The cubes get this many times k for
# each entry, but never fewer documents than this many for each topic, to keep their sampling error small.
_CUBE_BUDGET = 400
_LEAST_CUBES_PER_TOPIC = 1000


def _with_triples(statistics: CorpusStatistics) -> LengthHistogram:
    """The documents that enter the moments."""
    return statistics.histogram.where(statistics.histogram.lengths >= 3)


@dataclass(frozen=True)
class WordWeighting:
    """How documents and words enter the moments.

    Attributes:
        cap: A document of three words or more has the weight min(length, cap), and `total` is their sum.
        word_scales: About frequency^(-1/2), which evens out the words' noise.
        noise_level: A bound on the eigenvalues that sampling alone gives the scaled pair moment.
        is_final: Whether no EM follows, so that the passes must spare no effort.
    """

    cap: float
    total: float
    word_scales: Array
    noise_level: float
    is_final: bool

    @property
    def double_precision(self) -> bool:
        return self.is_final

    @staticmethod
    def of(statistics: CorpusStatistics, *, is_final: bool) -> WordWeighting | None:
        """None if no document has three words."""
        lengths, n_documents = _with_triples(statistics)
        if len(lengths) == 0:
            return None
        cap = float(_MOST_RELATIVE_LENGTH * np.average(lengths, weights=n_documents))
        weights = np.minimum(lengths, cap)
        total = float((n_documents * weights).sum())
        frequencies = statistics.frequencies
        damped = frequencies + _DAMPING / len(frequencies)

        # If words fell independently, the pairs would be the Gram matrix of white noise of this effective
        # shape, less its diagonal, since no word is paired with itself.
        n_rows = (n_documents * weights**2 / (lengths * (lengths - 1))).sum()
        n_columns = (frequencies / damped).sum()
        noise_level = float(_core.noise_edge(n_rows, n_columns, margin=0) - n_rows) / total
        return WordWeighting(cap, total, damped**-0.5, noise_level, is_final)


class PairSpectrum(NamedTuple):
    """The leading eigenpairs of the scaled pair moment.

    Attributes:
        sample_noise_level: Above this, an eigenvalue shows in the corpus's sample alone. 0 if none was used.
    """

    values: Array
    vectors: Array
    residuals: Array
    sample_noise_level: float = 0.0

    @property
    def has_converged(self) -> bool:
        return are_accurate(self.values, self.residuals)

    def count_above(self, level: float) -> int:
        return int(np.count_nonzero(self.values > level))

    def leading(self, count: int) -> PairSpectrum:
        return self._replace(
            values=self.values[:count], vectors=self.vectors[:, :count], residuals=self.residuals[:count]
        )


def pair_spectrum(corpus: Corpus, weighting: WordWeighting, n_topics: int, seed: int) -> PairSpectrum:
    """An eigenpair for each topic and one more, which shows the gap. The sample spares passes if it can."""
    lanczos = partial(_lanczos, count=n_topics + 1, seed=seed)
    if weighting.is_final:
        return lanczos(corpus.source, weighting, n_passes=_PASSES_IF_FINAL)

    sample = corpus.sample
    of_sample = None if sample is None else WordWeighting.of(sample.statistics, is_final=False)
    if sample is None or of_sample is None:
        return lanczos(corpus.source, weighting, n_passes=_PASSES_BEFORE_EM)

    # The sample is scaled as the corpus is, so that its eigenvectors are guesses at the same ones.
    guess = lanczos(sample.source, replace(weighting, total=of_sample.total), n_passes=_PASSES_BEFORE_EM)
    shows_every_topic = guess.count_above(of_sample.noise_level) >= n_topics
    n_passes = _PASSES_TO_SHARPEN if shows_every_topic else _PASSES_BEFORE_EM
    spectrum = lanczos(corpus.source, weighting, n_passes=n_passes, start=guess.vectors)
    return spectrum._replace(sample_noise_level=of_sample.noise_level)


def _pair_product(source: Source, weighting: WordWeighting, block: Array) -> Array:
    return source.reduce(partial(_pair_product_of, weighting, block))


def _pair_product_of(weighting: WordWeighting, block: Array, chunk: Chunk) -> Array:
    return _core.pair_product(chunk, weighting, block)


def _lanczos(
    source: Source,
    weighting: WordWeighting,
    *,
    count: int,
    n_passes: int,
    seed: int,
    start: Array | None = None,
) -> PairSpectrum:
    product = partial(_pair_product, source, weighting)
    size = len(weighting.word_scales)
    found = _core.leading_eigenpairs(
        product,
        size=size,
        count=min(count, size),
        n_products=n_passes,
        start=start,
        seed=seed,
        n_threads=source.n_threads,
    )
    return PairSpectrum(found.values / weighting.total, found.vectors, found.residuals / weighting.total)


class WhitenedWordMoments(NamedTuple):
    """Raw moments under the map that takes the second to the identity.

    Attributes:
        to_words: Words x dimensions: it takes whitened vectors back.
    """

    first: Array
    third: Array
    to_words: Array

    @property
    def second(self) -> Array:
        return np.eye(len(self.first))


def whitened_moments(
    corpus: Corpus, weighting: WordWeighting, spectrum: PairSpectrum, seed: int
) -> WhitenedWordMoments:
    """One pass."""
    # The spectrum is that of the scaled words, so both maps take the scales in. In place, as they are large.
    whitening = _core.whitening_from(spectrum.values, spectrum.vectors)
    basis, to_words = whitening.map, whitening.inverse
    basis *= weighting.word_scales[:, None]
    to_words /= weighting.word_scales[:, None]

    rate = 1.0 if weighting.is_final else _sampling_rate(corpus.statistics, len(spectrum.values))
    sums = corpus.source.reduce(partial(_triples_of, weighting, basis, rate, seed))
    third = sums.cube
    third -= _core.repeats_cube(basis, sums.repeats, weighting, corpus.source.n_threads)
    # The first moment has unit length, unless the basis is rough or the documents a sample.
    first = sums.first / max(sums.weight, np.linalg.norm(sums.first))
    return WhitenedWordMoments(first, third / sums.weight, to_words)


def _triples_of(
    weighting: WordWeighting, basis: Array, sampling_rate: float, seed: int, chunk: Chunk
) -> _core.WordTriples:
    return _core.word_triples(chunk, weighting, basis, sampling_rate, seed)


def _sampling_rate(statistics: CorpusStatistics, n_topics: int) -> float:
    """What part of the documents to cube, so that this pass does not outweigh the others."""
    affordable = _CUBE_BUDGET * statistics.n_entries / n_topics**2
    n_cubes = max(affordable, _LEAST_CUBES_PER_TOPIC * n_topics)
    return float(min(1, n_cubes / _with_triples(statistics).n_documents.sum()))
