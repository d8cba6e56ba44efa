"""What the mixture estimators share: everything but their parameters."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ... import _checks, _core
from ..._checks import Array, RandomState
from ..._core import Mixture, MixtureModel
from ..._doubts import warn_of
from ...cross_moments import CrossMoments
from ...data import Chunk
from ...moments import Moments
from ...reports import CovarianceType
from ..estimator import MomentModel
from ..size import bic
from . import shapes
from .fitting import fit_rows
from .options import MixtureOptions
from .outcome import Outcome
from .unrefined import fit_moments

if TYPE_CHECKING:
    from typing_extensions import Self

_Prediction = Literal["labels", "probabilities", "log_densities"]


def _predicted(model: MixtureModel, mixture: Mixture, wanted: _Prediction, chunk: Chunk) -> Array:
    return getattr(model, wanted)(mixture, chunk)


def _log_likelihood(model: MixtureModel, mixture: Mixture, chunk: Chunk) -> tuple[float, float]:
    """The total, and the rows' weight."""
    densities = model.log_densities(mixture, chunk)
    if chunk.weights is None:
        return float(densities.sum()), len(densities)
    return float((densities * chunk.weights).sum()), float(chunk.weights.sum())


class BaseMixture(DensityMixin, MomentModel):
    n_components: int | Literal["auto"]
    refine: bool
    means_init: ArrayLike | None
    max_components: int
    max_iter: int
    tol: float | Literal["auto"]
    random_state: RandomState

    # What each estimator supplies

    @property
    def _kind(self) -> CovarianceType:
        """Of the fitted model."""
        raise NotImplementedError

    def _options(self) -> MixtureOptions:
        raise NotImplementedError

    def _model(self) -> MixtureModel:
        """For scoring."""
        raise NotImplementedError

    def _mixture(self) -> Mixture:
        """The fitted attributes, for `_model`."""
        raise NotImplementedError

    def _keep_covariances(self, outcome: Outcome, mixture: Mixture) -> None:
        raise NotImplementedError

    # Fitting

    def fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """`sample_weight` counts as a frequency."""
        options = self._options()
        if isinstance(X, CrossMoments):
            raise TypeError("A mixture is fitted to rows or to a Moments, and not to a CrossMoments")
        if isinstance(X, Moments):
            if sample_weight is not None:
                raise ValueError("sample_weight goes with rows; give it to Moments.update instead")
            outcome = fit_moments(X, options)
            columns = X.feature_names if X.projection is None else None
        else:
            source = self._source_to_fit(X, sample_weight)
            outcome = fit_rows(source, options)
            columns = source.columns
        self._keep(outcome.in_descending_weight(), columns)
        warn_of(outcome.doubts)
        return self

    def _keep(self, outcome: Outcome, columns: tuple[str, ...] | None) -> None:
        mixture = outcome.answer.parameters
        self.weights_ = mixture.weights
        self.means_ = mixture.means
        self.covariances_ = np.ascontiguousarray(shapes.covariances_of(outcome.kind, mixture))
        self._keep_covariances(outcome, mixture)
        self.n_components_ = len(mixture.weights)
        self.lower_bound_ = outcome.answer.lower_bound
        self.report_ = outcome.report
        self.converged_ = outcome.report.converged
        self.n_iter_ = outcome.report.n_iter
        self._remember_features(self.means_.shape[1], columns)

    def _common_options(self, covariance_type: CovarianceType | None) -> MixtureOptions:
        size = _checks.integer_or_auto(self.n_components, "n_components")
        refine = _checks.flag(self.refine, "refine")
        means = None if self.means_init is None else _checks.real(self.means_init, "means_init", 2)
        if means is not None:
            if not refine:
                raise ValueError("means_init is a start for EM, so it cannot go with refine=False")
            if size not in (None, len(means)) or not len(means) or not np.isfinite(means).all():
                raise ValueError(f"means_init must be finite, with a row for each of the n_components={size}")
            size = len(means)
        is_auto = isinstance(self.tol, str) and self.tol == "auto"
        return MixtureOptions(
            n_components=size,
            max_components=_checks.integer(self.max_components, "max_components"),
            covariance_type=covariance_type,
            refine=refine,
            means_init=means,
            max_iter=_checks.integer(self.max_iter, "max_iter"),
            tol=None if is_auto else _checks.nonnegative(self.tol, "tol"),
            seed=_checks.seed(self.random_state),
            n_threads=_checks.threads(self.n_threads),
        )

    # Using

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
        _core.require_memory(24.0 * n_samples * self.n_features_in_, "the sample")
        random = np.random.default_rng(_checks.seed(self.random_state))
        counts = random.multinomial(n_samples, self.weights_)
        rows = random.standard_normal((n_samples, self.n_features_in_))
        parts = np.split(rows, counts.cumsum()[:-1])
        roots = shapes.covariance_roots(self._kind, np.asarray(self.covariances_), len(counts))
        for part, mean, root in zip(parts, self.means_, roots, strict=True):
            part[:] = (part @ root.T if np.ndim(root) == 2 else part * root) + mean
        return rows, np.repeat(np.arange(len(counts)), counts)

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
