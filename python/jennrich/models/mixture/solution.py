"""What a route to a mixture ends with, and the last steps that all routes share."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core import Mixture, MixtureModel
from ...data import Chunk
from ...reports import CovarianceType, IclTrial, SizeTrial, StartTrial
from .. import em
from ..em import Candidate
from .survey import Survey


@dataclass(frozen=True)
class Solution:
    """The answer, and what a search on the way to it leaves for the report and the doubts.

    Attributes:
        tol: What EM on all rows must leave to gain, at most.
        sample: The rows that the search fitted, if the answer is the search's.
        most_tried: The largest size allowed, if the size was chosen.
    """

    answer: Candidate[Mixture]
    model: MixtureModel
    kind: CovarianceType
    tol: float
    searched: bool = False
    sample: Chunk | None = None
    losers: tuple[StartTrial, ...] = ()
    size_trials: tuple[SizeTrial, ...] = ()
    icl_trials: tuple[IclTrial, ...] = ()
    most_tried: int | None = None


def tolerance(survey: Survey, model: MixtureModel, size: int, n_rows: float) -> float:
    if survey.options.tol is not None:
        return survey.options.tol
    n_features = survey.source.n_features
    return em.tolerance(model.n_parameters(size, n_features), n_features, n_rows)


def finish_on_sample(
    survey: Survey, model: MixtureModel, best: Candidate[Mixture], tol: float
) -> Candidate[Mixture]:
    """Steps on the sample cost less than the passes that they save."""
    sample, max_iter = survey.evidence.chunk, survey.options.max_iter
    if survey.sample_is_everything:
        return em.to_optimum(model, sample, best, max(1, max_iter - best.n_iter), tol)
    of_sample = tolerance(survey, model, model.size(best.parameters), survey.evidence.n_rows)
    best = em.to_optimum(model, sample, best, max_iter, max(tol, of_sample))
    # Steps and likelihoods on a sample say nothing of all the rows. Neither does a spike on one of them.
    return best.restarted(model.widened(best.parameters, survey.evidence.n_rows))
