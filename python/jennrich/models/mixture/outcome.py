"""What a fit hands to the estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._core import Mixture
from ...reports import CovarianceType, MixtureReport
from ..em import Candidate
from . import shapes
from .solution import Solution
from .spectrum import SpectralEvidence
from .survey import Survey


class Outcome(NamedTuple):
    """
    Attributes:
        total_weight: Of the rows that were fitted.
        doubts: The result of each check that applies.
    """

    answer: Candidate[Mixture]
    kind: CovarianceType
    total_weight: float
    report: MixtureReport
    doubts: list[str | None]

    def having_set_aside(self, n_rows: int) -> Outcome:
        return self._replace(report=replace(self.report, n_set_aside=self.report.n_set_aside + n_rows))

    def in_descending_weight(self) -> Outcome:
        mixture = self.answer.parameters
        ordered = shapes.picked(mixture, np.argsort(-mixture.weights, kind="stable"))
        return self._replace(answer=replace(self.answer, parameters=ordered))


def report_of(
    answer: Candidate[Mixture], spectral: SpectralEvidence, *, n_rows: int, n_passes: int, converged: bool
) -> MixtureReport:
    """For an answer that no search led to."""
    return MixtureReport(
        converged=converged,
        start=answer.start,
        n_iter=answer.n_iter,
        starts=(answer.trial,),
        n_moves=answer.n_moves,
        n_rows=n_rows,
        n_passes=n_passes,
        eigengap=spectral.eigengap,
        anisotropy=spectral.anisotropy,
        searched=False,
        spectrum=spectral.values,
    )


def report_on_rows(survey: Survey, solution: Solution, spectral: SpectralEvidence) -> MixtureReport:
    source, answer = survey.source, solution.answer
    converged = answer.has_converged(solution.tol)
    return replace(
        report_of(answer, spectral, n_rows=source.n_rows, n_passes=source.n_passes, converged=converged),
        starts=(*solution.losers, answer.trial),
        searched=solution.searched,
        size_trials=solution.size_trials,
        icl_trials=solution.icl_trials,
    )
