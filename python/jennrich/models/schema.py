"""What is saved of every model."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from .._schema import (
    FIGURES,
    REPORT,
    RUNNING,
    SHARES,
    Flag,
    Floats,
    Integer,
    ListOf,
    Number,
    OneOf,
    Record,
    Text,
    Type,
    optional,
)

NAMES = ListOf(Text(), partial(np.array, dtype=object), "features")

_COMMON = {
    "n_components": OneOf("auto", otherwise=Integer(1)),
    "refine": Flag(),
    "max_components": Integer(1),
    "max_iter": Integer(1),
    "tol": OneOf("auto", otherwise=Number()),
    "random_state": optional(Integer()),
    **RUNNING,
    "n_components_": Integer(1, "components"),
    "n_features_in_": Integer(1, "features"),
    "feature_names_in_": NAMES,
    "weights_": Floats(("components",), SHARES),
    "n_iter_": Integer(),
}
MODEL_REPORT = {**REPORT, "n_rows": Integer(), "n_passes": Integer(), "spectrum": FIGURES}


def _restored(estimator: type, **state: Any) -> Any:
    model = estimator(**{name: value for name, value in state.items() if not name.endswith("_")})
    vars(model).update({name: value for name, value in state.items() if name.endswith("_")})
    model._prepare()
    return model


def model_schema(estimator: type, own: Mapping[str, Type], may_lack: tuple[str, ...] = ()) -> Record:
    """`own` are the parameters and fitted attributes that not every model has."""
    return Record({**_COMMON, **own}, partial(_restored, estimator), ("feature_names_in_", *may_lack))


def model_state(schema: Record, model: Any) -> dict[str, Any]:
    if "report_" not in vars(model):
        raise ValueError(f"This {type(model).__name__} is not fitted yet, so there is nothing to save")
    state = {name: value for name, value in vars(model).items() if name in schema.fields}
    # A generator has moved on since the fit, so it could not repeat it.
    if isinstance(model.random_state, np.random.Generator | np.random.RandomState):
        state["random_state"] = None
    return state | {"verbose": bool(model.verbose)}
