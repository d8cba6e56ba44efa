"""Clusters too small for the sample or the moments to show. EM on all rows notices them, as rows that no
component could plausibly have made."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..._checks import Array
from ..._core import Mixture, MixtureModel
from ...data import DENSE, Chunk
from ...data.sample import Sample, sample_of
from .. import em
from ..search import Search, n_parameters_each
from . import shapes
from .solution import Solution
from .survey import Survey

# Each round takes several passes. One mostly finds all there is, but a far cluster can hide a nearer one.
_MOST_ROUNDS = 3
_MOST_ADDED_A_ROUND = 8
# So many implausible rows are tried as a new mean, since some are lone outliers.
_N_SEEDS = 8
_MOST_MISFIT_BYTES = 1 << 22
# Fewer rows are outliers, and a component of their own would make them the likeliest of all.
_LEAST_ROWS = 10
# A new component must make plausible at least this part of the rows that it takes. Otherwise it holds a tail.
_LEAST_EXPLAINED = 0.5


def rescue(survey: Survey, solution: Solution) -> Solution:
    for _ in range(_MOST_ROUNDS):
        better = _Round(survey, solution).run() if _is_worth_a_pass(survey, solution) else None
        if better is None:
            break
        solution = better
    return solution


def _component_cost(survey: Survey, model: MixtureModel) -> float:
    """What the BIC charges for a component, in mean log-likelihood."""
    n_rows = max(survey.source.n_rows, 2)
    return n_parameters_each(model, survey.source.n_features) * math.log(n_rows) / (2 * n_rows)


def _is_worth_a_pass(survey: Survey, solution: Solution) -> bool:
    options = survey.options
    if options.means_init is not None or options.most == 1:
        return False
    if solution.searched and survey.sample_is_everything:
        return False
    return solution.answer.misfit > _component_cost(survey, solution.model)


def _misfits_in(model: MixtureModel, mixture: Mixture, least: float, chunk: Chunk) -> Sample:
    is_misfit = model.log_densities(mixture, chunk) < least
    return sample_of(chunk.weighing_only(is_misfit), DENSE, _MOST_MISFIT_BYTES, seed=0)


class _Round:
    def __init__(self, survey: Survey, solution: Solution) -> None:
        self._survey = survey
        self._solution = solution
        self._model = model = solution.model
        mixture = solution.answer.parameters
        self._least = model.least_plausible(mixture)
        found = survey.source.reduce(partial(_misfits_in, model, mixture, self._least), Sample.merge)
        self._misfits = found.chunk(survey.options.n_threads)
        self._random = np.random.default_rng(survey.options.seed)

    def run(self) -> Solution | None:
        """A better solution, if there is one."""
        survey, solution, options = self._survey, self._solution, self._survey.options
        answer = solution.answer
        size = len(answer.parameters.weights)
        room = size - 1 if options.n_components else options.most - size
        seeds, gain = self._seeds(answer.parameters, min(room, _MOST_ADDED_A_ROUND))
        if not seeds:
            return None

        start = answer
        if options.n_components:
            search = Search(self._model, survey.evidence, options.seed)
            whole = search.refine(answer.restarted(answer.parameters))
            start = search.refine(search.drop(whole, len(seeds)))
            if whole.lower_bound - start.lower_bound > gain:
                return None
        mixture = start.parameters
        for mean, weight in seeds:
            mixture = _with_component(mixture, mean, weight)
        rival = em.by_passes(
            self._model, survey.source, answer.restarted(mixture), options.max_iter, solution.tol
        )

        n_added = 0 if options.n_components else len(seeds)
        if (
            self._score(rival) - n_added * _component_cost(survey, self._model)
            <= self._score(answer) + solution.tol
        ):
            return None
        if n_added:
            rival = replace(rival, start="fallback")  # the algebraic solution was of another size
        return replace(solution, answer=rival.accepted(), searched=True, sample=None)

    def _seeds(self, mixture: Mixture, most: int) -> tuple[list[tuple[Array, float]], float]:
        """A mean and a weight for each cluster among the misfits, and what they gain in all."""
        seeds: list[tuple[Array, float]] = []
        total_gain = 0.0
        rest = self._misfits
        while len(seeds) < most and len(rest.rows) >= _LEAST_ROWS:
            assert rest.weights is not None
            shares = rest.weights / self._survey.total_weight
            before = self._model.log_densities(mixture, rest)
            tried = self._random.choice(len(rest.rows), _N_SEEDS, replace=False)
            rises = [self._rises(mixture, rest.rows[[row]], shares.sum(), rest, before) for row in tried]
            taken = max(rises, key=lambda rise: (rise * shares).sum()) > math.log(2)
            if taken.sum() < _LEAST_ROWS:
                break
            weight = float(shares[taken].sum())
            rise = self._rises(mixture, rest.rows[taken], weight, rest, before)
            gain = float((rise * shares).sum())
            is_cluster = np.mean((before + rise)[taken] > self._least) >= _LEAST_EXPLAINED
            if is_cluster and gain > _component_cost(self._survey, self._model):
                seeds.append((_centre(rest.rows[taken], mixture), weight))
                total_gain += gain
            rest = rest._replace(rows=rest.rows[~taken], weights=rest.weights[~taken])
        return seeds, total_gain

    def _rises(self, mixture: Mixture, members: Array, weight: float, rows: Chunk, before: Array) -> Array:
        """What a component amid the `members` adds to each row's log density."""
        alone = shapes.picked(mixture, mixture.weights.argmax(axis=0, keepdims=True))
        alone = alone._replace(weights=np.full(1, weight), means=_centre(members, mixture)[None])
        return np.asarray(np.logaddexp(0, self._model.log_densities(alone, rows) - before))

    def _score(self, candidate: em.Candidate[Mixture]) -> float:
        return candidate.lower_bound - self._model.collapse_reward(
            candidate.parameters, self._survey.source.n_rows
        )


def _centre(rows: Array, mixture: Mixture) -> Array:
    """Their mean, and the first component's in a column of gaps."""
    counts = np.count_nonzero(~np.isnan(rows), axis=0)
    return np.where(
        counts > 0, np.nansum(rows, axis=0, dtype=np.float64) / np.maximum(counts, 1), mixture.means[0]
    )


def _with_component(mixture: Mixture, mean: Array, weight: float) -> Mixture:
    """The new one has the shape of the heaviest."""
    larger = shapes.picked(mixture, np.r_[: len(mixture.weights), mixture.weights.argmax()])
    larger.means[-1] = mean
    larger.weights[-1] = weight
    return larger._replace(weights=larger.weights / larger.weights.sum())
