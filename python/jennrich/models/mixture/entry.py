"""The mixture, as saving, plots and commands see it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import reports
from ..._checks import Array
from ..._schema import (
    POSITIVE,
    Figure,
    Flag,
    Floats,
    Integer,
    ListOf,
    Number,
    OneOf,
    Record,
    Store,
    Type,
    optional,
)
from ..catalogue import Entry
from ..schema import MODEL_REPORT, model_schema
from . import shapes
from .base import BaseMixture
from .estimator import INIT_PARAMS, GaussianMixture
from .spherical_estimator import SphericalGaussianMixture

_TYPE = OneOf(*shapes.COVARIANCE_TYPES)
_SIZE_TRIAL = {"n_components": Integer(1), "bic": Figure()}
_ICL_TRIAL = {"covariance_type": _TYPE, "n_components": Integer(1), "icl": Figure()}
_REPORT = Record(
    {
        **MODEL_REPORT,
        "eigengap": optional(Figure()),
        "anisotropy": optional(Figure()),
        "searched": Flag(),
        "size_trials": ListOf(Record(_SIZE_TRIAL, reports.SizeTrial)),
        "icl_trials": ListOf(Record(_ICL_TRIAL, reports.IclTrial)),
        "n_set_aside": Integer(),
    },
    reports.MixtureReport,
    may_lack=("icl_trials", "n_set_aside"),
)


class _Spreads(Type):
    """An array whose shape depends on the covariance type. The estimator checks that once it is whole."""

    def dump(self, value: Any, where: str, store: Store) -> Any:
        return Floats((None,) * np.ndim(value)).dump(value, where, store)

    def load(self, node: Any, where: str, store: Store) -> Array:
        n_axes = store.arrays[node["array"]].ndim if isinstance(node, dict) and "array" in node else 1
        return Floats((None,) * n_axes).load(node, where, store)


_COMMON = {
    "means_init": optional(Floats((None, None))),
    "means_": Floats(("components", "features")),
    "lower_bound_": Figure(),
    "converged_": Flag(),
    "report_": _REPORT,
}
_SPHERICAL = {
    "variance": OneOf("per_component", "shared"),
    **_COMMON,
    "covariances_": Floats(("components",), POSITIVE),
    "precisions_": Floats(("components",), POSITIVE),
}
_ANY_SHAPE = {
    "covariance_type": OneOf("auto", otherwise=_TYPE),
    "reg_covar": Number(),
    "n_init": Integer(1),
    "init_params": OneOf(*INIT_PARAMS),
    "weights_init": optional(Floats((None,))),
    "precisions_init": optional(_Spreads()),
    "warm_start": Flag(),
    "verbose_interval": Integer(),
    **_COMMON,
    "covariance_type_": _TYPE,
    "covariances_": _Spreads(),
    "precisions_": _Spreads(),
    "precisions_cholesky_": _Spreads(),
    "total_weight_": Number(),
}


def _summarise(model: BaseMixture) -> dict[str, Any]:
    kind = model._kind
    variances = shapes.variances_of(kind, model.covariances_, model.means_.shape)
    deviations = np.sqrt(model.covariances_ if kind == "spherical" else variances)
    components = zip(model.weights_, deviations, model.means_, strict=True)
    return {
        "n_rows": model.report_.n_rows,
        "n_features": model.n_features_in_,
        "columns": model._feature_names,
        "covariance_type": kind,
        "components": [dict(zip(("weight", "deviation", "mean"), part, strict=True)) for part in components],
    }


def _probabilities(model: BaseMixture, rows: Any) -> dict[str, Array]:
    return {f"probability_{j}": column for j, column in enumerate(model.predict_proba(rows).T)}


def _entry(estimator: type, fields: dict[str, Type]) -> Entry:
    return Entry(
        estimator=estimator,
        schema=model_schema(estimator, fields),
        summarise=_summarise,
        apply=lambda model, rows: {"label": model.predict(rows)},
        n_directions=lambda model: model.n_components_ - 1,  # k means span k - 1 directions
        noise_level=lambda model: 0.0,
        extras={
            "probabilities": _probabilities,
            "log_density": lambda model, rows: {"log_density": model.score_samples(rows)},
        },
    )


ENTRIES = (_entry(GaussianMixture, _ANY_SHAPE), _entry(SphericalGaussianMixture, _SPHERICAL))
