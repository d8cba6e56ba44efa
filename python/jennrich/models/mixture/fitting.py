"""The three kinds of fit, each with its report and its doubts."""

from __future__ import annotations

from typing import NamedTuple

from ..._core import Mixture
from ...data import Source
from ...moments import Moments
from ...reports import MixtureReport
from .. import em
from ..em import Candidate
from . import algebraic, doubts, spheres
from .algebraic import Estimate
from .covariance import covariance_of
from .many import ManyRoute, route_for
from .options import MixtureOptions
from .route import Route, Solution
from .spectrum import CovarianceSpectrum, WithinClusters, find_spectrum


class Outcome(NamedTuple):
    """
    Attributes:
        doubts: The result of each check that applies.
    """

    answer: Candidate[Mixture]
    report: MixtureReport
    doubts: list[str | None]


def fit_with_em(source: Source, options: MixtureOptions) -> Outcome:
    route = route_for(source, options)
    solution = route.solve()
    answer = solution.answer
    mixture = answer.parameters
    within = route.spectrum.within_clusters(mixture)
    report = _report_on_rows(route, solution, within)

    size = len(mixture.weights)
    found = [
        doubts.empty_components(mixture, source.n_rows)
        if solution.sample is None
        else doubts.unchosen_components(route.model, mixture, solution.sample),
        doubts.twin_components(mixture),
        doubts.unsuitable_spheres(mixture, within, route.spectrum),
    ]
    if solution.most_tried is not None:
        found.append(doubts.size_at_the_cap(size, options.max_components, route.spectrum))
        found.append(doubts.size_at_the_rows(size, solution.most_tried, options.max_components))
    found.append(doubts.unconverged_em(report))
    return Outcome(answer, report, found)


def fit_without_em(source: Source, options: MixtureOptions) -> Outcome:
    route = Route(source, options)
    estimate = route.estimate()
    answer = em.measure(route.model, source, _as_candidate(estimate, route.single))

    found = _doubts_of_estimate(estimate, route.spectrum, options, source.n_rows)
    if answer.start == "jennrich":
        found.append(doubts.worse_than_one_gaussian(answer.lower_bound, route.single.lower_bound))
    # A doubt may have taken a pass, so the report comes last.
    report = _report_on_rows(route, Solution(answer), route.spectrum.within_clusters(answer.parameters))
    return Outcome(answer, report, found)


def fit_moments(moments: Moments, options: MixtureOptions) -> Outcome:
    if options.means_init is not None:
        raise ValueError("means_init is a start for EM, which needs the rows and not only their Moments")
    covariance = covariance_of(moments)
    spectrum = find_spectrum(covariance, options)
    size = options.n_components or spectrum.suggested_size(options.most)
    single = spheres.one_gaussian(covariance, spheres.least_variance(covariance))
    if size == 1:
        estimate = Estimate(single.parameters)
    else:
        projected = algebraic.project_moments(moments, spectrum, size, options.n_threads)
        estimate = algebraic.solve(spectrum, projected, options, polish_steps=options.max_iter)
    answer = _as_candidate(estimate, single, n_iter=estimate.n_iter)
    within = spectrum.within_clusters(answer.parameters)
    report = _report(
        Solution(answer), spectrum, within, n_rows=moments.n_samples, n_passes=0, converged=estimate.converged
    )

    found = _doubts_of_estimate(estimate, spectrum, options, moments.n_samples)
    if options.refine:
        found.append(doubts.unconverged_polish(report))
    return Outcome(answer, report, found)


def _as_candidate(estimate: Estimate, single: Candidate[Mixture], n_iter: int = 0) -> Candidate[Mixture]:
    if len(estimate.mixture.weights) == 1:
        return single
    return Candidate(estimate.mixture, "jennrich", n_iter=n_iter)


def _doubts_of_estimate(
    estimate: Estimate, spectrum: CovarianceSpectrum, options: MixtureOptions, n_rows: int
) -> list[str | None]:
    size = len(estimate.mixture.weights)
    found = [
        doubts.contradicted_moments(estimate, spectrum),
        doubts.unconverged_subspace(size, spectrum),
        doubts.twin_components(estimate.mixture),
    ]
    if options.n_components is None:
        found.append(doubts.size_at_the_features(size, spectrum))
        found.append(doubts.size_at_the_cap(size, options.max_components, spectrum))
    found.append(doubts.empty_components(estimate.mixture, n_rows))
    return found


def _report_on_rows(route: Route | ManyRoute, solution: Solution, within: WithinClusters) -> MixtureReport:
    source = route.source
    converged = solution.answer.has_converged(route.options.tol)
    return _report(
        solution, route.spectrum, within, n_rows=source.n_rows, n_passes=source.n_passes, converged=converged
    )


def _report(
    solution: Solution,
    spectrum: CovarianceSpectrum,
    within: WithinClusters,
    *,
    n_rows: int,
    n_passes: int,
    converged: bool,
) -> MixtureReport:
    answer = solution.answer
    return MixtureReport(
        converged=converged,
        start=answer.start,
        n_iter=answer.n_iter,
        starts=(*solution.losers, answer.trial),
        n_moves=answer.n_moves,
        n_rows=n_rows,
        n_passes=n_passes,
        eigengap=spectrum.gap(len(answer.parameters.weights)),
        anisotropy=within.anisotropy,
        searched=solution.searched,
        spectrum=tuple(spectrum.values.tolist()),
        size_trials=solution.size_trials,
    )
