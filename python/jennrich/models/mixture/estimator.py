"""The mixture as a scikit-learn estimator."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ... import _checks, _core
from ..._checks import Array, RandomState
from ..._doubts import warn_of
from ...data import DENSE, Chunk
from ...moments import Moments
from ..estimator import MomentModel
from .algebraic import Mixture
from .fitting import Settings, fit_moments, fit_rows
from .search import n_parameters


def _predicted(mixture: Mixture, wanted: str, chunk: Chunk) -> Array:
    shape = (len(chunk.rows), len(mixture.weights)) if wanted == "probabilities" else (len(chunk.rows),)
    _core.require_memory(8.0 * math.prod(shape), "the predictions")
    result = np.empty(shape, np.int64 if wanted == "labels" else np.float64)
    _core.predict(chunk.block, mixture, chunk.n_threads, **{wanted: result})
    return result


def _log_likelihood(mixture: Mixture, chunk: Chunk) -> tuple[float, float]:
    densities = _predicted(mixture, "log_densities", chunk)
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
        settings = self._settings()
        if isinstance(X, Moments):
            if sample_weight is not None:
                raise ValueError("sample_weight goes with rows; give it to Moments.update instead")
            fit, report, doubts = fit_moments(X, settings)
            columns = X.feature_names if X.projection is None else None
        else:
            source = self._source_to_fit(X, sample_weight)
            fit, report, doubts = fit_rows(source, settings)
            columns = source.columns

        order = np.argsort(-fit.mixture.weights, kind="stable")
        self.weights_, self.means_, self.covariances_ = fit.mixture.pick(order)
        self.precisions_ = 1 / self.covariances_
        self.n_components_, self.lower_bound_, self.report_ = len(order), fit.lower_bound, report
        self.converged_, self.n_iter_ = report.converged, report.n_iter
        self._remember_features(self.means_.shape[1], columns)
        warn_of(doubts)
        return self

    def fit_predict(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Any:
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Any:
        """Each row's likeliest component. Lazy for a Dask collection, as are the two below."""
        return self._source_to_apply(X).map_rows(partial(_predicted, self._mixture(), "labels"), np.int64)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each component."""
        source = self._source_to_apply(X)
        return source.map_rows(
            partial(_predicted, self._mixture(), "probabilities"), np.float64, len(self.weights_)
        )

    def score_samples(self, X: Any) -> Any:
        """Each row's log density."""
        return self._source_to_apply(X).map_rows(
            partial(_predicted, self._mixture(), "log_densities"), np.float64
        )

    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density."""
        total, weight = self._total(X, sample_weight)
        return total / weight

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        total, n_rows = self._total(X)
        return float(self._n_parameters() * np.log(n_rows) - 2 * total)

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
        for part, mean, variance in zip(
            np.split(rows, counts.cumsum()), self.means_, self.covariances_, strict=False
        ):
            part *= np.sqrt(variance)
            part += mean
        return rows, np.repeat(np.arange(len(counts)), counts)

    def _mixture(self) -> Mixture:
        return Mixture(
            *(np.asarray(part, np.float64) for part in (self.weights_, self.means_, self.covariances_))
        )

    def _total(self, X: Any, sample_weight: ArrayLike | None = None) -> tuple[float, float]:
        total, weight = self._source_to_apply(X, sample_weight).reduce(
            partial(_log_likelihood, self._mixture())
        )
        if not weight > 0:
            raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
        return total, weight

    def _n_parameters(self) -> int:
        return n_parameters(self.n_components_, self.n_features_in_, self.variance == "shared")

    def _settings(self) -> Settings:
        if self.variance not in ("per_component", "shared"):
            raise ValueError(f'variance must be "per_component" or "shared", but is {self.variance!r}')
        size, refine = (
            _checks.integer_or_auto(self.n_components, "n_components"),
            _checks.flag(self.refine, "refine"),
        )
        means = None if self.means_init is None else _checks.real(self.means_init, "means_init", 2)
        if means is not None:
            if not refine:
                raise ValueError("means_init is a start for EM, so it cannot go with refine=False")
            if size not in (None, len(means)) or not len(means) or not np.isfinite(means).all():
                raise ValueError(f"means_init must be finite, with a row for each of the n_components={size}")
            size = len(means)
        return Settings(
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
