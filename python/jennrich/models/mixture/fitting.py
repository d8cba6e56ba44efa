"""The route from a source to a mixture: moments over all rows, a search only if they fail, then EM."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._checks import Array
from ..._messages import option
from ...data import ArraySource, Chunk, Source
from ...data.sample import Sample
from ...moments import Moments
from ...reports import MixtureReport, SizeTrial, StartTrial
from . import algebraic, doubts
from .algebraic import Estimate, Mixture, NotIdentifiedError
from .em import EM, Fit
from .search import Search
from .survey import Spectrum, Survey, find_spectrum, has_converged, search_sample, take_survey

# EM from a sound moment estimate has shown its worth after this many passes.
_TRIAL_PASSES = 8
# Polishing the decomposition costs k^4 a step. Past this, EM does the same for less.
_MOST_POLISHED = 100
# A start for EM is not worth more polishing steps than this.
_POLISH_STEPS = 20
# The search tries no size that would leave a component fewer rows than this.
_LEAST_ROWS = 3


@dataclass(frozen=True)
class Settings:
    n_components: int | None
    max_components: int
    shared: bool
    refine: bool
    means_init: Array | None
    max_iter: int
    tol: float
    seed: int
    n_threads: int

    @property
    def most(self) -> int:
        return self.n_components or self.max_components


class Outcome(NamedTuple):
    """
    Attributes:
        doubts: The result of each check that applies.
    """

    fit: Fit
    report: MixtureReport
    doubts: list[str | None]


def _whole(survey: Survey, em: EM) -> Fit:
    """The best single Gaussian, which needs neither algebra nor EM."""
    spread = float(survey.variances.mean())
    variance = max(spread, em.least_variance)
    log_likelihood = -len(survey.mean) / 2 * (np.log(2 * np.pi * variance) + spread / variance)
    mixture = Mixture(np.ones(1), survey.mean[None], np.full(1, variance))
    return Fit(mixture, "fallback", float(log_likelihood))


def _closed_form(whole: Fit) -> Estimate:
    return Estimate(whole.mixture, converged=True, n_iter=0, residual=0.0, is_clipped=False)


def _em_for(survey: Survey, settings: Settings) -> EM:
    scale = float(np.sqrt(survey.variances.mean()) or abs(survey.mean).max() or 1)
    if not 1e-130 < scale < 1e130:
        raise ValueError(
            f"The data's scale is {scale:.0e}, so its variances would not fit a float64; rescale it"
        )
    return EM(settings.shared, 1e-24 * scale**2)


def _within_clusters(mixture: Mixture, survey: Survey, spectrum: Spectrum) -> tuple[Array, float]:
    """What the means leave of the covariance: its leading eigenvalues, descending, and its trace."""
    offsets = (mixture.means - survey.mean) * np.sqrt(mixture.weights)[:, None]
    along = np.einsum("kd,dr->kr", offsets, spectrum.vectors)
    within = np.diag(spectrum.values) - np.einsum("kr,ks->rs", along, along)
    return np.linalg.eigvalsh(within)[::-1], float(spectrum.trace - np.square(offsets).sum())


def _anisotropy(mixture: Mixture, survey: Survey, spectrum: Spectrum) -> float | None:
    within, trace = _within_clusters(mixture, survey, spectrum)
    if not trace > 1e-12 * spectrum.trace:
        return None
    return max(1.0, float(within[0] / trace * spectrum.n_varying))


def _report(
    fit: Fit,
    survey: Survey,
    spectrum: Spectrum,
    *,
    converged: bool,
    n_rows: int,
    n_passes: int,
    dropped: tuple[StartTrial, ...] = (),
    size_trials: tuple[SizeTrial, ...] | None = None,
) -> MixtureReport:
    return MixtureReport(
        converged=converged,
        start=fit.start,
        n_iter=fit.n_iter,
        starts=(*dropped, fit.trial),
        n_moves=fit.n_moves,
        n_rows=n_rows,
        n_passes=n_passes,
        eigengap=spectrum.gap(len(fit.mixture.weights)),
        anisotropy=_anisotropy(fit.mixture, survey, spectrum),
        searched=size_trials is not None,
        spectrum=tuple(spectrum.values.tolist()),
        size_trials=size_trials or (),
    )


def _doubts_without_em(
    estimate: Estimate, source: Source | None, survey: Survey, spectrum: Spectrum, settings: Settings
) -> list[str | None]:
    size = len(estimate.mixture.weights)
    found = [
        doubts.contradicted_moments(estimate, spectrum),
        doubts.unconverged_subspace(has_converged(source, survey, spectrum, size - 1)),
        doubts.twin_components(estimate.mixture),
    ]
    if settings.n_components is None:
        found.append(doubts.size_at_the_features(size, spectrum))
        found.append(doubts.size_at_the_cap(size, settings.max_components, spectrum))
    return found


def fit_moments(moments: Moments, settings: Settings) -> Outcome:
    if settings.means_init is not None:
        raise ValueError("means_init is a start for EM, which needs the rows and not only their Moments")
    covariance = moments.central(2)
    n_rows = float(moments.n_samples)
    survey = Survey(
        n_rows, n_rows, moments.mean(), np.maximum(np.diag(covariance), 0) * n_rows, covariance * n_rows
    )
    spectrum = find_spectrum(None, survey, settings.most + 2, settings.seed, settings.n_threads, rough=False)
    size = settings.n_components or spectrum.suggested_size(settings.most)
    fit = _whole(survey, _em_for(survey, settings))
    estimate = _closed_form(fit)
    if size > 1:
        reduced = algebraic.reduce_moments(moments, spectrum, size, settings.n_threads or None)
        estimate = _solve(survey, spectrum, reduced, settings, settings.max_iter)
        fit = Fit(estimate.mixture, "jennrich", n_iter=estimate.n_iter)
    report = _report(
        fit, survey, spectrum, converged=estimate.converged, n_rows=moments.n_samples, n_passes=0
    )
    found = _doubts_without_em(estimate, None, survey, spectrum, settings)
    found.append(doubts.empty_components(fit.mixture, moments.n_samples, None))
    if settings.refine and not report.converged:
        found.append(
            f"The fit to the moments did not converge in {report.n_iter} steps. Raise {option('max_iter')}."
        )
    return Outcome(fit, report, found)


def _solve(
    survey: Survey, spectrum: Spectrum, reduced: algebraic.Reduced, settings: Settings, most_steps: int
) -> Estimate:
    return algebraic.solve(
        survey.mean,
        spectrum,
        reduced,
        shared=settings.shared,
        max_iter=most_steps if settings.refine else 0,
        seed=settings.seed,
        n_threads=settings.n_threads,
    )


class _Fitting:
    def __init__(self, source: Source, settings: Settings) -> None:
        self.source, self.settings = source, settings
        in_memory = isinstance(source, ArraySource)
        self.survey = take_survey(source, settings.most, settings.seed, rereading_is_cheap=in_memory)
        if source.n_rows < (settings.n_components or 1):
            raise ValueError(
                f"{option('n_components')} is {settings.n_components}, "
                f"but the data has n_samples={source.n_rows}"
            )
        self.spectrum = find_spectrum(
            source, self.survey, settings.most + 2, settings.seed, settings.n_threads, rough=settings.refine
        )
        self.em = _em_for(self.survey, settings)
        self.whole = _whole(self.survey, self.em)
        # What a search leaves, if one runs.
        self.searched_rows: Chunk | None = None
        self.dropped: tuple[StartTrial, ...] = ()
        self.trials: tuple[SizeTrial, ...] | None = None
        self.most_for_rows = settings.most

    def without_em(self) -> Outcome:
        settings = self.settings
        estimate = self.from_moments(settings.n_components or self.spectrum.suggested_size(settings.most))
        fit = self.em.measure(self.source, self.as_start(estimate))
        found = _doubts_without_em(estimate, self.source, self.survey, self.spectrum, settings)
        found.append(doubts.empty_components(fit.mixture, self.source.n_rows, None))
        if fit.start == "jennrich":
            found.append(doubts.worse_than_one_gaussian(fit.lower_bound, self.whole.lower_bound))
        return Outcome(fit, self.report(fit), found)

    def with_em(self) -> Outcome:
        settings, spectrum = self.settings, self.spectrum
        fit = self.run()
        report, mixture, size = self.report(fit), fit.mixture, len(fit.mixture.weights)
        found = [
            doubts.empty_components(mixture, self.source.n_rows, self.searched_rows),
            doubts.twin_components(mixture),
            doubts.unsuitable_spheres(mixture, *_within_clusters(mixture, self.survey, spectrum), spectrum),
        ]
        if settings.n_components is None:
            found.append(doubts.size_at_the_cap(size, settings.max_components, spectrum))
        if self.most_for_rows < settings.most:
            found.append(doubts.size_at_the_rows(size, self.most_for_rows))
        if not report.converged:
            found.append(f"EM did not converge in {report.n_iter} passes. Raise {option('max_iter')}.")
        return Outcome(fit, report, found)

    def report(self, fit: Fit) -> MixtureReport:
        return _report(
            fit,
            self.survey,
            self.spectrum,
            converged=abs(fit.gain) < self.settings.tol,
            n_rows=self.source.n_rows,
            n_passes=self.source.n_passes,
            dropped=self.dropped,
            size_trials=self.trials,
        )

    def run(self) -> Fit:
        settings, spectrum = self.settings, self.spectrum
        if settings.means_init is not None:
            return self.polish(self.given(settings.means_init))
        size = settings.n_components or spectrum.suggested_size(settings.most)
        try:
            start = self.as_start(self.from_moments(size))
        except NotIdentifiedError:
            return self.polish(self.search(size, None, trusted=False))

        # The variances are the least certain part of the estimate, and EM finds them in one step.
        start = start._replace(mixture=start.mixture._replace(variances=self.even_variances(size)))
        trusted = spectrum.shows(size) or size == settings.n_components == 1
        if trusted:
            start = self.polish(start, _TRIAL_PASSES)
            trusted = size == 1 or (_anisotropy(start.mixture, self.survey, spectrum) or 1) <= spectrum.edge(
                3
            )
        if not (trusted and settings.n_components):
            start = self.search(size, start, trusted=trusted)
        return self.polish(start)

    def even_variances(self, size: int) -> Array:
        return self.whole.mixture.variances if size == 1 else np.full(size, self.spectrum.noise(size))

    def given(self, means: Array) -> Fit:
        if means.shape[1] != self.source.n_features:
            raise ValueError(
                f"means_init has {means.shape[1]} columns, but the data has {self.source.n_features}"
            )
        # Narrow components make the first step give each row to its nearest mean.
        variances = np.full(len(means), 1e-8 * self.whole.mixture.variances[0])
        return Fit(Mixture(np.full(len(means), 1 / len(means)), means, variances), "given")

    def from_moments(self, size: int) -> Estimate:
        if size == 1:
            return _closed_form(self.whole)
        reduced = algebraic.reduce_rows(self.source, self.survey, self.spectrum, size)
        most_steps = _POLISH_STEPS if size - 1 <= _MOST_POLISHED else 0
        return _solve(self.survey, self.spectrum, reduced, self.settings, most_steps)

    def as_start(self, estimate: Estimate) -> Fit:
        return Fit(estimate.mixture, "jennrich") if len(estimate.mixture.weights) > 1 else self.whole

    def search(self, size: int, start: Fit | None, *, trusted: bool) -> Fit:
        settings = self.settings
        draw = partial(search_sample, n_components=settings.most, seed=settings.seed)
        sample = self.survey.sample or self.source.reduce(draw, Sample.merge)
        search = Search(sample.chunk(settings.n_threads), self.em, settings.seed)
        # One Gaussian is where the competing start begins too, so it is no rival.
        rival = start if size > 1 else None
        best = start if start and trusted else search.best_of(size, rival, self.whole)
        self.trials = ()
        if settings.n_components is None:
            self.most_for_rows = min(settings.most, max(1, int(search.n_rows) // _LEAST_ROWS))
            best, self.trials = search.choose_size(best, self.most_for_rows, may_shrink=not trusted)
            if start and trusted and len(best.mixture.weights) == size:
                return start
        self.searched_rows, self.dropped = search.sample, tuple(search.dropped)
        if sample.is_everything:
            return self.em.on_chunk(
                search.sample, best, max(1, settings.max_iter - best.n_iter), settings.tol
            )
        best = self.em.on_chunk(search.sample, best, settings.max_iter, settings.tol)
        # Steps and likelihoods on a sample say nothing of all the rows.
        return Fit(best.mixture, best.start, n_moves=best.n_moves)

    def polish(self, fit: Fit, most_passes: int | None = None) -> Fit:
        max_iter = min(self.settings.max_iter, most_passes or self.settings.max_iter)
        return self.em.on_source(self.source, fit, max_iter, self.settings.tol)


def fit_rows(source: Source, settings: Settings) -> Outcome:
    fitting = _Fitting(source, settings)
    return fitting.with_em() if settings.refine else fitting.without_em()
