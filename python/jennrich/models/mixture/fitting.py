"""From a source to a mixture, its report and its doubts: set gross values aside, take a route, and look again
at the rows that were left unexplained."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...data import Source, add
from . import doubts
from .loners import find_loners
from .many import ManyRoute
from .options import MixtureOptions
from .outcome import Outcome, report_on_rows
from .points import find_points, with_points
from .rescue import rescue
from .route import Route
from .screened import ScreenedSource, in_slabs
from .shaped_route import ShapedRoute
from .solution import Solution
from .strays import MOST_FAR, Screen, far_rows, find_screen, with_clusters
from .survey import Survey
from .unrefined import fit_spheres_without_em, fit_views_without_em

# Setting a far cluster aside costs each of its rows this log density, as if it lay ten deviations out.
COST_OF_SETTING_ASIDE = 50
# One gross row can hide another. After this many rounds, they are the data's tail.
_MOST_REFITS = 3


def fit_rows(source: Source, options: MixtureOptions) -> Outcome:
    survey = Survey(source, options)
    if (points := find_points(survey)) is None:
        outcome = _fit_screened(survey)
    else:
        of_others = replace(options, max_components=options.max_components - len(points.rows))
        outcome = _fit_screened(Survey(ScreenedSource(source, points.apply), of_others))
        outcome = with_points(outcome, points, source.reduce(partial(in_slabs, points.weights_in, add)))
    return outcome._replace(report=replace(outcome.report, n_passes=source.n_passes))


def _fit_screened(survey: Survey) -> Outcome:
    screen = find_screen(survey)
    outcome = _fit_without_loners(survey) if screen is None else _fit_without_strays(survey, screen)
    columns = () if screen is None else screen.columns.tolist()
    names = [survey.source.columns[column] if survey.source.columns else column for column in columns]
    return outcome._replace(
        doubts=[doubts.rows_set_aside(outcome.report.n_set_aside, names), *outcome.doubts]
    )


def _fit_without_strays(survey: Survey, screen: Screen) -> Outcome:
    source, options = survey.source, survey.options
    far = far_rows(source, screen)
    wider, n_strays = with_clusters(screen, far)
    if n_strays or not wider.clusters:
        survey = Survey(ScreenedSource(source, wider.apply), options)
    outcome = _fit_without_loners(survey).having_set_aside(n_strays)
    if not wider.clusters or options.n_components is None or options.means_init is not None:
        return outcome

    # At a given size, a far cluster's component is one that the other rows must do without.
    without = _fit_without_loners(Survey(ScreenedSource(source, screen.apply), options))
    cost = COST_OF_SETTING_ASIDE * (1 - without.total_weight / outcome.total_weight)
    if without.answer.lower_bound - cost > outcome.answer.lower_bound:
        return without.having_set_aside(far.n_rows)
    return outcome


def _fit_without_loners(survey: Survey) -> Outcome:
    outcome = _fit(survey)
    n_loners = 0
    for _ in range(_MOST_REFITS if survey.options.refine and survey.options.means_init is None else 0):
        loners = find_loners(outcome)
        count = 0 if loners is None else survey.source.reduce(loners.count)
        if loners is None or not 0 < count <= MOST_FAR * survey.source.n_rows - n_loners:
            break
        n_loners += count
        survey = Survey(ScreenedSource(survey.source, loners.apply), survey.options)
        outcome = _fit(survey)
    return outcome.having_set_aside(n_loners)


def _fit(survey: Survey) -> Outcome:
    options = survey.options
    has_plain_spheres = (
        options.covariance_type == "spherical" and not survey.has_gaps and not options.is_tuned
    )
    if not options.refine:
        return fit_spheres_without_em(survey) if has_plain_spheres else fit_views_without_em(survey)
    return _fit_spheres(survey) if has_plain_spheres else _fit_any_shape(survey)


def _fit_spheres(survey: Survey) -> Outcome:
    route = ManyRoute(survey) if survey.options.has_many(survey.source.n_features) else Route(survey)
    solution = rescue(survey, route.solve())
    mixture = solution.answer.parameters
    within = route.spectrum.within_clusters(mixture)
    report = report_on_rows(survey, solution, route.spectrum.evidence(mixture, within))
    found = [
        *_doubts_of_em(survey, solution, is_confirmed=route.spectrum.shows(len(mixture.weights))),
        doubts.twin_components(mixture),
        doubts.unsuitable_spheres(mixture, within, route.spectrum),
        doubts.unconverged_em(report),
    ]
    return Outcome(solution.answer, "spherical", survey.total_weight, report, found)


def _fit_any_shape(survey: Survey) -> Outcome:
    route = ShapedRoute(survey)
    solution = rescue(survey, route.solve())
    report = report_on_rows(survey, solution, route.starts.spectrum(len(solution.answer.parameters.weights)))
    found = [*_doubts_of_em(survey, solution, is_confirmed=False), doubts.unconverged_em(report)]
    return Outcome(solution.answer, solution.kind, survey.total_weight, report, found)


def _doubts_of_em(survey: Survey, solution: Solution, *, is_confirmed: bool) -> list[str | None]:
    """`is_confirmed` says whether the spectrum shows the answer's size."""
    mixture = solution.answer.parameters
    size, cap = len(mixture.weights), survey.options.max_components
    found = [
        doubts.empty_components(mixture, survey.source.n_rows)
        if solution.sample is None
        else doubts.unchosen_components(solution.model, mixture, solution.sample)
    ]
    if solution.most_tried is not None:
        found.append(doubts.size_at_the_cap(size, cap, is_confirmed=is_confirmed))
        found.append(doubts.size_at_the_rows(size, solution.most_tried, cap))
    return found
