"""What is saved of each kind of result. The models say so themselves, in their catalogue."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .. import reports
from .._accumulator import Accumulator
from .._checks import Array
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
from ..cross_moments import CrossMoments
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


def _accumulator(kind: type[Accumulator[Any]], n_sums: int, state: dict[str, Any]) -> Accumulator[Any]:
    # The accumulator is allocated by its declared widths, so the sums must bear those out first.
    if len(state["sums"]) < n_sums:
        raise ValueError(f"sums is too short: it has {len(state['sums'])} entries, and needs {n_sums}")
    moments = kind.__new__(kind)
    moments.__setstate__(state)
    return moments


def _width_with_constant(n_features: int, projection: Array | None) -> int:
    return 1 + (n_features if projection is None else int(projection.shape[1]))


def _moments(**state: Any) -> Accumulator[Any]:
    size = _width_with_constant(state["n_features"], state["projection"])
    return _accumulator(Moments, math.comb(size + 2, 3), state)


def _cross_moments(**state: Any) -> Accumulator[Any]:
    sizes = state["view_sizes"]
    if len(sizes) != 3 or sum(sizes) != state["n_features"]:
        raise ValueError(f"view_sizes must be three that add up to {state['n_features']} features")
    n_sums = math.prod(map(_width_with_constant, sizes, state["projections"]))
    return _accumulator(CrossMoments, n_sums, state)


_ACCUMULATOR = {
    "n_features": Integer(1, "features"),
    "feature_names": optional(ListOf(Text(), tuple, "features")),
    "n_samples": Integer(),
    "pivot": Floats(("features",)),
    "pivot_weight": Number(),
    "sums": Floats((None,)),
    **RUNNING,
}
_MOMENTS = Record({**_ACCUMULATOR, "projection": optional(Floats(("features", None)))}, _moments)
_CROSS_MOMENTS = Record(
    {
        **_ACCUMULATOR,
        "view_sizes": ListOf(Integer(1), tuple, "views"),
        "projections": ListOf(optional(Floats((None, None))), tuple, "views"),
    },
    _cross_moments,
)


def _moments_state(moments: Accumulator[Any]) -> dict[str, Any]:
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
    "CrossMoments": Kind(CrossMoments, _CROSS_MOMENTS, _moments_state),
}
KIND_NAMES = (*_OWN, *catalogue.FOLDERS)


def kind_named(name: str) -> Kind:
    if name in _OWN:
        return _OWN[name]
    entry = catalogue.entry_named(name)
    return Kind(entry.estimator, entry.schema, partial(model_state, entry.schema))
