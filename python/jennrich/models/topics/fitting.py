"""The route from a corpus to topics: moments over all documents, then EM on a sample, then on all."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ... import _core
from ...data import COUNTS, ArraySource, Source
from ...reports import Start, StartTrial, TopicReport
from . import algebraic, starts
from .algebraic import Estimate, Spectrum, Weighting
from .census import Census, take_census
from .em import EM, Fit

# The last topic's eigenvalue is this many times the next where the corpus really has that many topics.
_CLEAR_GAP = 1.5
# Below this, the moments hardly depend on alpha0, and their estimate of it is mostly noise.
_LEAST_ALPHA0 = 0.1


@dataclass(frozen=True)
class Settings:
    n_components: int | None
    max_components: int
    alpha0: float | None
    refine: bool
    max_iter: int
    tol: float
    seed: int


class Corpus(NamedTuple):
    source: Source
    census: Census


class Solution(NamedTuple):
    """
    Attributes:
        estimate: It may have fewer topics than `size`, or none.
        is_confirmed: Whether the spectrum looks as it would if the model were true.
        shows_in_sample: Whether the sample is large enough for EM on it not to lose topics.
        alpha0_is_guessed: Whether it was neither given nor determined by the moments.
        is_exact, residual: Whether the decomposition fits the whitened third moment, and its relative error.
        subspace_converged: Whether the eigenvectors were found accurate. Not measured if EM follows.
    """

    estimate: Estimate
    size: int
    is_confirmed: bool = False
    alpha0_is_measured: bool = False
    n_supported: int = 1
    spectrum: tuple[float, ...] = ()
    noise_level: float = 0.0
    shows_in_sample: bool = True
    alpha0_is_guessed: bool = False
    is_exact: bool = False
    residual: float = float("nan")
    subspace_converged: bool = False


def _in_memory(rows: object, n_threads: int, seed: int) -> Corpus:
    source = ArraySource(COUNTS, n_threads, False, rows)
    return Corpus(source, take_census(source, seed))


def _find_spectrum(
    corpus: Corpus, sample: Corpus, weighting: Weighting, count: int, seed: int
) -> tuple[Spectrum, float]:
    """Also returns the level above which an eigenvalue shows in the sample alone."""
    own = None if sample is corpus or weighting.exact else Weighting.of(sample.census, exact=False)
    if own is None:
        return algebraic.find_spectrum(
            corpus.source, weighting, count, 9 if weighting.exact else 4, seed
        ), 0.0
    # Where the sample shows every topic already, two passes are enough to sharpen them.
    guess = algebraic.find_spectrum(sample.source, replace(weighting, total=own.total), count, 4, seed)
    n_passes = 2 if guess.count_above(own.noise_level) >= count - 1 else 4
    return algebraic.find_spectrum(
        corpus.source, weighting, count, n_passes, seed, guess.vectors
    ), own.noise_level


def _solve(corpus: Corpus, sample: Corpus, settings: Settings) -> Solution:
    (source, census), seed = corpus, settings.seed
    guess = 1.0 if settings.alpha0 is None else settings.alpha0
    nothing = Estimate(np.zeros((source.n_features, 0)), np.zeros(0), guess)
    weighting = Weighting.of(census, exact=not settings.refine)
    if weighting is None:
        return Solution(nothing, settings.n_components or 1)

    most = settings.n_components or settings.max_components
    spectrum, sample_noise = _find_spectrum(corpus, sample, weighting, most + 1, seed)
    values, n_above = spectrum.values, max(1, spectrum.count_above(weighting.noise_level))
    n_supported = min(n_above, most)
    size = settings.n_components or n_supported
    is_confirmed = n_above <= size and bool(np.all(values[n_above - 1] > _CLEAR_GAP * values[n_above:]))
    n_solved = (
        n_supported if is_confirmed and settings.refine else min(size, spectrum.count_above(1e-6 * values[0]))
    )

    moments = algebraic.whitened_moments(source, census, weighting, spectrum, n_solved, seed)
    try:
        measured = algebraic.estimate_alpha0(moments) if is_confirmed and settings.alpha0 is None else None
        alpha0 = guess if measured is None else max(measured, _LEAST_ALPHA0 * settings.refine)
        estimate, decomposition = algebraic.solve(moments, alpha0, seed, source.n_threads)
        is_exact, residual = decomposition.converged, decomposition.relative_error
    except _core.RankDeficientError:  # the third moment has fewer terms than the second
        measured, estimate = None, nothing
        is_exact, residual = False, float("nan")
    return Solution(
        estimate,
        size,
        is_confirmed,
        alpha0_is_measured=(measured or 0) > _LEAST_ALPHA0,
        n_supported=n_supported,
        spectrum=tuple(values.tolist()),
        noise_level=weighting.noise_level,
        shows_in_sample=bool(values[n_solved - 1] > sample_noise),
        alpha0_is_guessed=settings.alpha0 is None and measured is None,
        is_exact=is_exact,
        residual=residual,
        subspace_converged=not settings.refine
        and algebraic.has_converged(source, weighting, spectrum, n_solved),
    )


class Fitting:
    """
    Attributes:
        scale: Weights such as tf-idf are multiplied by this, so that a typical one counts as a word.
    """

    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings = source, settings
        self.census = census = take_census(source, settings.seed)
        _core.require_memory(
            64.0 * source.n_features * (settings.n_components or 1), "that many topics of this many words"
        )
        self.scale = min(max(1.0, census.n_entries / census.n_tokens), 1e30) if census.n_fractional else 1.0
        self.sampled = census.sample.chunk(source.n_threads)
        self.corpus = self.sample = Corpus(source, census)
        if not census.sample.is_everything:
            self.sample = _in_memory(self.sampled.rows, source.n_threads, settings.seed)
        elif not isinstance(source, ArraySource):
            self.corpus = self.sample = Corpus(
                ArraySource(COUNTS, source.n_threads, False, self.sampled.rows), census
            )

    def run(self) -> tuple[Fit, TopicReport, Solution]:
        solution = self._from_moments()
        if self.settings.refine:
            fit = self._refine(solution)
            converged = abs(fit.gain) < self.settings.tol
        else:
            fit = self._as_it_is(solution)
            converged = solution.is_exact and solution.subspace_converged
        # One topic needs no decomposition, and topics that were filled in come from none.
        start: Start = "jennrich" if len(solution.estimate.shares) == solution.size > 1 else "fallback"
        report = TopicReport(
            converged=converged,
            start=start,
            n_iter=fit.n_iter,
            starts=(StartTrial(start, fit.log_likelihood),),
            n_moves=0,
            n_rows=self.source.n_rows,
            n_passes=self.source.n_passes,
            alpha0=fit.alpha0,
            n_supported=solution.n_supported,
            spectrum=solution.spectrum,
            noise_level=solution.noise_level,
        )
        return fit, report, solution

    def _from_moments(self) -> Solution:
        if not self.census.n_fractional:
            return _solve(self.corpus, self.sample, self.settings)
        if not self.settings.refine:
            raise ValueError(
                "The moment formulas need whole counts, but some are fractional. Use refine=True."
            )
        rounded = self.sampled.rows.copy()
        rounded.data = np.maximum(np.rint(rounded.data * np.float32(self.scale)), rounded.data > 0)
        sample = _in_memory(rounded, self.source.n_threads, self.settings.seed)
        return _solve(sample, sample, self.settings)._replace(alpha0_is_measured=False)

    def _as_it_is(self, solution: Solution) -> Fit:
        topics, shares, alpha0 = solution.estimate
        if len(shares) < solution.size:
            raise ValueError(
                f"The moments determine {len(shares)} topics, but n_components is {solution.size}. They need "
                "documents of three words or more. Lower n_components, or use refine=True."
            )
        return Fit(topics * (shares * self.census.n_tokens), shares, alpha0)

    def _refine(self, solution: Solution) -> Fit:
        settings, estimate, frequencies = self.settings, solution.estimate, self.census.frequencies
        if len(estimate.shares) and not solution.is_confirmed:
            estimate = starts.contrasted(estimate, frequencies)
        estimate = starts.filled(estimate, solution.size, self.sampled, frequencies, settings.seed)
        fit = starts.as_start(estimate, frequencies, self.census.n_tokens * self.scale)
        anchor = estimate.alpha0 if solution.alpha0_is_measured else None
        em = EM(settings.alpha0 is None, anchor, self.scale, settings.seed, settings.max_iter, settings.tol)
        if self.sample is self.corpus or solution.shows_in_sample:
            fit = em.run(self._halves(), self.sample.census, fit)
        return fit if self.sample is self.corpus else em.run([self.source], self.census, fit)

    def _halves(self) -> list[Source]:
        """Updating after each half of the sample takes a third fewer passes."""
        rows = self.sampled.rows
        first = _core.uniform_draws(self.settings.seed + 1, 0, rows.shape[0]) < 0.5
        return [
            ArraySource(COUNTS, self.source.n_threads, False, rows[half])
            for half in (first, ~first)
            if half.any()
        ]
