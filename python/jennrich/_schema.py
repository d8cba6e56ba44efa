"""The types of the values in a saved file. Each checks a value, and turns it into strict JSON and back."""

from __future__ import annotations

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._checks import Array
from .reports import StartTrial


@dataclass
class Store:
    """
    Attributes:
        arrays: The archive's other members, by name.
        sizes: The length that each named axis has had so far.
    """

    arrays: Any
    sizes: dict[str, int] = field(default_factory=dict)

    def match(self, axis: str | None, length: int, where: str) -> None:
        if axis is not None and self.sizes.setdefault(axis, length) != length:
            raise ValueError(f"{where} has {length} {axis}, but other values have {self.sizes[axis]}")


def _require(condition: object, where: str, expectation: str) -> None:
    if not condition:
        raise ValueError(f"{where} must be {expectation}")


class Type(ABC):
    """`where` names the value, in errors and as a member of the archive."""

    def dump(self, value: Any, where: str, store: Store) -> Any:
        """JSON for the value."""
        return self.load(value, where, store)

    @abstractmethod
    def load(self, node: Any, where: str, store: Store) -> Any: ...


class Flag(Type):
    def load(self, node: Any, where: str, store: Store) -> bool:
        _require(isinstance(node, bool | np.bool_), where, "true or false")
        return bool(node)


@dataclass(frozen=True)
class Integer(Type):
    least: int = 0
    axis: str | None = None

    def load(self, node: Any, where: str, store: Store) -> int:
        is_integer = isinstance(node, numbers.Integral) and not isinstance(node, bool)
        _require(is_integer and self.least <= node < 2**63, where, f"an integer of {self.least} or more")
        store.match(self.axis, int(node), where)
        return int(node)


@dataclass(frozen=True)
class Number(Type):
    """A finite setting, or a value that the results depend on."""

    least: float = 0.0

    def load(self, node: Any, where: str, store: Store) -> float:
        is_real = isinstance(node, numbers.Real) and not isinstance(node, bool)
        _require(is_real and self.least <= node < math.inf, where, f"a number of {self.least} or more")
        return float(node)


class Figure(Type):
    """Any float that a report states. JSON lacks NaN and the infinities, so they are spelt as text."""

    def dump(self, value: Any, where: str, store: Store) -> float | str:
        number = self.load(value, where, store)
        return number if math.isfinite(number) else str(number)

    def load(self, node: Any, where: str, store: Store) -> float:
        _require(isinstance(node, numbers.Real) or node in ("nan", "inf", "-inf"), where, "a number")
        return float(node)


class Text(Type):
    def load(self, node: Any, where: str, store: Store) -> str:
        _require(isinstance(node, str), where, "text")
        return str(node)


class OneOf(Type):
    """One of the constants, or else a value of the type `otherwise`."""

    def __init__(self, *constants: str | bool | None, otherwise: Type | None = None) -> None:
        self._constants, self._otherwise = constants, otherwise

    def dump(self, value: Any, where: str, store: Store) -> Any:
        return value if self._is_constant(value) else self._other(where).dump(value, where, store)

    def load(self, node: Any, where: str, store: Store) -> Any:
        return node if self._is_constant(node) else self._other(where).load(node, where, store)

    def _is_constant(self, value: Any) -> bool:
        return any(isinstance(value, type(constant)) and value == constant for constant in self._constants)

    def _other(self, where: str) -> Type:
        if self._otherwise is None:
            raise ValueError(f"{where} must be one of {', '.join(map(repr, self._constants))}")
        return self._otherwise


def optional(kind: Type) -> Type:
    return OneOf(None, otherwise=kind)


@dataclass(frozen=True)
class ListOf(Type):
    """
    Attributes:
        build: Makes the Python value from a list.
    """

    item: Type
    build: Callable[[list[Any]], Any] = tuple
    axis: str | None = None

    def dump(self, value: Any, where: str, store: Store) -> list[Any]:
        _require(isinstance(value, list | tuple | np.ndarray), where, "a list")
        return self._each(self.item.dump, list(value), where, store)

    def load(self, node: Any, where: str, store: Store) -> Any:
        _require(isinstance(node, list), where, "a list")
        return self.build(self._each(self.item.load, node, where, store))

    def _each(self, convert: Callable[..., Any], items: list[Any], where: str, store: Store) -> list[Any]:
        store.match(self.axis, len(items), where)
        if isinstance(self.item, Text) and set(map(type, items)) == {str}:  # a vocabulary may be huge
            return items
        return [convert(item, f"{where}.{i}", store) for i, item in enumerate(items)]


@dataclass(frozen=True)
class Floats(Type):
    """An array of finite numbers. Axes of the same name have the same length throughout a file.

    Attributes:
        condition: What else must hold, in words and as a test.
    """

    axes: tuple[str | None, ...]
    condition: tuple[str, Callable[[Array], Any]] | None = None
    may_be_complex: bool = False

    def dump(self, value: Any, where: str, store: Store) -> dict[str, str]:
        store.arrays[where] = self._checked(np.asarray(value), where, store)
        return {"array": where}

    def load(self, node: Any, where: str, store: Store) -> Array:
        _require(isinstance(node, dict) and node.keys() == {"array"}, where, "an array")
        return self._checked(store.arrays[node["array"]], where, store)

    def _checked(self, array: Array, where: str, store: Store) -> Array:
        _require(array.dtype.kind in ("iufc" if self.may_be_complex else "iuf"), where, "an array of numbers")
        _require(
            array.ndim == len(self.axes) and array.size, where, f"{len(self.axes)}-dimensional, not empty"
        )
        for axis, length in zip(self.axes, array.shape, strict=True):
            store.match(axis, length, where)
        array = array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)
        _require(np.isfinite(array).all(), where, "finite")
        if self.condition:
            _require(self.condition[1](array), where, self.condition[0])
        return array


@dataclass(frozen=True)
class Record(Type):
    """These fields and no others.

    Attributes:
        build: Makes the Python value from the fields, as keywords.
        may_lack: Fields that can be absent.
    """

    fields: Mapping[str, Type]
    build: Callable[..., Any] = dict
    may_lack: tuple[str, ...] = ()

    def dump(self, value: Any, where: str, store: Store) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            value = {name: getattr(value, name) for name in self.fields if hasattr(value, name)}
        return {name: kind.dump(value[name], at, store) for name, kind, at in self._present(value, where)}

    def load(self, node: Any, where: str, store: Store) -> Any:
        _require(isinstance(node, dict), where, "a record")
        return self.build(
            **{name: kind.load(node[name], at, store) for name, kind, at in self._present(node, where)}
        )

    def _present(self, given: Mapping[str, Any], where: str) -> list[tuple[str, Type, str]]:
        prefix = f"{where}." if where else ""
        for name in given.keys() - self.fields.keys():
            raise ValueError(f"{prefix}{name} is unknown")
        for name in self.fields.keys() - given.keys() - set(self.may_lack):
            raise ValueError(f"{prefix}{name} is missing")
        return [(name, kind, prefix + name) for name, kind in self.fields.items() if name in given]


# What the schemas of several kinds share.

# Shares that were rounded to float32 still sum to one within this.
_SHARES_ROUNDING = 1e-5

POSITIVE = "positive", lambda values: values.min() > 0
NOT_NEGATIVE = "not negative", lambda values: values.min() >= 0
SHARES = "shares of one", lambda values: values.min() >= 0 and abs(values.sum() - 1) < _SHARES_ROUNDING

FIGURES = ListOf(Figure())
_START = OneOf("jennrich", "fallback", "given")
RUNNING = {"n_threads": optional(Integer(1)), "verbose": Flag()}

REPORT = {
    "converged": Flag(),
    "start": _START,
    "n_iter": Integer(),
    "starts": ListOf(
        Record({"start": _START, "objective": Figure(), "method": Text()}, StartTrial, ("method",))
    ),
    "n_moves": optional(Integer()),
}
