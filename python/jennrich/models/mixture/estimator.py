"""The mixture as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ... import _checks, _core
from ..._checks import Array, RandomState
from ..._core import Mixture, MixtureModel, Spherical
from ..._doubts import warn_of
from ...data import DENSE, Chunk
from ...moments import Moments
from ..estimator import MomentModel
from ..size import bic
from . import spheres
from .fitting import fit_moments, fit_with_em, fit_without_em
from .options import MixtureOptions

_Prediction = Literal["labels", "probabilities", "log_densities"]


@cache
def _fitted_model(*, shared: bool) -> MixtureModel:
    """No variance is estimated again, so it needs no floor."""
    return MixtureModel(Spherical(shared, least_variance=0.0))


def _predicted(model: MixtureModel, mixture: Mixture, wanted: _Prediction, chunk: Chunk) -> Array:
    return getattr(model, wanted)(mixture, chunk)


def _log_likelihood(model: MixtureModel, mixture: Mixture, chunk: Chunk) -> tuple[float, float]:
    """The total, and the rows' weight."""
    densities = model.log_densities(mixture, chunk)
    if chunk.weights is None:
        return float(densities.sum()), len(densities)
    return float((densities * chunk.weights).sum()), float(chunk.weights.sum())


class SphericalGaussianMixture(DensityMixin, MomentModel):
    """A mixture of spherical Gaussians, solved from the first three moments and polished by EM.

    Every method that takes `X` takes an array, a frame, a function that returns an iterator of chunks, paths,
    `read(...)` or a Dask collection. `fit` also takes a `Moments`.

    Args:
        n_components: "auto" chooses up to `max_components`, from the spectrum and the BIC.
        variance: "per_component", or "shared" for one variance.
        refine: False gives the moment estimate alone, which needs no more components than features.
        means_init: Start EM from these means instead.
        max_iter: The most EM passes over all rows, or the most steps on a `Moments`.
        tol: EM stops when a step adds less than this to the mean log-likelihood.
        verbose: Shows each pass.

    Attributes:
        weights_, means_, covariances_, precisions_: One for each component, in descending weight.
        lower_bound_: On the mean log-likelihood of the rows. NaN for a mixture solved from a `Moments`.
        report_: A `MixtureReport`.

    Warns:
        FitWarning: With each reason not to trust the fit.
    """

    _format = DENSE

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        variance: Literal["per_component", "shared"] = "per_component",
        refine: bool = True,
        means_init: ArrayLike | None = None,
        max_components: int = 64,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: RandomState = 0,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.variance = variance
        self.refine = refine
        self.means_init = means_init
        self.max_components = max_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> SphericalGaussianMixture:
        """`sample_weight` counts as a frequency."""
        options = self._options()
        if isinstance(X, Moments):
            if sample_weight is not None:
                raise ValueError("sample_weight goes with rows; give it to Moments.update instead")
            answer, report, doubts = fit_moments(X, options)
            columns = X.feature_names if X.projection is None else None
        else:
            source = self._source_to_fit(X, sample_weight)
            fit_rows = fit_with_em if options.refine else fit_without_em
            answer, report, doubts = fit_rows(source, options)
            columns = source.columns

        mixture = answer.parameters
        order = np.argsort(-mixture.weights, kind="stable")
        self.weights_ = mixture.weights[order]
        self.means_ = mixture.means[order]
        self.covariances_ = spheres.variances_of(mixture)[order]
        self.precisions_ = 1 / self.covariances_
        self.n_components_ = len(order)
        self.lower_bound_ = answer.lower_bound
        self.report_ = report
        self.converged_ = report.converged
        self.n_iter_ = report.n_iter
        self._remember_features(self.means_.shape[1], columns)
        warn_of(doubts)
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Any:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Any:
        """Each row's likeliest component. Lazy for a Dask collection, as are the two below."""
        return self._source_to_apply(X).map_rows(self._predictor("labels"), np.int64)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each component."""
        source = self._source_to_apply(X)
        return source.map_rows(self._predictor("probabilities"), np.float64, len(self.weights_))

    def score_samples(self, X: Any) -> Any:
        """Each row's log density."""
        return self._source_to_apply(X).map_rows(self._predictor("log_densities"), np.float64)

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density."""
        total, weight = self._total(X, sample_weight)
        return total / weight

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        total, n_rows = self._total(X)
        return bic(total, self._n_parameters(), n_rows)

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self._total(X)[0] + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Rows drawn with `random_state`, and the component of each."""
        check_is_fitted(self)
        n_samples = _checks.integer(n_samples, "n_samples")
        _core.require_memory(16.0 * n_samples * self.n_features_in_, "the sample")
        random = np.random.default_rng(_checks.seed(self.random_state))
        counts = random.multinomial(n_samples, self.weights_)
        rows = random.standard_normal((n_samples, self.n_features_in_))
        parts = np.split(rows, counts.cumsum()[:-1])
        for part, mean, variance in zip(parts, self.means_, self.covariances_, strict=True):
            part *= np.sqrt(variance)
            part += mean
        return rows, np.repeat(np.arange(len(counts)), counts)

    def _model(self) -> MixtureModel:
        return _fitted_model(shared=self.variance == "shared")

    def _mixture(self) -> Mixture:
        weights = np.asarray(self.weights_, np.float64)
        means = np.asarray(self.means_, np.float64)
        return spheres.mixture_of(weights, means, np.asarray(self.covariances_, np.float64))

    def _predictor(self, wanted: _Prediction) -> Callable[[Chunk], Array]:
        return partial(_predicted, self._model(), self._mixture(), wanted)

    def _total(self, X: Any, sample_weight: ArrayLike | None = None) -> tuple[float, float]:
        source = self._source_to_apply(X, sample_weight)
        total, weight = source.reduce(partial(_log_likelihood, self._model(), self._mixture()))
        if not weight > 0:
            raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
        return total, weight

    def _n_parameters(self) -> int:
        return self._model().n_parameters(self.n_components_, self.n_features_in_)

    def _options(self) -> MixtureOptions:
        if self.variance not in ("per_component", "shared"):
            raise ValueError(f'variance must be "per_component" or "shared", but is {self.variance!r}')
        size = _checks.integer_or_auto(self.n_components, "n_components")
        refine = _checks.flag(self.refine, "refine")
        means = None if self.means_init is None else _checks.real(self.means_init, "means_init", 2)
        if means is not None:
            if not refine:
                raise ValueError("means_init is a start for EM, so it cannot go with refine=False")
            if size not in (None, len(means)) or not len(means) or not np.isfinite(means).all():
                raise ValueError(f"means_init must be finite, with a row for each of the n_components={size}")
            size = len(means)
        return MixtureOptions(
            n_components=size,
            max_components=_checks.integer(self.max_components, "max_components"),
            shared=self.variance == "shared",
            refine=refine,
            means_init=means,
            max_iter=_checks.integer(self.max_iter, "max_iter"),
            tol=_checks.nonnegative(self.tol, "tol"),
            seed=_checks.seed(self.random_state),
            n_threads=_checks.threads(self.n_threads),
        )
