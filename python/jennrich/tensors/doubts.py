"""What to warn of, after a decomposition."""

from __future__ import annotations

import numpy as np

from .._messages import option
from ..reports import TensorReport

# Below this relative error a tensor has no term left to find: it is the rounding of a float32.
_EXACT = float(np.finfo(np.float32).eps)
# A singular value that is this many times the next ends the signal, and confirms a rank.
_CLEAR_GAP = 2


def unsound_fit(report: TensorReport, *, refine: bool, max_iter: int) -> str | None:
    """Each of these brings on the next, so only the first is named."""
    if report.complex_only:
        return "T has this rank only over the complex numbers. Pass T.astype(complex), or change the rank."
    if report.degenerate:
        return (
            "The fit is degenerate: large terms cancel one another, or hide in gaps. "
            f"Try a lower rank, or {option('nonnegative', True)}."
        )
    if report.converged or not refine:
        return None
    if report.n_iter < max_iter:
        return (
            f"The fit did not converge: it stalled after {report.n_iter} steps. "
            f"Try another {option('random_state')}."
        )
    return (
        f"The fit did not converge in {report.n_iter} steps. Raise {option('max_iter')}, or continue from it."
    )


def rank_at_the_cap(report: TensorReport, rank: int, shape: tuple[int, ...]) -> str | None:
    """The choice of rank goes no higher than the second-longest mode."""
    cap = sorted(shape)[-2]
    if not report.rank_trials or rank < cap or report.rank_trials[-1].relative_error <= _EXACT:
        return None
    if rank < len(report.spectrum) and report.spectrum[rank - 1] > _CLEAR_GAP * report.spectrum[rank]:
        return None
    return f'The rank chosen, {rank}, is the highest that "auto" tries for this shape. Try a higher rank.'
