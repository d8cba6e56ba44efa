"""The topics that the moments of word pairs and triples determine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ... import _core, corrections
from ...reports import TensorReport
from ...tensors.algebra import contract
from ...tensors.decomposition import solve_symmetric
from .corpus import Corpus
from .parameters import TopicOptions, TopicParameters
from .word_moments import (
    PairSpectrum,
    WhitenedWordMoments,
    WordWeighting,
    pair_spectrum,
    whitened_moments,
)

# The last topic's eigenvalue is this many times the next where the corpus really has that many topics.
_CLEAR_GAP = 1.5
# Relative to the first, a smaller eigenvalue may be only the rounding of passes in single precision.
_ROUNDING = 8 * float(np.finfo(np.float32).eps)
# Below this, the moments hardly depend on alpha0, and their estimate of it is mostly noise.
_LEAST_ALPHA0 = 0.1
# For want of an estimate: a document then has a few topics, neither one nor all.
_GUESSED_ALPHA0 = 1.0
# Stands in for a probability that noise made negative, so that no sum is zero. It can still be divided by a
# large sum without underflow.
_TINY = 1e-300


class TopicNumbers(NamedTuple):
    """What the pair spectrum says about the number of topics.

    Attributes:
        wanted: How many the model will have.
        supported: How many of those stand above the noise.
        solvable: How many to take from the moments.
        is_confirmed: Whether the spectrum looks as it would if the model were true.
    """

    wanted: int
    supported: int
    solvable: int
    is_confirmed: bool


@dataclass(frozen=True)
class TopicSolution:
    """
    Attributes:
        parameters: They may have fewer topics than are wanted, or none.
        shows_in_sample: Whether the sample is large enough for EM on it not to lose topics.
        measured_alpha0: None if it was given, or the moments do not determine it.
        decomposition: Of the whitened third moment. None if it gave no topics.
        subspace_converged: Whether the eigenvectors were found accurate.
    """

    parameters: TopicParameters
    numbers: TopicNumbers
    spectrum: tuple[float, ...] = ()
    noise_level: float = 0.0
    shows_in_sample: bool = True
    measured_alpha0: float | None = None
    decomposition: TensorReport | None = None
    subspace_converged: bool = False

    @property
    def trusted_alpha0(self) -> float | None:
        """The measured alpha0, if it is more than noise."""
        measured = self.measured_alpha0
        return measured if measured is not None and measured > _LEAST_ALPHA0 else None

    @property
    def is_exact(self) -> bool:
        """Whether the topics fit the moments exactly."""
        return self.decomposition is not None and self.decomposition.converged and self.subspace_converged


def solve_moments(corpus: Corpus, options: TopicOptions) -> TopicSolution:
    """The pairs' spectrum, the number of topics, the whitened triples, alpha0, and Jennrich's algorithm."""
    source = corpus.source
    no_topics = TopicParameters(np.zeros((source.n_features, 0)), np.zeros(0), _alpha0(None, options))
    weighting = WordWeighting.of(corpus.statistics, is_final=not options.refine)
    if weighting is None:
        numbers = TopicNumbers(wanted=options.n_components or 1, supported=1, solvable=0, is_confirmed=False)
        return TopicSolution(no_topics, numbers)

    spectrum = pair_spectrum(corpus, weighting, options.n_components or options.max_components, options.seed)
    numbers = _count_topics(spectrum, weighting.noise_level, options)
    subspace = spectrum.leading(numbers.solvable)
    unsolved = TopicSolution(
        no_topics,
        numbers,
        spectrum=tuple(spectrum.values.tolist()),
        noise_level=weighting.noise_level,
        shows_in_sample=bool(subspace.values[-1] > spectrum.sample_noise_level),
        subspace_converged=subspace.has_converged,
    )

    try:
        moments = whitened_moments(corpus, weighting, subspace, options.seed)
        measured = None
        if options.alpha0 is None and numbers.is_confirmed:
            measured = corrections.dirichlet_alpha0(moments.first, moments.second, moments.third)
        parameters, report = _decompose(moments, _alpha0(measured, options), options.seed, source.n_threads)
    except _core.RankDeficientError:  # the third moment has fewer terms than the second
        return unsolved
    return replace(unsolved, parameters=parameters, measured_alpha0=measured, decomposition=report)


def _count_topics(spectrum: PairSpectrum, noise_level: float, options: TopicOptions) -> TopicNumbers:
    values = spectrum.values
    n_above = max(1, spectrum.count_above(noise_level))
    supported = min(n_above, options.n_components or options.max_components)
    wanted = options.n_components or supported
    has_clear_gap = bool(np.all(values[n_above - 1] > _CLEAR_GAP * values[n_above:]))
    is_confirmed = n_above <= wanted and has_clear_gap

    # Beyond a clear gap lies only noise, which would spoil the real topics. EM can fill in the rest.
    if is_confirmed and options.refine:
        solvable = supported
    else:
        solvable = min(wanted, spectrum.count_above(_ROUNDING * values[0]))
    return TopicNumbers(wanted, supported, solvable, is_confirmed)


def _alpha0(measured: float | None, options: TopicOptions) -> float:
    if options.alpha0 is not None:
        return options.alpha0
    if measured is None:
        return _GUESSED_ALPHA0
    # EM could never leave zero, which is the model with one topic a document.
    return max(measured, _LEAST_ALPHA0) if options.refine else measured


def _decompose(
    moments: WhitenedWordMoments, alpha0: float, seed: int, n_threads: int
) -> tuple[TopicParameters, TensorReport]:
    size = len(moments.first)
    M, T = corrections.dirichlet(moments.first, moments.second, moments.third, alpha0)
    found = solve_symmetric(T, M, size, max_iter=0, tol=0.0, seed=seed, n_threads=n_threads)

    # Each topic sums to one but for its sign and sampling error. What it has over goes into its weight.
    sums = np.einsum("i,ik->k", moments.to_words.sum(axis=0), found.vectors)
    vectors = found.vectors * np.where(sums < 0, -1, 1)
    weights = np.maximum(found.weights * sums**2, _TINY)

    # This is to_words @ vectors, with the same bits on any number of threads, which BLAS does not promise.
    topics = contract(moments.to_words[None], None, None, vectors, n_threads=n_threads or None)[0]
    np.maximum(topics, _TINY, out=topics)
    topics /= topics.sum(axis=0)
    return TopicParameters(topics, weights / weights.sum(), alpha0), found.report
