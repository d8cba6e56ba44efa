"""The route from a source to a mixture: moments over all rows, a search only if they fail, then EM."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._checks import Array
from ..data import ArraySource, Source
from ..data.sample import Sample
from ..moments import Moments
from ..reports import MixtureReport, SizeTrial
from . import algebraic
from .algebraic import Mixture, NotIdentifiedError
from .em import EM, Fit
from .search import Search
from .survey import Spectrum, Survey, find_spectrum, search_sample, take_survey

# EM from a sound moment estimate has shown its worth after this many passes.
_TRIAL_PASSES = 8
# Polishing the decomposition costs k^4 a step. Past this, EM does the same for less.
_MOST_POLISHED = 100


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


def _whole(survey: Survey, em: EM) -> Mixture:
    return Mixture(np.ones(1), survey.mean[None], np.full(1, max(survey.variances.mean(), em.least_variance)))


def _em_for(survey: Survey, settings: Settings) -> EM:
    scale = float(np.sqrt(survey.variances.mean()) or abs(survey.mean).max() or 1)
    if not 1e-130 < scale < 1e130:
        raise ValueError(
            f"The data's scale is {scale:.0e}, so its variances would not fit a float64; rescale it"
        )
    return EM(settings.shared, 1e-24 * scale**2)


def _anisotropy(mixture: Mixture, survey: Survey, spectrum: Spectrum) -> float | None:
    """What the means leave of the covariance is the covariance within clusters."""
    offsets = (mixture.means - survey.mean) * np.sqrt(mixture.weights)[:, None]
    trace = spectrum.trace - np.square(offsets).sum()
    if not trace > 1e-12 * spectrum.trace:
        return None
    along = np.einsum("kd,dr->kr", offsets, spectrum.vectors)
    within = np.diag(spectrum.values) - np.einsum("kr,ks->rs", along, along)
    return max(1.0, float(np.linalg.eigvalsh(within)[-1] / trace * spectrum.n_varying))


def _report(
    fit: Fit,
    survey: Survey,
    spectrum: Spectrum,
    n_rows: int,
    n_passes: int,
    converged: bool,
    trials: tuple[SizeTrial, ...] | None,
) -> MixtureReport:
    return MixtureReport(
        converged=converged,
        start=fit.start,
        n_iter=fit.n_iter,
        n_rows=n_rows,
        n_passes=n_passes,
        eigengap=spectrum.gap(len(fit.mixture.weights)),
        anisotropy=_anisotropy(fit.mixture, survey, spectrum),
        searched=trials is not None,
        spectrum=tuple(spectrum.values.tolist()),
        size_trials=trials or (),
    )


def fit_moments(moments: Moments, settings: Settings) -> tuple[Fit, MixtureReport]:
    if settings.means_init is not None:
        raise ValueError("means_init is a start for EM, which needs the rows and not only their Moments")
    covariance = moments.central(2)
    n_rows = float(moments.n_samples)
    survey = Survey(
        n_rows, n_rows, moments.mean(), np.maximum(np.diag(covariance), 0) * n_rows, covariance * n_rows
    )
    spectrum = find_spectrum(None, survey, settings.most + 2, settings.seed, settings.n_threads, rough=False)
    size = settings.n_components or spectrum.suggested_size(settings.most)
    mixture = _whole(survey, _em_for(survey, settings))
    if size > 1:
        reduced = algebraic.reduce_moments(moments, spectrum, size, settings.n_threads or None)
        mixture = _solve(survey, spectrum, reduced, settings)
    fit = Fit(mixture, "jennrich")
    return fit, _report(fit, survey, spectrum, moments.n_samples, 0, True, None)


def _solve(
    survey: Survey,
    spectrum: Spectrum,
    reduced: algebraic.Reduced,
    settings: Settings,
    *,
    em_follows: bool = False,
) -> Mixture:
    return algebraic.solve(
        survey.mean,
        spectrum,
        reduced,
        shared=settings.shared,
        refine=settings.refine and not (em_follows and len(reduced.skew) > _MOST_POLISHED),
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
                f"n_components is {settings.n_components}, but the data has n_samples={source.n_rows}"
            )
        self.spectrum = find_spectrum(
            source, self.survey, settings.most + 2, settings.seed, settings.n_threads, rough=settings.refine
        )
        self.em = _em_for(self.survey, settings)
        self.whole = Fit(_whole(self.survey, self.em), "fallback")
        self.trials: tuple[SizeTrial, ...] | None = None

    def run(self) -> Fit:
        settings, spectrum = self.settings, self.spectrum
        if settings.means_init is not None:
            return self.polish(self.given(settings.means_init))
        size = settings.n_components or spectrum.suggested_size(settings.most)
        try:
            start = self.from_moments(size)
        except NotIdentifiedError:
            if not settings.refine:
                raise
            return self.polish(self.search(size, None, trusted=False))
        if not settings.refine:
            return start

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

    def from_moments(self, size: int) -> Fit:
        if size == 1:
            return self.whole._replace(start="jennrich")
        reduced = algebraic.reduce_rows(self.source, self.survey, self.spectrum, size)
        return Fit(_solve(self.survey, self.spectrum, reduced, self.settings, em_follows=True), "jennrich")

    def search(self, size: int, start: Fit | None, *, trusted: bool) -> Fit:
        settings = self.settings
        draw = partial(search_sample, n_components=settings.most, seed=settings.seed)
        sample = self.survey.sample or self.source.reduce(draw, Sample.merge)
        search = Search(sample.chunk(settings.n_threads), self.em, settings.seed)
        best = start if start and trusted else search.best_of(size, start, self.whole)
        self.trials = ()
        if settings.n_components is None:
            most = min(settings.most, max(1, int(search.n_rows) // 3))
            best, self.trials = search.choose_size(best, most, may_shrink=not trusted)
            if start and trusted and len(best.mixture.weights) == size:
                return start
        best = self.em.on_chunk(search.sample, best, settings.max_iter, settings.tol)
        return best._replace(n_iter=1) if sample.is_everything else Fit(best.mixture, best.start)

    def polish(self, fit: Fit, most_passes: int | None = None) -> Fit:
        max_iter = min(self.settings.max_iter, most_passes or self.settings.max_iter)
        return self.em.on_source(self.source, fit, max_iter, self.settings.tol)


def fit_rows(source: Source, settings: Settings) -> tuple[Fit, MixtureReport]:
    fitting = _Fitting(source, settings)
    fit = fitting.run()
    converged = abs(fit.gain) < settings.tol or not settings.refine
    return fit, _report(
        fit, fitting.survey, fitting.spectrum, source.n_rows, source.n_passes, converged, fitting.trials
    )
