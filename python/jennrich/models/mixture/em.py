"""Expectation-maximisation, on rows in memory or by passes over a source."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ... import _core
from ..._checks import Array
from ...data import Chunk, Source
from ...reports import Start, StartTrial
from .algebraic import Mixture


class Fit(NamedTuple):
    """
    Attributes:
        lower_bound: On the mean log-likelihood.
        gain: What the last step is sure to have added to it.
        n_iter: EM's steps since the components were last split, joined or dropped.
        n_moves: The search's moves that led to it.
    """

    mixture: Mixture
    start: Start
    lower_bound: float = float("nan")
    gain: float = float("inf")
    n_iter: int = 0
    n_moves: int = 0

    @property
    def trial(self) -> StartTrial:
        return StartTrial(self.start, self.lower_bound)

    def reshaped(self, mixture: Mixture) -> Fit:
        """With other components, on which EM has yet to take a step."""
        return self._replace(mixture=mixture, n_iter=0)

    def moved(self) -> Fit:
        return self._replace(n_moves=self.n_moves + 1)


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
        return Fit(Mixture(*mixture), fit.start, bound, gain, fit.n_iter + n_iter, fit.n_moves)

    def on_source(self, source: Source, fit: Fit, max_iter: int, tol: float) -> Fit:
        while fit.n_iter < max_iter and not abs(fit.gain) < tol:
            fit = self._step(source, fit)
        return fit

    def measure(self, source: Source, fit: Fit) -> Fit:
        """One pass: the mixture as it is, with its log-likelihood and what a step would gain."""
        stepped = self._step(source, fit)
        return fit._replace(lower_bound=stepped.lower_bound - stepped.gain, gain=stepped.gain)

    def _step(self, source: Source, fit: Fit) -> Fit:
        sums = source.reduce(partial(expectation, fit.mixture))
        mixture, bound, gain, _ = _core.maximisation(fit.mixture, sums, self.shared, self.least_variance)
        return Fit(Mixture(*mixture), fit.start, bound, gain, fit.n_iter + 1, fit.n_moves)
