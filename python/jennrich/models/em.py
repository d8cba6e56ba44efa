"""Expectation-maximisation for any model, on rows in memory or by passes over a source."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from .. import _core
from .._core import EmOptions
from ..data import Chunk, Source
from ..reports import Start, StartTrial

Parameters = TypeVar("Parameters")

# EM is done when what is left to gain is this part of what sampling error alone gives the fitted model.
_PART_OF_SAMPLING_ERROR = 0.1
# Below this mean log-likelihood, a gain changes nobody's conclusions, however many the rows.
_LEAST_TOL = 2e-5
# Log-likelihoods grow with the number of features, and so do the differences that matter.
_TOL_A_FEATURE = 1e-4


def coarse_tolerance(n_features: int) -> float:
    """A gain that matters however few the rows. A weight and a spread count as two more features."""
    return _TOL_A_FEATURE * (2 + n_features)


def estimation_loss(n_parameters: int, n_rows: float) -> float:
    """The mean log-likelihood that a fit is expected to lose, on new rows, for having seen only so many."""
    return n_parameters / (2 * n_rows)


def tolerance(n_parameters: int, n_features: int, n_rows: float) -> float:
    part = _PART_OF_SAMPLING_ERROR * estimation_loss(n_parameters, n_rows)
    return min(max(part, _LEAST_TOL), coarse_tolerance(n_features))


class Model(Protocol[Parameters]):
    """What EM needs of a model. It must pickle, and its expectations must merge by addition."""

    def expectation(self, parameters: Parameters, chunk: Chunk) -> Any: ...
    def maximisation(self, parameters: Parameters, expectation: Any) -> _core.Steps[Parameters]: ...
    def fit(self, parameters: Parameters, chunk: Chunk, options: EmOptions) -> _core.Steps[Parameters]:
        """Both steps in turn, without coming back to Python."""

    def fit_by(
        self, parameters: Parameters, expect: Callable[[Parameters], Any], options: EmOptions
    ) -> _core.Steps[Parameters]:
        """The same, with `expect` as the expectation step."""


@dataclass(frozen=True)
class Candidate(Generic[Parameters]):
    """A model's parameters, and how they came about.

    Attributes:
        lower_bound: On the mean log-likelihood.
        gain: What the last step added to it, or on the way to the optimum, what it and all later ones would.
        n_iter: EM's steps since the components were last split, joined or dropped.
        n_moves: The search's moves that led to it.
        misfit: The mean by which the rows' log densities fall short of the least plausible one.
        creeps: Whether EM has been seen to converge slowly here.
        method: How its start was made, where several ways compete.
    """

    parameters: Parameters
    start: Start
    lower_bound: float = float("nan")
    gain: float = float("inf")
    n_iter: int = 0
    n_moves: int = 0
    misfit: float = 0.0
    creeps: bool = False
    method: str = ""

    @property
    def trial(self) -> StartTrial:
        return StartTrial(self.start, self.lower_bound, self.method)

    def has_converged(self, tol: float) -> bool:
        return abs(self.gain) < tol

    def after(self, steps: _core.Steps[Parameters]) -> Candidate[Parameters]:
        return Candidate(
            steps.parameters,
            self.start,
            lower_bound=steps.lower_bound,
            gain=steps.gain,
            n_iter=self.n_iter + steps.n_iter,
            n_moves=self.n_moves,
            misfit=steps.misfit,
            creeps=steps.creeps,
            method=self.method,
        )

    def restarted(self, parameters: Parameters) -> Candidate[Parameters]:
        """With parameters that EM has yet to measure."""
        return Candidate(parameters, self.start, n_moves=self.n_moves, creeps=self.creeps, method=self.method)

    def accepted(self) -> Candidate[Parameters]:
        """As the outcome of one more move."""
        return replace(self, n_moves=self.n_moves + 1)


def in_memory(
    model: Model[Parameters], chunk: Chunk, candidate: Candidate[Parameters], max_iter: int, tol: float
) -> Candidate[Parameters]:
    """From one to `max_iter` plain steps, until one gains less than `tol`."""
    return candidate.after(
        model.fit(candidate.parameters, chunk, EmOptions(max_iter, tol, to_optimum=False, creeps=False))
    )


def to_optimum(
    model: Model[Parameters], chunk: Chunk, candidate: Candidate[Parameters], max_iter: int, tol: float
) -> Candidate[Parameters]:
    """From one to `max_iter` accelerated steps, until less than `tol` is left to gain."""
    return candidate.after(
        model.fit(
            candidate.parameters, chunk, EmOptions(max_iter, tol, to_optimum=True, creeps=candidate.creeps)
        )
    )


def by_passes(
    model: Model[Parameters],
    source: Source,
    candidate: Candidate[Parameters],
    max_iter: int,
    tol: float,
    *,
    to_optimum: bool = True,
) -> Candidate[Parameters]:
    """As either of the above. A pass is dear, so the steps that `candidate` has taken count too."""
    if candidate.has_converged(tol) or candidate.n_iter >= max_iter:
        return candidate
    options = EmOptions(max_iter - candidate.n_iter, tol, to_optimum, candidate.creeps)
    return candidate.after(model.fit_by(candidate.parameters, partial(_one_pass, model, source), options))


def measure(
    model: Model[Parameters], source: Source, candidate: Candidate[Parameters]
) -> Candidate[Parameters]:
    """One pass: the parameters as they are, with their log-likelihood and what a step would gain."""
    step = model.maximisation(candidate.parameters, _one_pass(model, source, candidate.parameters))
    return replace(candidate, lower_bound=step.lower_bound - step.gain, gain=step.gain)


def _one_pass(model: Model[Parameters], source: Source, parameters: Parameters) -> Any:
    return source.reduce(partial(_expectation, model, parameters))


def _expectation(model: Model[Parameters], parameters: Parameters, chunk: Chunk) -> Any:
    """A function, since not every pickler takes the methods of an extension's class."""
    return model.expectation(parameters, chunk)
