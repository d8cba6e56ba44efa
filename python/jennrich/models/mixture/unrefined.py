"""Fits that are the moment estimate alone, with no EM and no search."""

from __future__ import annotations

import numpy as np

from ... import _core
from ..._core import Mixture
from ..._messages import option
from ...moments import Moments
from .. import em
from ..em import Candidate
from ..three_views import Views, covariance_matrix
from . import algebraic, doubts, shapes, spheres
from .algebraic import Estimate, NotIdentifiedError
from .columns import least_variances
from .covariance import covariance_of
from .options import MixtureOptions
from .outcome import Outcome, report_of, report_on_rows
from .route import Route
from .solution import Solution, tolerance
from .spectrum import CovarianceSpectrum, correlation_spectrum, find_spectrum
from .starts import mixture_from_views
from .survey import Survey


def fit_spheres_without_em(survey: Survey) -> Outcome:
    route = Route(survey)
    spectrum = route.spectrum
    estimate = route.estimate()
    answer = em.measure(route.model, survey.source, _as_candidate(estimate, route.single))
    found = _doubts_of_estimate(estimate, spectrum, survey.options, survey.source.n_rows)
    if answer.start == "jennrich":
        found.append(doubts.worse_than_one_gaussian(answer.lower_bound, route.single.lower_bound))
    spectral = spectrum.evidence(answer.parameters, spectrum.within_clusters(answer.parameters))
    report = report_on_rows(survey, route.solution(answer), spectral)
    return Outcome(answer, "spherical", survey.total_weight, report, found)


def fit_moments(moments: Moments, options: MixtureOptions) -> Outcome:
    if options.means_init is not None:
        raise ValueError("means_init is a start for EM, which needs the rows and not only their Moments")
    if options.covariance_type not in (None, "spherical"):
        raise ValueError(f"A Moments gives spherical components; {options.covariance_type!r} needs the rows")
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
    spectral = spectrum.evidence(answer.parameters, spectrum.within_clusters(answer.parameters))
    report = report_of(answer, spectral, n_rows=moments.n_samples, n_passes=0, converged=estimate.converged)

    found = _doubts_of_estimate(estimate, spectrum, options, moments.n_samples)
    if options.refine:
        found.append(doubts.unconverged_polish(report))
    return Outcome(answer, "spherical", moments.total_weight, report, found)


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
        found.append(doubts.size_at_the_cap(size, options.max_components, is_confirmed=spectrum.shows(size)))
    found.append(doubts.empty_components(estimate.mixture, n_rows))
    return found


def fit_views_without_em(survey: Survey) -> Outcome:
    """The three-view estimate from all rows, in three more passes."""
    source, options = survey.source, survey.options
    if survey.has_gaps:
        raise ValueError("The data has missing cells, which only EM can handle. Use refine=True.")
    kind = options.covariance_type or "diag"
    covariance = survey.covariance
    matrix = covariance_matrix(source)
    least = least_variances(np.sqrt(covariance.variances), covariance.mean)
    variances = np.maximum(covariance.variances, least)

    views = Views(matrix) if covariance.n_varying >= 3 else None
    shown = views.size_shown(covariance.n_effective) if views else 1
    size = options.n_components or min(shown, options.max_components)
    most = views.most_components if views else 1
    if size > most:
        raise NotIdentifiedError(
            f"Three views of {covariance.n_varying} varying features identify at most {most} components, "
            f"but {option('n_components')} is {size}. Use refine=True."
        )
    single = shapes.with_variances(kind, np.ones(1), covariance.mean[None], variances)
    answer = Candidate(single, "fallback")
    found = []
    if views and size > 1:
        estimate = views.solve(source, size, polish_steps=0, seed=options.seed)
        answer = Candidate(mixture_from_views(kind, estimate, covariance.mean, variances), "jennrich")
        found.append(doubts.contradicted_views(size, shown, estimate.report.relative_error))
    if options.n_components is None and size == min(most, options.max_components):
        found.append(doubts.size_at_the_views(size))

    regularisation = _core.Regularisation(
        variances, least, least, least, covariance.weight / source.n_rows, options.ridge
    )
    model = shapes.model_of(kind, regularisation)
    answer = em.measure(model, source, answer)
    solution = Solution(answer, model, kind, tolerance(survey, model, size, covariance.n_effective))
    report = report_on_rows(
        survey, solution, correlation_spectrum(matrix, size, options.seed, options.n_threads)
    )
    return Outcome(answer, kind, survey.total_weight, report, found)
