"""A row that much of the data repeats, such as a row of zeros. It is a component with no spread, whose
boundless likelihood would sway any choice of size. So the other rows are fitted alone, and it is added."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._checks import Array
from ...data import Chunk
from ..em import Candidate
from ..evidence import are_points
from . import shapes
from .outcome import Outcome
from .survey import Survey

# A point's variance, as a part of the other components' mean one. It is the floor that EM would give it.
_POINT_VARIANCE = 1e-10


@dataclass(frozen=True)
class Points:
    rows: Array

    def weights_in(self, chunk: Chunk) -> Array:
        return np.asarray(
            (self._copies(chunk) * (1.0 if chunk.weights is None else chunk.weights)).sum(axis=1)
        )

    def apply(self, chunk: Chunk) -> Chunk:
        return chunk.weighing_only(np.asarray(~self._copies(chunk).any(axis=0)))

    def _copies(self, chunk: Chunk) -> Array:
        return np.array([(chunk.rows == row).all(axis=1) for row in self.rows])


def find_points(survey: Survey) -> Points | None:
    """None unless the size is to be chosen, and components may differ in their spread."""
    options = survey.options
    if options.n_components or not options.refine or options.shared or options.covariance_type == "tied":
        return None
    chunk = survey.evidence.chunk
    if chunk.weights is None or survey.columns.are_on_a_grid:
        return None
    rows = chunk.rows[are_points(chunk.weights) & ~np.isnan(chunk.rows).any(axis=1)]
    return Points(rows) if 0 < len(rows) < options.max_components else None


def with_points(outcome: Outcome, points: Points, point_weights: Array) -> Outcome:
    """`outcome` is that of the other rows."""
    kind = "full" if outcome.kind == "tied" else outcome.kind
    others = shapes.converted(outcome.answer.parameters, outcome.kind, kind)
    covariances = shapes.covariances_of(kind, others)
    narrow = _POINT_VARIANCE * np.einsum("k,k...->...", others.weights, covariances)
    total = outcome.total_weight + point_weights.sum()
    rest, shares = outcome.total_weight / total, point_weights / total
    mixture = shapes.mixture_of(
        kind,
        np.concatenate([rest * others.weights, shares]),
        np.vstack([others.means, points.rows]),
        np.concatenate([covariances, [narrow] * len(shares)]),
    )

    at_points = shapes.model_of(kind).log_densities(mixture, Chunk(points.rows))
    lower_bound = float(rest * (outcome.answer.lower_bound + np.log(rest)) + shares @ at_points)
    # No start had this many components.
    answer = Candidate(mixture, "fallback", lower_bound, method="points added")
    report = replace(outcome.report, start=answer.start, starts=(*outcome.report.starts, answer.trial))
    return Outcome(answer, kind, total, report, outcome.doubts)
