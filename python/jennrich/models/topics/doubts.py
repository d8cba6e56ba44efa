"""Reasons not to trust a topic model."""

from __future__ import annotations

from collections.abc import Iterator

from ..._doubts import is_capped
from ..._messages import option
from ...reports import TopicReport
from .algebraic import TopicSolution
from .parameters import TopicOptions

# Past this relative error in the whitened third moment, sampling alone is not the cause: planted corpora
# whose topics stand above the noise leave half as much at most.
_MOST_RESIDUAL = 0.2


def doubts(
    solution: TopicSolution, report: TopicReport, options: TopicOptions, *, has_fractions: bool
) -> Iterator[str]:
    """What to tell the user."""
    size = solution.numbers.wanted
    cap = options.max_components
    if has_fractions:
        yield "LDA expects counts, but some values are fractional, as in tf-idf. Fit the raw counts."
    if report.n_supported < size:
        yield (
            f"Only {report.n_supported} of the {size} topics stand above the corpus's sampling noise. "
            "Lower n_components."
        )
    if options.n_components is None and is_capped(size, cap, confirmed=solution.numbers.is_confirmed):
        yield f"The corpus supports {size} topics, at or near max_components={cap}, and may support more."
    if not options.refine:
        yield from _of_the_moments(solution, options)
    elif not report.converged:
        yield f"EM did not converge in {report.n_iter} passes. Raise {option('max_iter')}."


def _of_the_moments(solution: TopicSolution, options: TopicOptions) -> Iterator[str]:
    """For an estimate that no EM follows, which is only as good as the model is true."""
    size = solution.numbers.wanted
    if size == 1:
        return
    if any(value > solution.noise_level for value in solution.spectrum[size:]):
        yield (
            f"The word pairs show more than {size} topics, which the moment estimate mixes up. "
            f"Raise {option('n_components')}, or use refine=True."
        )
    if solution.decomposition is not None and solution.decomposition.relative_error > _MOST_RESIDUAL:
        residual = solution.decomposition.relative_error
        yield f"The word triples leave a relative error of {residual:.2f}. Use refine=True."
    if not solution.subspace_converged:
        yield "The leading eigenvectors of the word pairs did not converge. Use refine=True."
    if options.alpha0 is None and solution.measured_alpha0 is None:
        yield (
            f"The moments do not determine alpha0, so it was taken to be {solution.parameters.alpha0:g}. "
            "Give alpha0, or use refine=True."
        )
