"""What is saved of each kind of result."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from .. import reports
from ..moments import Moments
from ..tensors.decomposition import Decomposition, SymmetricDecomposition
from .schema import Figure, Flag, Floats, Integer, ListOf, Number, OneOf, Record, Text, optional

# Shares that were rounded to float32 still sum to one within this.
_SHARES_ROUNDING = 1e-5

_POSITIVE = "positive", lambda values: values.min() > 0
_NOT_NEGATIVE = "not negative", lambda values: values.min() >= 0
_SHARES = "shares of one", lambda values: values.min() >= 0 and abs(values.sum() - 1) < _SHARES_ROUNDING

_FIGURES = ListOf(Figure())
_NAMES = ListOf(Text(), partial(np.array, dtype=object), "features")
_START = OneOf("jennrich", "fallback", "given")
_RUNNING = {"n_threads": optional(Integer(1)), "verbose": Flag()}

_REPORT = {
    "converged": Flag(),
    "start": _START,
    "n_iter": Integer(),
    "starts": ListOf(Record({"start": _START, "objective": Figure()}, reports.StartTrial)),
    "n_moves": optional(Integer()),
}

# Tensors

_RANK_TRIAL = Record(
    {"rank": Integer(1), "relative_error": Figure(), "core_consistency": Figure(), "accepted": Flag()},
    reports.RankTrial,
)
_TENSOR_REPORT = Record(
    {
        **_REPORT,
        "relative_error": Figure(),
        "unique": Flag(),
        "core_consistency": Figure(),
        "degenerate": Flag(),
        "complex_only": Flag(),
        "spectrum": _FIGURES,
        "rank_trials": ListOf(_RANK_TRIAL),
    },
    reports.TensorReport,
)
_TERM_WEIGHTS = Floats(("terms",), _NOT_NEGATIVE)
_FACTOR = Floats((None, "terms"), may_be_complex=True)


def _decomposition(factors: list[Any], **fields: Any) -> Decomposition:
    if len(factors) != 3:
        raise ValueError(f"it has {len(factors)} factors, and not 3")
    return Decomposition(factors=factors, **fields)


_DECOMPOSITION = Record(
    {
        "weights": _TERM_WEIGHTS,
        "factors": ListOf(_FACTOR, list),
        "report": _TENSOR_REPORT,
        "nonnegative": Flag(),
    },
    _decomposition,
)
_SYMMETRIC = Record(
    {"weights": _TERM_WEIGHTS, "vectors": _FACTOR, "report": _TENSOR_REPORT}, SymmetricDecomposition
)

# Moments


def _moments(**state: Any) -> Moments:
    # The accumulator is allocated by the pivot's length, so the sums must bear that out first.
    size = 1 + (state["n_features"] if state["projection"] is None else state["projection"].shape[1])
    if len(state["sums"]) < size * (size + 1) * (size + 2) // 6:
        raise ValueError(f"sums is too short for {size - 1} features")
    moments = Moments.__new__(Moments)
    moments.__setstate__(state)
    return moments


_MOMENTS = Record(
    {
        "n_features": Integer(1, "features"),
        "projection": optional(Floats(("features", None))),
        "feature_names": optional(ListOf(Text(), tuple, "features")),
        "n_samples": Integer(),
        "pivot": Floats(("features",)),
        "pivot_weight": Number(),
        "sums": Floats((None,)),
        **_RUNNING,
    },
    _moments,
)

# Models


def _model(kind: str, **state: Any) -> Any:
    parameters = {name: value for name, value in state.items() if not name.endswith("_")}
    model = getattr(import_module("jennrich"), kind)(**parameters)
    vars(model).update({name: value for name, value in state.items() if name.endswith("_")})
    model._prepare()
    return model


def _model_state(record: Record, model: Any) -> dict[str, Any]:
    if "report_" not in vars(model):
        raise ValueError(f"This {type(model).__name__} is not fitted yet, so there is nothing to save")
    state = {name: value for name, value in vars(model).items() if name in record.fields}
    # A generator has moved on since the fit, so it could not repeat it.
    if isinstance(model.random_state, np.random.Generator | np.random.RandomState):
        state["random_state"] = None
    return state | {"verbose": bool(model.verbose)}


_MODEL = {
    "n_components": OneOf("auto", otherwise=Integer(1)),
    "refine": Flag(),
    "max_components": Integer(1),
    "max_iter": Integer(1),
    "tol": Number(),
    "random_state": optional(Integer()),
    **_RUNNING,
    "n_components_": Integer(1, "components"),
    "n_features_in_": Integer(1, "features"),
    "feature_names_in_": _NAMES,
    "weights_": Floats(("components",), _SHARES),
    "n_iter_": Integer(),
}
_MODEL_REPORT = {**_REPORT, "n_rows": Integer(), "n_passes": Integer(), "spectrum": _FIGURES}

_MIXTURE_REPORT = Record(
    {
        **_MODEL_REPORT,
        "eigengap": optional(Figure()),
        "anisotropy": optional(Figure()),
        "searched": Flag(),
        "size_trials": ListOf(Record({"n_components": Integer(1), "bic": Figure()}, reports.SizeTrial)),
    },
    reports.MixtureReport,
)
_MIXTURE = Record(
    {
        **_MODEL,
        "variance": OneOf("per_component", "shared"),
        "means_init": optional(Floats((None, None))),
        "means_": Floats(("components", "features")),
        "covariances_": Floats(("components",), _POSITIVE),
        "precisions_": Floats(("components",), _POSITIVE),
        "lower_bound_": Figure(),
        "converged_": Flag(),
        "report_": _MIXTURE_REPORT,
    },
    partial(_model, "SphericalGaussianMixture"),
    may_lack=("feature_names_in_",),
)

_TOPIC_REPORT = Record(
    {**_MODEL_REPORT, "alpha0": Number(), "n_supported": Integer(), "noise_level": Figure()},
    reports.TopicReport,
)
# These go to scikit-learn's CountVectorizer, some of whose other options open files.
_TOKENISER = Record(
    {
        "stop_words": OneOf(None, "english", otherwise=ListOf(Text(), list)),
        "lowercase": Flag(),
        "token_pattern": OneOf(r"(?u)\b\w\w+\b"),
        "text_column": optional(Text()),
    }
)
_TOPICS = Record(
    {
        **_MODEL,
        "alpha0": OneOf("auto", otherwise=Number()),
        "components_": Floats(("components", "features"), _POSITIVE),
        "doc_topic_prior_": Floats(("components",), _NOT_NEGATIVE),
        "count_scale_": Number(1.0),
        "vocabulary_": optional(_NAMES),
        "tokeniser_": _TOKENISER,
        "report_": _TOPIC_REPORT,
    },
    partial(_model, "LatentDirichletAllocation"),
    may_lack=("feature_names_in_", "tokeniser_"),
)


class Kind(NamedTuple):
    """
    Attributes:
        state: Gives what `schema` describes, from a result.
    """

    schema: Record
    state: Callable[[Any], Any] = lambda result: result


KINDS = {
    "Decomposition": Kind(_DECOMPOSITION),
    "SymmetricDecomposition": Kind(_SYMMETRIC),
    "Moments": Kind(_MOMENTS, lambda moments: moments.__getstate__() | {"verbose": bool(moments.verbose)}),
    "SphericalGaussianMixture": Kind(_MIXTURE, partial(_model_state, _MIXTURE)),
    "LatentDirichletAllocation": Kind(_TOPICS, partial(_model_state, _TOPICS)),
}
