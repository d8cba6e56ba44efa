"""What is saved of each kind of result. The models say so themselves, in their catalogue."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .. import reports
from .._schema import (
    FIGURES,
    NOT_NEGATIVE,
    REPORT,
    RUNNING,
    Figure,
    Flag,
    Floats,
    Integer,
    ListOf,
    Number,
    Record,
    Text,
    optional,
)
from ..models import catalogue
from ..models.schema import model_state
from ..moments import Moments
from ..tensors.decomposition import Decomposition, SymmetricDecomposition

# Tensors

_RANK_TRIAL = Record(
    {"rank": Integer(1), "relative_error": Figure(), "core_consistency": Figure(), "accepted": Flag()},
    reports.RankTrial,
)
_TENSOR_REPORT = Record(
    {
        **REPORT,
        "relative_error": Figure(),
        "unique": Flag(),
        "core_consistency": Figure(),
        "degenerate": Flag(),
        "complex_only": Flag(),
        "spectrum": FIGURES,
        "rank_trials": ListOf(_RANK_TRIAL),
    },
    reports.TensorReport,
)
_TERM_WEIGHTS = Floats(("terms",), NOT_NEGATIVE)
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
        **RUNNING,
    },
    _moments,
)


def _moments_state(moments: Moments) -> dict[str, Any]:
    return moments.__getstate__() | {"verbose": bool(moments.verbose)}


class Kind(NamedTuple):
    """
    Attributes:
        state: Gives what `schema` describes, from a result.
    """

    result: type
    schema: Record
    state: Callable[[Any], Any] = lambda result: result


_OWN = {
    "Decomposition": Kind(Decomposition, _DECOMPOSITION),
    "SymmetricDecomposition": Kind(SymmetricDecomposition, _SYMMETRIC),
    "Moments": Kind(Moments, _MOMENTS, _moments_state),
}
KIND_NAMES = (*_OWN, *catalogue.FOLDERS)


def kind_named(name: str) -> Kind:
    if name in _OWN:
        return _OWN[name]
    entry = catalogue.entry_named(name)
    return Kind(entry.estimator, entry.schema, partial(model_state, entry.schema))
