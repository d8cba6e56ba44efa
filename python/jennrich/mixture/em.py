"""Expectation-maximisation, on rows in memory or by passes over a source."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from .. import _core
from .._checks import Array
from ..data import Chunk, Source
from ..reports import Start
from .algebraic import Mixture


class Fit(NamedTuple):
    """
    Attributes:
        lower_bound: On the mean log-likelihood.
        gain: What the last step is sure to have added to it.
    """

    mixture: Mixture
    start: Start
    lower_bound: float = float("nan")
    gain: float = float("inf")
    n_iter: int = 0


def expectation(mixture: Mixture, chunk: Chunk) -> tuple[float, Array, Array, Array]:
    return _core.expectation(chunk.block, mixture, chunk.n_threads)


@dataclass(frozen=True)
class EM:
    shared: bool
    least_variance: float

    def on_chunk(self, chunk: Chunk, fit: Fit, max_iter: int, tol: float) -> Fit:
        mixture, bound, gain, n_iter = _core.run_em(
            chunk.block, fit.mixture, self.shared, self.least_variance, max_iter, tol, chunk.n_threads
        )
        return Fit(Mixture(*mixture), fit.start, bound, gain, fit.n_iter + n_iter)

    def on_source(self, source: Source, fit: Fit, max_iter: int, tol: float) -> Fit:
        while fit.n_iter < max_iter and not abs(fit.gain) < tol:
            sums = source.reduce(partial(expectation, fit.mixture))
            mixture, bound, gain, _ = _core.maximisation(fit.mixture, sums, self.shared, self.least_variance)
            fit = Fit(Mixture(*mixture), fit.start, bound, gain, fit.n_iter + 1)
        return fit
