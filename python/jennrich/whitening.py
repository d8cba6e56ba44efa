"""Whitening a second moment."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, NamedTuple

from . import _checks, _core
from ._checks import Array, RandomState
from ._threads import abandonable
from .reports import FitWarning

# SciPy makes about this many multiplications in the time that it takes to convert one stored entry.
_PRODUCTS_PER_ENTRY = 8


class Whitening(NamedTuple):
    """
    Attributes:
        map: W, d x rank, with `W.T @ M @ W` the identity.
        inverse: `pinv(W.T)`, d x rank, which takes whitened vectors back.
        spectrum: The `rank` largest eigenvalues of M, descending.
    """

    map: Array
    inverse: Array
    spectrum: Array


def _product(operator: Any, block: Array) -> Array:
    # The caller's own operator stays on the caller's thread.
    n_entries = operator.nnz * block.shape[1] // _PRODUCTS_PER_ENTRY if _checks.is_sparse(operator) else 0
    return _checks.real(abandonable(n_entries, lambda: operator @ block), "M", 2)


def whiten(M: Any, rank: int, *, random_state: RandomState = 0, n_threads: int | None = None) -> Whitening:
    """Whitens a real symmetric matrix on its leading eigenvectors.

    M may be an array, a sparse matrix, or a linear operator: anything with `shape`, and `@` for blocks.
    """
    rank = _checks.integer(rank, "rank")
    if hasattr(M, "__matmul__") and not hasattr(M, "__array__"):
        if len(M.shape) != 2 or M.shape[0] != M.shape[1]:
            raise ValueError(f"M must be square, but has shape {M.shape}")
        matrix: Any = partial(_product, M)
    else:
        matrix = M = _checks.real(M, "M", 2)
    found = _core.whiten(
        matrix,
        size=M.shape[0],
        rank=rank,
        seed=_checks.seed(random_state),
        n_threads=_checks.threads(n_threads),
    )
    if not found.converged:
        warnings.warn("The eigenvectors of M did not converge. Is it symmetric?", FitWarning, stacklevel=2)
    return Whitening(found.map, found.inverse, found.spectrum)
