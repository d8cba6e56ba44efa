"""The mixture, as saving, plots and commands see it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import reports
from ..._schema import POSITIVE, Figure, Flag, Floats, Integer, ListOf, OneOf, Record, optional
from ..catalogue import Entry
from ..schema import MODEL_REPORT, model_schema
from .estimator import SphericalGaussianMixture

_REPORT = Record(
    {
        **MODEL_REPORT,
        "eigengap": optional(Figure()),
        "anisotropy": optional(Figure()),
        "searched": Flag(),
        "size_trials": ListOf(Record({"n_components": Integer(1), "bic": Figure()}, reports.SizeTrial)),
    },
    reports.MixtureReport,
)
_FIELDS = {
    "variance": OneOf("per_component", "shared"),
    "means_init": optional(Floats((None, None))),
    "means_": Floats(("components", "features")),
    "covariances_": Floats(("components",), POSITIVE),
    "precisions_": Floats(("components",), POSITIVE),
    "lower_bound_": Figure(),
    "converged_": Flag(),
    "report_": _REPORT,
}


def _summarise(model: SphericalGaussianMixture) -> dict[str, Any]:
    components = zip(model.weights_, np.sqrt(model.covariances_), model.means_, strict=True)
    return {
        "n_rows": model.report_.n_rows,
        "n_features": model.n_features_in_,
        "columns": model._feature_names,
        "components": [dict(zip(("weight", "deviation", "mean"), part, strict=True)) for part in components],
    }


ENTRY = Entry(
    estimator=SphericalGaussianMixture,
    schema=model_schema(SphericalGaussianMixture, _FIELDS),
    summarise=_summarise,
    apply=lambda model, rows: {"label": model.predict(rows)},
    n_directions=lambda model: model.n_components_ - 1,  # k means span k - 1 directions
    noise_level=lambda model: 0.0,
)
