"""EM for many spherical components, in which each row meets only the few that could be its own."""

from __future__ import annotations

from dataclasses import dataclass

from ... import _core
from ..._checks import Array
from ..._core import Expectation, Mixture, MixtureModel
from ...data import Chunk


def _as_expectation(found: _core.Truncated) -> Expectation:
    return Expectation(found.log_likelihood, found.counts, found.sums)


@dataclass(frozen=True)
class TruncatedModel:
    """An `em.Model` whose likelihood is a bound, within about 1e-4 a row of the `exact` model's."""

    exact: MixtureModel

    def expectation(self, parameters: Mixture, chunk: Chunk) -> Expectation:
        return _as_expectation(_core.truncated_expectation(parameters, chunk, known=None, rank=False))

    def maximisation(self, parameters: Mixture, expectation: Expectation) -> _core.Steps[Mixture]:
        return self.exact.maximisation(parameters, expectation)

    def fit(self, parameters: Mixture, chunk: Chunk, max_iter: int, tol: float) -> _core.Steps[Mixture]:
        return self.fit_shortlists(parameters, chunk, None, max_iter, tol)[0]

    def fit_shortlists(
        self, parameters: Mixture, chunk: Chunk, shortlists: Array | None, max_iter: int, tol: float
    ) -> tuple[_core.Steps[Mixture], Array]:
        """Rows stay within their `shortlists`, or within those that the first step draws up.

        Returns:
            The steps, and the shortlists with each row's likeliest component first.
        """
        steps: list[_core.Steps[Mixture]] = []

        def step() -> float:
            nonlocal parameters, shortlists
            found = _core.truncated_expectation(parameters, chunk, known=shortlists, rank=True)
            steps[:] = [self.maximisation(parameters, _as_expectation(found))]
            parameters, shortlists = steps[0].parameters, found.shortlists
            return steps[0].gain

        n_iter = _core.run_em(step, max_iter, tol).n_iter
        assert shortlists is not None
        return _core.Steps(parameters, steps[0].lower_bound, steps[0].gain, n_iter), shortlists


def shortlists_of(mixture: Mixture, chunk: Chunk) -> Array:
    """Each row's likeliest few components, in order, and -1 where there are no more."""
    return _core.truncated_expectation(mixture, chunk, known=None, rank=True).shortlists
