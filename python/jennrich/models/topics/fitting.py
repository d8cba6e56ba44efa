"""The route from a corpus to topics: moments over all documents, then EM on a sample, then on all."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ... import _core
from ...data import Source
from ...reports import Start, StartTrial, TopicReport
from .algebraic import TopicSolution, solve_moments
from .corpus import Corpus, open_corpus
from .doubts import doubts
from .em import TopicEM, TopicEstimate
from .parameters import TopicCounts, TopicOptions
from .starts import start_from

# A fit holds about eight words x topics tables of doubles at once.
_BYTES_PER_ENTRY = 8 * 8.0


class TopicFit(NamedTuple):
    fitted: TopicCounts
    count_scale: float
    report: TopicReport
    doubts: list[str]


def fit_topics(source: Source, options: TopicOptions) -> TopicFit:
    corpus = open_corpus(source, options.seed)
    n_entries = source.n_features * (options.n_components or 1)
    _core.require_memory(_BYTES_PER_ENTRY * n_entries, "that many topics of this many words")

    has_fractions = corpus.statistics.n_fractional > 0
    solution = _solve_rounded(corpus, options) if has_fractions else solve_moments(corpus, options)
    estimate = _refine(solution, corpus, options) if options.refine else _as_it_is(solution, corpus)

    report = _report(source, solution, estimate)
    reasons = list(doubts(solution, report, options, has_fractions=has_fractions))
    return TopicFit(estimate.fitted, corpus.statistics.count_scale, report, reasons)


def _solve_rounded(corpus: Corpus, options: TopicOptions) -> TopicSolution:
    """Rounded weights give topics that are good enough to start EM, but no alpha0 that it should hold to."""
    if not options.refine:
        raise ValueError("The moment formulas need whole counts, but some are fractional. Use refine=True.")
    return replace(solve_moments(corpus.rounded(), options), measured_alpha0=None)


def _refine(solution: TopicSolution, corpus: Corpus, options: TopicOptions) -> TopicEstimate:
    """Documents in memory are taken in halves, since updating after each takes a third fewer passes."""
    em = partial(
        TopicEM,
        options=options,
        count_scale=corpus.statistics.count_scale,
        alpha0_anchor=solution.trusted_alpha0,
    )
    start = start_from(solution, corpus, options.seed)
    # The sample was drawn with the seed itself, and the same draws would put it all in one half.
    seed = options.seed + 1
    sample = corpus.sample
    if sample is None:
        return em(start, corpus.halves(seed), corpus.statistics).run()
    if solution.shows_in_sample:
        start = em(start, sample.halves(seed), sample.statistics).run().fitted
    return em(start, [corpus.source], corpus.statistics).run()


def _as_it_is(solution: TopicSolution, corpus: Corpus) -> TopicEstimate:
    topics, prior_mean, alpha0 = solution.parameters
    if len(prior_mean) < solution.numbers.wanted:
        raise ValueError(
            f"The moments determine {len(prior_mean)} topics, but n_components is {solution.numbers.wanted}. "
            "They need documents of three words or more. Lower n_components, or use refine=True."
        )
    fitted = TopicCounts(topics * (prior_mean * corpus.statistics.n_tokens), prior_mean, alpha0)
    return TopicEstimate(fitted, converged=solution.is_exact, n_iter=0, log_likelihood=float("nan"))


def _report(source: Source, solution: TopicSolution, estimate: TopicEstimate) -> TopicReport:
    # One topic needs no decomposition, and topics that were filled in come from none.
    wanted = solution.numbers.wanted
    start: Start = "jennrich" if wanted > 1 and solution.parameters.n_topics == wanted else "fallback"
    return TopicReport(
        converged=estimate.converged,
        start=start,
        n_iter=estimate.n_iter,
        starts=(StartTrial(start, estimate.log_likelihood),),
        n_moves=0,
        n_rows=source.n_rows,
        n_passes=source.n_passes,
        alpha0=estimate.fitted.alpha0,
        n_supported=solution.numbers.supported,
        spectrum=solution.spectrum,
        noise_level=solution.noise_level,
    )
