"""EM for many spherical components, in which each row meets only the few that could be its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ... import _core
from ..._checks import Array
from ..._core import EmOptions, Expectation, Mixture, MixtureModel
from ...data import Chunk


def _as_expectation(found: _core.Truncated) -> Expectation:
    return Expectation(found.log_likelihood, found.counts, found.sums, found.misfit)


@dataclass(frozen=True)
class TruncatedModel:
    """An `em.Model` whose likelihood is a bound, within about 1e-4 a row of the `exact` model's."""

    exact: MixtureModel

    def expectation(self, parameters: Mixture, chunk: Chunk) -> Expectation:
        return _as_expectation(_core.truncated_expectation(parameters, chunk, known=None, rank=False))

    def maximisation(self, parameters: Mixture, expectation: Expectation) -> _core.Steps[Mixture]:
        return self.exact.maximisation(parameters, expectation)

    def fit(self, parameters: Mixture, chunk: Chunk, options: EmOptions) -> _core.Steps[Mixture]:
        return self.fit_by(parameters, partial(self.expectation, chunk=chunk), options)

    def fit_by(
        self, parameters: Mixture, expect: Callable[[Mixture], Expectation], options: EmOptions
    ) -> _core.Steps[Mixture]:
        return self.exact.fit_by(parameters, expect, options)

    def fit_shortlists(
        self, parameters: Mixture, chunk: Chunk, shortlists: Array | None, max_iter: int, tol: float
    ) -> tuple[_core.Steps[Mixture], Array]:
        """Rows stay within their `shortlists`, or within those that the first step draws up.

        Returns:
            The steps, and the shortlists with each row's likeliest component first.
        """

        def expect(mixture: Mixture) -> Expectation:
            nonlocal shortlists
            found = _core.truncated_expectation(mixture, chunk, known=shortlists, rank=True)
            shortlists = found.shortlists
            return _as_expectation(found)

        steps = self.fit_by(parameters, expect, EmOptions(max_iter, tol, to_optimum=False, creeps=False))
        assert shortlists is not None
        return steps, shortlists


def shortlists_of(mixture: Mixture, chunk: Chunk) -> Array:
    """Each row's likeliest few components, in order, and -1 where there are no more."""
    return _core.truncated_expectation(mixture, chunk, known=None, rank=True).shortlists
