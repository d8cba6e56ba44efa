"""Reasons not to trust a topic model."""

from __future__ import annotations

from collections.abc import Iterator

from ..._doubts import is_capped
from ..._messages import option
from ...reports import TopicReport
from .fitting import Settings, Solution

# Past this relative error in the whitened third moment, sampling alone is not the cause: planted corpora
# whose topics stand above the noise leave half as much at most.
_MOST_RESIDUAL = 0.2


def doubts(solution: Solution, report: TopicReport, settings: Settings, n_fractional: int) -> Iterator[str]:
    """What to tell the user."""
    size, cap = solution.size, settings.max_components
    if n_fractional:
        yield "LDA expects counts, but some values are fractional, as in tf-idf. Fit the raw counts."
    if report.n_supported < size:
        yield (
            f"Only {report.n_supported} of the {size} topics stand above the corpus's sampling noise. "
            "Lower n_components."
        )
    if settings.n_components is None and is_capped(size, cap, confirmed=solution.is_confirmed):
        yield f"The corpus supports {size} topics, at or near max_components={cap}, and may support more."
    if not settings.refine:
        yield from _of_the_moments(solution, settings)
    elif not report.converged:
        yield f"EM did not converge in {report.n_iter} passes. Raise {option('max_iter')}."


def _of_the_moments(solution: Solution, settings: Settings) -> Iterator[str]:
    """For an estimate that no EM follows, which is only as good as the model is true."""
    size = solution.size
    if size == 1:
        return
    if any(value > solution.noise_level for value in solution.spectrum[size:]):
        yield (
            f"The word pairs show more than {size} topics, which the moment estimate mixes up. "
            f"Raise {option('n_components')}, or use refine=True."
        )
    if solution.residual > _MOST_RESIDUAL:
        yield f"The word triples leave a relative error of {solution.residual:.2f}. Use refine=True."
    if not solution.subspace_converged:
        yield "The leading eigenvectors of the word pairs did not converge. Use refine=True."
    if solution.alpha0_is_guessed:
        yield (
            f"The moments do not determine alpha0, so it was taken to be {solution.estimate.alpha0:g}. "
            "Give alpha0, or use refine=True."
        )
