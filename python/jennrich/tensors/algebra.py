"""Contractions and unfoldings of three-way tensors. Nothing is conjugated."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Array


def as_terms(terms: Any, name: str) -> tuple[Array, list[Array]]:
    """The weights and three factors of a decomposition, or of a `(weights, factors)` pair."""
    try:
        weights, factors = terms
        a, b, c = factors
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a decomposition, or (weights, factors) with three factors") from None
    matrices = [_checks.numeric(factor, f"each factor of {name}", 2) for factor in (a, b, c)]
    if weights is None:
        return np.ones(matrices[0].shape[1]), matrices
    weights = _checks.numeric(weights, f"the weights of {name}", 1)
    if weights.dtype.kind == "c" and weights.imag.any():
        return np.ones(len(weights)), [matrices[0] * weights, *matrices[1:]]
    return _checks.computable(weights.real), matrices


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
    low_rank = hasattr(T, "to_tensor")
    weights, parts = as_terms(T.terms() if hasattr(T, "terms") else T, "T") if low_rank else (None, [])
    if not low_rank:
        parts = [_checks.numeric(T, "T", 3)]
    maps: dict[int, Array] = {}
    dropped = []
    for mode, (name, given) in enumerate(zip("abc", (a, b, c), strict=True)):
        if isinstance(given, numbers.Integral):
            part, axis = (mode, 0) if low_rank else (0, mode)
            length = parts[part].shape[axis]
            index = _checks.integer(given, name, -length, length - 1) % length
            parts[part] = parts[part][(slice(None),) * axis + (slice(index, index + 1),)]
            dropped.append(mode)
        elif given is not None:
            array = _checks.numeric(given, name)
            if array.ndim not in (1, 2):
                raise ValueError(
                    f"{name} must be None, an integer, a vector or a matrix, but has shape {array.shape}"
                )
            maps[mode] = array if array.ndim == 2 else array[:, None]
            dropped += [mode] * (array.ndim == 1)

    converted = common_type(*parts, *maps.values(), keep_float32=not low_rank)
    parts, maps = converted[: len(parts)], dict(zip(maps, converted[len(parts) :], strict=True))
    per_mode, threads = [maps.get(mode) for mode in range(3)], _checks.threads(n_threads)
    if weights is None and np.isfortran(parts[0]):
        result = _core.contract(parts[0].T, per_mode[::-1], threads).T
    elif weights is None:
        result = _core.contract(parts[0], per_mode, threads)
    else:
        result = _core.contract_terms((weights, parts), per_mode, threads)
    return result.squeeze(tuple(dropped))[()]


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
