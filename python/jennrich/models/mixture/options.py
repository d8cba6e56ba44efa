"""The estimator's parameters, once they have been checked."""

from __future__ import annotations

from dataclasses import dataclass

from ..._checks import Array


@dataclass(frozen=True)
class MixtureOptions:
    """`n_components` is None for "auto", and zero threads means all."""

    n_components: int | None
    max_components: int
    shared: bool
    refine: bool
    means_init: Array | None
    max_iter: int
    tol: float
    seed: int
    n_threads: int

    @property
    def most(self) -> int:
        """The largest size that the answer may have."""
        return self.n_components or self.max_components
