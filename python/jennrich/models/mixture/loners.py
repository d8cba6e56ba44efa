"""Gross rows that no gap in a column gives away. They show in the fit: such a row gets a component to itself,
or makes most of the variance of one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._checks import Array
from ..._core import Mixture, MixtureModel
from ...data import Chunk
from . import shapes
from .options import WIDE
from .outcome import Outcome
from .strays import MOST_FAR

# Two rows or fewer are no cluster. Counts are soft, hence the half.
_FEW_ROWS = 2.5
# A row that makes this part of a variance has quadrupled it.
_MOST_LEVERAGE = 0.75
# The least plausible log density lies at least this far below a component's peak.
_PLAUSIBLE_DEPTH = 22
# Among more components than this, a spoilt one costs less than fitting them all again.
_MOST_COMPONENTS = 20


@dataclass(frozen=True)
class Loners:
    """The rows whose log density is below the floor of their likeliest component."""

    model: MixtureModel
    mixture: Mixture
    floors: Array

    def count(self, chunk: Chunk) -> int:
        return int(np.count_nonzero(self._among(chunk) & (chunk.weights is None or chunk.weights > 0)))

    def apply(self, chunk: Chunk) -> Chunk:
        return chunk.weighing_only(~self._among(chunk))

    def _among(self, chunk: Chunk) -> Array:
        labels = self.model.labels(self.mixture, chunk)
        is_loner = self.model.log_densities(self.mixture, chunk) < self.floors[labels]
        # With gaps, a log density is in other units.
        is_loner[is_loner] = ~np.isnan(chunk.rows[is_loner]).any(axis=1)
        return is_loner


def find_loners(outcome: Outcome) -> Loners | None:
    """None if there can be none."""
    n_rows = max(outcome.report.n_rows, outcome.total_weight)  # weights are frequencies
    counts = outcome.answer.parameters.weights * n_rows
    is_small = counts < _FEW_ROWS
    if len(counts) > _MOST_COMPONENTS or counts[is_small].sum() > MOST_FAR * n_rows:
        return None
    depths = np.maximum(_MOST_LEVERAGE * _values_behind_a_variance(outcome, counts) / 2 - _PLAUSIBLE_DEPTH, 0)
    if outcome.answer.parameters.means.shape[1] >= WIDE:
        depths[:] = np.inf  # a row may be that deep by a little in every column
    if not is_small.any() and outcome.answer.misfit * n_rows <= depths.min():
        return None

    model, mixture = (
        shapes.model_of(outcome.kind),
        shapes.for_scoring(outcome.kind, outcome.answer.parameters),
    )
    others = shapes.picked(mixture, np.flatnonzero(~is_small))
    least = model.least_plausible(others)
    is_lone = is_small & (model.log_densities(others, Chunk(mixture.means)) < least)
    return Loners(model, mixture, np.where(is_lone, np.inf, least - depths))


def _values_behind_a_variance(outcome: Outcome, counts: Array) -> Array:
    if outcome.kind == "tied":
        return np.full(len(counts), counts.sum())
    return counts * (outcome.answer.parameters.means.shape[1] if outcome.kind == "spherical" else 1)
