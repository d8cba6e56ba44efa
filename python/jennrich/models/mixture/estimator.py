"""The mixture as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ... import _checks
from ..._checks import Array, RandomState
from ..._core import Mixture, MixtureModel
from ..._doubts import warn_of
from ...data import DENSE_WITH_GAPS
from ...reports import CovarianceType
from ..em import Candidate
from . import shapes
from .base import BaseMixture
from .online import Memory, continued
from .options import MixtureOptions
from .outcome import Outcome

INIT_PARAMS = ("kmeans", "k-means++", "random", "random_from_data")

_scoring_model = cache(shapes.model_of)


class GaussianMixture(BaseMixture):
    """A mixture of Gaussians of any shape, with the names of scikit-learn's.

    Every method that takes `X` takes an array, a frame, a function that returns an iterator of chunks, paths,
    `read(...)` or a Dask collection. A NaN is a missing cell. Unless the components are spherical, the answer
    does not depend on the columns' units.

    Args:
        n_components: "auto" chooses up to `max_components`, by the ICL.
        covariance_type: "spherical", "diag", "tied" or "full". "auto" chooses among the last three.
        refine: False gives the moment estimate alone.
        tol: EM stops when less than this mean log-likelihood is left to gain. "auto" is a tenth of the
            sampling error.
        reg_covar: Added to every variance. None is needed to keep them positive.
        max_iter: The most EM passes over all rows.
        n_init: All but one of these are starts from random rows, which compete with the usual ones.
        init_params: Has no effect, since the starts compete.
        means_init: Start EM from these means instead, with `weights_init` and `precisions_init` if given.
        warm_start: Start EM from the last fit.
        verbose: Shows each pass. `verbose_interval` has no effect.

    Attributes:
        covariance_type_, n_components_: As given or chosen.
        weights_, means_, covariances_, precisions_, precisions_cholesky_: In scikit-learn's shapes, and after
            `fit` in descending weight.
        lower_bound_: On the mean log-likelihood of the rows that were fitted.
        total_weight_: Of those rows.
        report_: A `MixtureReport`.

    Warns:
        FitWarning: With each reason not to trust the fit.
    """

    _format = DENSE_WITH_GAPS

    def __init__(
        self,
        n_components: int | Literal["auto"] = "auto",
        *,
        covariance_type: CovarianceType | Literal["auto"] = "auto",
        refine: bool = True,
        max_components: int = 64,
        tol: float | Literal["auto"] = "auto",
        reg_covar: float = 0.0,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        warm_start: bool = False,
        random_state: RandomState = 0,
        n_threads: int | None = None,
        verbose: bool = False,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.refine = refine
        self.max_components = max_components
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def partial_fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> GaussianMixture:
        """Adds rows to the fit, reading them once.

        After `fit` or `load`, the components are updated and keep their numbers. A model that `partial_fit`
        began also keeps a sample of its rows, and searches it again as they grow or change.
        """
        options = self._options()
        if not options.refine:
            raise ValueError("partial_fit is made of steps of EM, so it cannot go with refine=False")
        is_fitted = "report_" in vars(self)
        source = (
            self._source_to_apply(X, sample_weight) if is_fitted else self._source_to_read(X, sample_weight)
        )
        memory = vars(self).get("_memory") if is_fitted else Memory()
        outcome, memory = continued(self._outcome() if is_fitted else None, memory, source, options)
        self._keep(outcome, source.columns)
        self._memory = memory
        warn_of(outcome.doubts)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _kind(self) -> CovarianceType:
        return self.covariance_type_

    def _model(self) -> MixtureModel:
        return _scoring_model(self._kind)

    def _mixture(self) -> Mixture:
        parts = self.weights_, self.means_, self.covariances_, self.precisions_cholesky_
        return shapes.mixture_of(self._kind, *(np.asarray(part, np.float64) for part in parts))

    def _prepare(self) -> None:
        shape = shapes.covariance_shape(self._kind, *self.means_.shape)
        for name in "covariances_", "precisions_", "precisions_cholesky_":
            if getattr(self, name).shape != shape:
                raise ValueError(f"{name} must have shape {shape} for covariance_type_={self._kind!r}")
        self._model().least_plausible(self._mixture())  # refuses a covariance that is not positive

    def _outcome(self) -> Outcome:
        report = self.report_
        answer = Candidate(self._mixture(), report.start, self.lower_bound_)
        return Outcome(answer, self._kind, self.total_weight_, report, doubts=[])

    def _keep_covariances(self, outcome: Outcome, mixture: Mixture) -> None:
        roots = np.ascontiguousarray(shapes.precision_roots_of(outcome.kind, mixture))
        is_matrix = outcome.kind in ("tied", "full")
        self.covariance_type_ = outcome.kind
        self.precisions_cholesky_ = roots
        self.precisions_ = roots @ roots.swapaxes(-1, -2) if is_matrix else 1 / self.covariances_
        self.total_weight_ = outcome.total_weight
        self.__dict__.pop("_memory", None)  # it belongs to the fit that this one replaces

    def _options(self) -> MixtureOptions:
        kind = self.covariance_type
        if not isinstance(kind, str) or kind not in ("auto", *shapes.COVARIANCE_TYPES):
            raise ValueError(
                f'covariance_type must be "auto" or one of {shapes.COVARIANCE_TYPES}, but is {kind!r}'
            )
        if self.init_params not in INIT_PARAMS:
            raise ValueError(f"init_params must be one of {INIT_PARAMS}, but is {self.init_params!r}")
        options = replace(
            self._common_options(None if kind == "auto" else kind),
            ridge=_checks.nonnegative(self.reg_covar, "reg_covar"),
            n_seeded_starts=_checks.integer(self.n_init, "n_init") - 1,
        )
        if _checks.flag(self.warm_start, "warm_start") and self._can_resume(options):
            return replace(
                options,
                n_components=self.n_components_,
                covariance_type=self._kind,
                weights_init=self.weights_,
                means_init=self.means_,
                precisions_init=self.precisions_,
            )
        return self._with_given_shapes(options)

    def _can_resume(self, options: MixtureOptions) -> bool:
        return (
            "report_" in vars(self)
            and options.refine
            and options.n_components in (None, self.n_components_)
            and options.covariance_type in (None, self._kind)
        )

    def _with_given_shapes(self, options: MixtureOptions) -> MixtureOptions:
        if options.means_init is None:  # only the means would say whose they are
            return options
        if self.weights_init is not None:
            options = replace(options, weights_init=_weights(self.weights_init, options.most))
        if self.precisions_init is not None:
            precisions = _checks.real(self.precisions_init, "precisions_init", np.ndim(self.precisions_init))
            if not np.isfinite(precisions).all():
                raise ValueError("precisions_init must be finite")
            # Unless told otherwise, they have the type that scikit-learn would assume.
            options = replace(
                options, precisions_init=precisions, covariance_type=options.covariance_type or "full"
            )
        return options


def _weights(given: ArrayLike, size: int) -> Array:
    weights = _checks.real(given, "weights_init", 1)
    if len(weights) != size or not weights.min() >= 0 or not np.isclose(weights.sum(), 1):
        raise ValueError(f"weights_init must be {size} weights that sum to 1")
    return weights / weights.sum()
