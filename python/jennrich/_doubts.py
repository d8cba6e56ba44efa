"""What the decompositions and the models share in judging their own results."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

import numpy as np

from ._checks import Array
from .reports import FitWarning

# A search that is held back by its cap often ends a little below it, after dropping its weakest parts.
_NEAR_CAP = 0.8
# Eigenvectors with a larger relative residual add an error that rivals the sampling error of the moments.
_MOST_RESIDUAL = 1e-2


def warn_of(doubts: Iterable[str | None]) -> None:
    """One `FitWarning` with every doubt, so that a filter that raises hides none."""
    if message := " ".join(filter(None, doubts)):
        warnings.warn(message, FitWarning, stacklevel=3)


def is_capped(size: int, cap: int, *, confirmed: bool) -> bool:
    """Whether `cap` may have decided a chosen size. Below it, a size that the spectrum confirms is safe."""
    return cap > 1 and size >= (cap if confirmed else _NEAR_CAP * cap)


def are_accurate(eigenvalues: Array, residuals: Array) -> bool:
    """Whether Lanczos has converged, given the norm of each eigenpair's residual."""
    return bool(np.all(residuals <= _MOST_RESIDUAL * abs(eigenvalues)))
