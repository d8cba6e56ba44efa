"""Turning arguments into what the extension takes, or saying what is wrong with them."""

from __future__ import annotations

import numbers
import os
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

Array: TypeAlias = NDArray[Any]
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"

LARGEST_INT = 2**31 - 1

# NumPy sees no Ctrl-C during a copy, so a long one goes in slabs of about this many entries.
_SLAB_ENTRIES = 1 << 22


def integer(value: object, name: str, least: int = 1, most: int = LARGEST_INT) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, but is {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be between {least} and {most}, but is {value}")
    return int(value)


def integer_or_auto(value: object, name: str) -> int | None:
    """None stands for "auto"."""
    if not isinstance(value, str):
        return integer(value, name)
    if value != "auto":
        raise ValueError(f'{name} must be a positive integer or "auto", but is {value!r}')
    return None


def nonnegative(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, but is {value!r}")
    if not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be finite and not negative, but is {value}")
    return float(value)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, but is {value!r}")
    return bool(value)


def threads(n_threads: object) -> int:
    """The extension takes 0 for all that are available."""
    return 0 if n_threads is None else integer(n_threads, "n_threads")


def seed(random_state: RandomState) -> int:
    if random_state is None:
        return int.from_bytes(os.urandom(7), "little")
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(7), "little")
    return integer(random_state, "random_state", 0, 2**63 - 1)


def is_sparse(data: object) -> bool:
    """Without importing SciPy: nothing can be sparse unless it is loaded already."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def numeric(data: Any, name: str, ndim: int | None = None) -> Array:
    """An array of numbers of any type, not copied if it is one already. Masked entries and NA become NaN."""
    if type(data) is not np.ndarray:
        data = _to_ndarray(data, name)
    if data.dtype.kind == "O":
        try:
            data = _from_objects(data)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must hold only numbers: {error}") from None
    if data.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, but has dtype {data.dtype}")
    if ndim is not None and data.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but has shape {data.shape}")
    return np.asarray(data)


def _to_ndarray(data: Any, name: str) -> Array:
    if is_sparse(data):
        raise TypeError(f"{name} is sparse, but dense data is required; convert it with .toarray()")
    if hasattr(data, "columns") and hasattr(data, "dtypes") and len(getattr(data, "shape", ())) == 2:
        _require_memory_for_frame(data, name)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None
    # Nothing can be masked unless NumPy has loaded that module.
    masks = list(_masks_in(data, array.ndim)) if "numpy.ma" in sys.modules else []
    if masks and array.dtype.kind in "biufcO":
        array = copied(array, np.result_type(array, np.nan))
        for index, mask in masks:
            np.copyto(array[index], np.nan, where=mask)
    return array


def _require_memory_for_frame(frame: Any, name: str) -> None:
    """A frame of one NumPy type may be viewed as an array. Any other is copied."""
    if frame.shape[0] * frame.shape[1] <= _SLAB_ENTRIES:
        return
    dtypes = set(frame.dtypes)
    if len(dtypes) > 1 or not isinstance(dtypes.pop(), np.dtype):
        _core.require_memory(8.0 * frame.shape[0] * frame.shape[1], f"{name} as a dense array")


def _masks_in(data: Any, ndim: int, index: tuple[int, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """The masks that `np.asarray` drops, at any depth of lists, each after the index of its part."""
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        yield (*index, ...), data.mask
    # NumPy itself turns single masked numbers into NaN, so the innermost lists need no look.
    if ndim < 2 or not isinstance(data, Sequence) or isinstance(data, memoryview):
        return
    if ndim > 2 or any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, data))):
        for position, part in enumerate(data):
            yield from _masks_in(part, ndim - 1, (*index, position))


def _from_objects(array: Array) -> Array:
    try:
        return copied(array, np.float64)
    except TypeError:
        if (pandas := sys.modules.get("pandas")) is None:
            raise
        return copied(np.where(pandas.isna(array), np.nan, array), np.float64)


def copied(array: Array, dtype: DTypeLike, order: Literal["C", "K"] = "K") -> Array:
    """As `astype`, but open to Ctrl-C, and refused with its size if it does not fit."""
    if array.size <= _SLAB_ENTRIES:
        return array.astype(dtype, order)
    _core.require_memory(float(array.size) * np.dtype(dtype).itemsize, f"a copy as {np.dtype(dtype)}")
    copy = np.empty_like(array, dtype, order)
    outermost = int(np.argmax(np.where(np.greater(copy.shape, 1), copy.strides, 0)))
    source, target = np.moveaxis(array, outermost, 0), np.moveaxis(copy, outermost, 0)
    step = max(1, _SLAB_ENTRIES * len(source) // array.size)
    for first in range(0, len(source), step):
        target[first : first + step] = source[first : first + step]
    return copy


def stacked(parts: Sequence[Array]) -> Array:
    """As `concatenate` for parts of one type, but open to Ctrl-C between them."""
    whole = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype)
    first = 0
    for part in parts:
        whole[first : first + len(part)] = part
        first += len(part)
    return whole


def computable(array: Array, *, keep_float32: bool = False, as_complex: bool = False) -> Array:
    """The array as aligned, native float64 or complex128, copied only if it is not."""
    dtype: type = np.float32 if keep_float32 and array.dtype == np.float32 else np.float64
    if as_complex or array.dtype.kind == "c":
        dtype = np.complex128
    whole_steps = all(stride % array.itemsize == 0 for stride in array.strides)
    return array if array.dtype == dtype and array.flags.aligned and whole_steps else copied(array, dtype)


def real(data: Any, name: str, ndim: int) -> Array:
    array = numeric(data, name, ndim)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real")
    return computable(array)


def optional_module(name: str, extra: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(f"this needs {name}: install jennrich with its [{extra}] extra") from error
