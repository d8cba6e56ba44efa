"""Expectation-maximisation for any model, on rows in memory or by passes over a source."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from .. import _core
from ..data import Chunk, Source
from ..reports import Start, StartTrial

Parameters = TypeVar("Parameters")


class Model(Protocol[Parameters]):
    """What EM needs of a model. It must pickle, and its expectations must merge by addition."""

    def expectation(self, parameters: Parameters, chunk: Chunk) -> Any: ...
    def maximisation(self, parameters: Parameters, expectation: Any) -> _core.Steps[Parameters]: ...
    def fit(self, parameters: Parameters, chunk: Chunk, max_iter: int, tol: float) -> _core.Steps[Parameters]:
        """Both steps in turn, without coming back to Python."""


@dataclass(frozen=True)
class Candidate(Generic[Parameters]):
    """A model's parameters, and how they came about.

    Attributes:
        lower_bound: On the mean log-likelihood.
        gain: What the last step is sure to have added to it.
        n_iter: EM's steps since the components were last split, joined or dropped.
        n_moves: The search's moves that led to it.
    """

    parameters: Parameters
    start: Start
    lower_bound: float = float("nan")
    gain: float = float("inf")
    n_iter: int = 0
    n_moves: int = 0

    @property
    def trial(self) -> StartTrial:
        return StartTrial(self.start, self.lower_bound)

    def has_converged(self, tol: float) -> bool:
        return abs(self.gain) < tol

    def after(self, steps: _core.Steps[Parameters]) -> Candidate[Parameters]:
        n_iter = self.n_iter + steps.n_iter
        return Candidate(steps.parameters, self.start, steps.lower_bound, steps.gain, n_iter, self.n_moves)

    def restarted(self, parameters: Parameters) -> Candidate[Parameters]:
        """With parameters that EM has yet to measure."""
        return Candidate(parameters, self.start, n_moves=self.n_moves)

    def accepted(self) -> Candidate[Parameters]:
        """As the outcome of one more move."""
        return replace(self, n_moves=self.n_moves + 1)


def in_memory(
    model: Model[Parameters], chunk: Chunk, candidate: Candidate[Parameters], max_iter: int, tol: float
) -> Candidate[Parameters]:
    """From one to `max_iter` more steps."""
    return candidate.after(model.fit(candidate.parameters, chunk, max_iter, tol))


def by_passes(
    model: Model[Parameters], source: Source, candidate: Candidate[Parameters], max_iter: int, tol: float
) -> Candidate[Parameters]:
    """A pass is dear, so it carries on where `candidate` stopped: its steps count towards `max_iter`."""

    def step() -> float:
        nonlocal candidate
        candidate = candidate.after(_one_pass(model, source, candidate.parameters))
        return candidate.gain

    if not candidate.has_converged(tol):
        _core.run_em(step, max_iter - candidate.n_iter, tol)
    return candidate


def measure(
    model: Model[Parameters], source: Source, candidate: Candidate[Parameters]
) -> Candidate[Parameters]:
    """One pass: the parameters as they are, with their log-likelihood and what a step would gain."""
    step = _one_pass(model, source, candidate.parameters)
    return replace(candidate, lower_bound=step.lower_bound - step.gain, gain=step.gain)


def _one_pass(model: Model[Parameters], source: Source, parameters: Parameters) -> _core.Steps[Parameters]:
    return model.maximisation(parameters, source.reduce(partial(_expectation, model, parameters)))


def _expectation(model: Model[Parameters], parameters: Parameters, chunk: Chunk) -> Any:
    """A function, since not every pickler takes the methods of an extension's class."""
    return model.expectation(parameters, chunk)
