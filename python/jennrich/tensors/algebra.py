"""Contractions and unfoldings of three-way tensors. Nothing is conjugated."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Array


def as_terms(terms: Any, name: str) -> _core.Terms:
    """The weights and three factors of a decomposition, or of a `(weights, factors)` pair."""
    try:
        weights, factors = terms.terms() if hasattr(terms, "terms") else terms
        a, b, c = factors
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a decomposition, or (weights, factors) with three factors") from None
    matrices = [_checks.numeric(factor, f"each factor of {name}", 2) for factor in (a, b, c)]
    if weights is None:
        return _core.Terms(np.ones(matrices[0].shape[1]), matrices)
    weights = _checks.numeric(weights, f"the weights of {name}", 1)
    if weights.dtype.kind == "c" and weights.imag.any():
        return _core.Terms(np.ones(len(weights)), [matrices[0] * weights, *matrices[1:]])
    return _core.Terms(_checks.computable(weights.real), matrices)


def common_type(*arrays: Array, keep_float32: bool = False) -> list[Array]:
    keep_float32 = keep_float32 and all(array.dtype == np.float32 for array in arrays)
    as_complex = any(array.dtype.kind == "c" for array in arrays)
    return [_checks.computable(array, keep_float32=keep_float32, as_complex=as_complex) for array in arrays]


def contract(
    T: Any,
    a: ArrayLike | None = None,
    b: ArrayLike | None = None,
    c: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
) -> Any:
    """T(a, b, c), for an array or a decomposition, which is never made dense first.

    For each mode, None keeps it, an integer takes that slice, a vector sums it out, and a matrix U applies
    `U.T`. The result is float32 only if all the arrays are.
    """
    per_mode = (a, b, c)
    if hasattr(T, "to_tensor"):
        terms = as_terms(T, "T")
        actions = _read_actions(per_mode, [len(factor) for factor in terms.factors])
        result = _contract_terms(terms, actions, _checks.threads(n_threads))
    else:
        tensor = _checks.numeric(T, "T", 3)
        actions = _read_actions(per_mode, tensor.shape)
        result = _contract_array(tensor, actions, _checks.threads(n_threads))
    return result.squeeze(tuple(actions.dropped))[()]


class _Actions(NamedTuple):
    """What `contract` does to each mode: it takes `rows`, applies the map if any, and may drop the mode."""

    rows: list[slice]
    maps: dict[int, Array]
    dropped: list[int]


def _read_actions(per_mode: Sequence[ArrayLike | None], shape: Sequence[int]) -> _Actions:
    actions = _Actions(rows=[slice(None)] * len(shape), maps={}, dropped=[])
    for mode, (name, given, length) in enumerate(zip("abc", per_mode, shape, strict=True)):
        if given is None:
            continue
        if isinstance(given, numbers.Integral):
            index = _checks.integer(given, name, -length, length - 1) % length
            actions.rows[mode] = slice(index, index + 1)
            actions.dropped.append(mode)
            continue
        array = _checks.numeric(given, name)
        if array.ndim == 1:
            actions.maps[mode] = array[:, None]
            actions.dropped.append(mode)
        elif array.ndim == 2:
            actions.maps[mode] = array
        else:
            raise ValueError(
                f"{name} must be None, an integer, a vector or a matrix, but has shape {array.shape}"
            )
    return actions


def _maps_by_mode(actions: _Actions, converted: Sequence[Array]) -> list[Array | None]:
    maps: list[Array | None] = [None] * len(actions.rows)
    for mode, matrix in zip(actions.maps, converted, strict=True):
        maps[mode] = matrix
    return maps


def _contract_array(tensor: Array, actions: _Actions, n_threads: int) -> Array:
    tensor, *converted = common_type(tensor[tuple(actions.rows)], *actions.maps.values(), keep_float32=True)
    maps = _maps_by_mode(actions, converted)
    if tensor.flags.fnc:
        return _core.contract(tensor.T, maps[::-1], n_threads).T
    return _core.contract(tensor, maps, n_threads)


def _contract_terms(terms: _core.Terms, actions: _Actions, n_threads: int) -> Array:
    factors = [factor[rows] for factor, rows in zip(terms.factors, actions.rows, strict=True)]
    converted = common_type(*factors, *actions.maps.values())
    maps = _maps_by_mode(actions, converted[len(factors) :])
    return _core.contract_terms(_core.Terms(terms.weights, converted[: len(factors)]), maps, n_threads)


def unfold(T: ArrayLike, mode: int) -> Array:
    """A row for each index of `mode`, so that `unfold(T, 0) == U @ khatri_rao(V, W).T`.

    Like `reshape`, it gives a view of T where the memory allows.
    """
    tensor = _checks.computable(_checks.numeric(T, "T", 3), keep_float32=True)
    turned = np.moveaxis(tensor, _checks.integer(mode, "mode", 0, 2), 0)
    _, middle, last = turned.shape
    if min(middle, last) > 1 and turned.strides[1] != last * turned.strides[2]:
        turned = _checks.copied(turned, turned.dtype, "C")
    return turned.reshape(len(turned), middle * last)


def khatri_rao(A: ArrayLike, B: ArrayLike) -> Array:
    """The column-wise Kronecker product: row `i * len(B) + j` is `A[i] * B[j]`."""
    return _core.khatri_rao(*common_type(_checks.numeric(A, "A", 2), _checks.numeric(B, "B", 2)))
