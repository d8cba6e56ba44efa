"""Spherical components, as a front on the same code as `GaussianMixture`."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._checks import RandomState
from ..._core import Mixture, MixtureModel, Spherical
from ...data import DENSE
from ...reports import CovarianceType
from . import spheres
from .base import BaseMixture
from .options import MixtureOptions
from .outcome import Outcome


@cache
def _fitted_model(*, shared: bool) -> MixtureModel:
    """No variance is estimated again, so it needs no floor."""
    return MixtureModel(Spherical(shared, least_variance=0.0))


class SphericalGaussianMixture(BaseMixture):
    """A mixture of spherical Gaussians, solved from the first three moments and polished by EM.

    Every method that takes `X` takes an array, a frame, a function that returns an iterator of chunks, paths,
    `read(...)` or a Dask collection. `fit` also takes a `Moments`.

    Args:
        n_components: "auto" chooses up to `max_components`, from the spectrum and the BIC.
        variance: "per_component", or "shared" for one variance.
        refine: False gives the moment estimate alone, which needs no more components than features.
        means_init: Start EM from these means instead.
        max_iter: The most EM passes over all rows, or the most steps on a `Moments`.
        tol: EM stops when less than this mean log-likelihood is left to gain. "auto" is a tenth of the
            sampling error.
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
        tol: float | Literal["auto"] = "auto",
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

    @property
    def _kind(self) -> CovarianceType:
        return "spherical"

    def _options(self) -> MixtureOptions:
        if self.variance not in ("per_component", "shared"):
            raise ValueError(f'variance must be "per_component" or "shared", but is {self.variance!r}')
        return replace(self._common_options("spherical"), shared=self.variance == "shared")

    def _model(self) -> MixtureModel:
        return _fitted_model(shared=self.variance == "shared")

    def _mixture(self) -> Mixture:
        weights = np.asarray(self.weights_, np.float64)
        means = np.asarray(self.means_, np.float64)
        return spheres.mixture_of(weights, means, np.asarray(self.covariances_, np.float64))

    def _keep_covariances(self, outcome: Outcome, mixture: Mixture) -> None:
        self.precisions_ = 1 / self.covariances_
