"""Columns of cells as numbers, and what kind of thing each cell holds."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._checks import Array
from ..._messages import option
from .options import Options

MISSING = ("", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none")
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"

# As Python, NumPy, JSON and PostgreSQL write a vector. One number in parentheses is an accountant's negative.
_LIST = r"^\s*([\[{]\s*[-+]?(\.?\d|nan)[^\[{]*[\]}]|\([-+]?\d[^()]*, [^()]*\))\s*$"
# Digits with marks that the options do not allow for, such as 1.234,5.
_MARKED = r"^\s*-?\d[\d.\pZ]*,[\d.,]+\s*$"


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_number(kind: Any) -> bool:
    tests = (
        pa.types.is_floating,
        pa.types.is_integer,
        pa.types.is_boolean,
        pa.types.is_decimal,
        pa.types.is_null,
    )
    return any(test(kind) for test in tests)


def matches(text: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def _plain_numbers(text: Any, options: Options) -> Any:
    """Text with its numbers spelt as a program would spell them, and null for what is missing."""
    text = pc.utf8_trim_whitespace(text)
    is_missing = pc.is_in(pc.utf8_lower(text), pa.array(MISSING))
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    if options.thousands:
        mark = r"\pZ" if options.thousands.isspace() else re.escape(options.thousands)
        text = pc.replace_substring_regex(text, mark + r"(\d{3})", r"\1")
    if options.decimal != ".":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), options.decimal, ".")
    return pc.if_else(is_missing, None, text)


class Cells(NamedTuple):
    """What some text cells hold. Each attribute has their shape, and a missing cell is neither kind.

    Attributes:
        numbers: Which are numbers, however they are marked, or lists of them.
        values: Of the plain numbers, and NaN elsewhere.
        decimals: How many digits a plain number has after its point.
    """

    numbers: Array
    words: Array
    lists: Array
    values: Array
    decimals: Array

    @staticmethod
    def of(text: Any, shape: tuple[int, ...], options: Options) -> Cells:
        plain = _plain_numbers(text, options)
        is_plain, lists = matches(plain, NUMBER), matches(text, _LIST)
        numbers = is_plain | lists | matches(text, _MARKED)
        values = np.asarray(pc.if_else(is_plain, plain, None).cast(pa.float64()))
        point = np.asarray(pc.find_substring(plain, ".").fill_null(-1))
        decimals = np.where(point < 0, 0, np.asarray(pc.binary_length(plain).fill_null(0)) - point - 1)
        parts = numbers, np.asarray(plain.is_valid()) & ~numbers, lists, values, decimals
        return Cells(*(part.reshape(shape) for part in parts))

    def numeric_columns(self) -> Array:
        """A column that is a third numbers is meant as numbers, and its faults are named when it is read."""
        return np.asarray(2 * self.numbers.sum(axis=0) >= self.words.sum(axis=0))


class CellError(ValueError):
    """The caller knows the row's number and the column's name."""

    def __init__(self, row: int, complaint: str) -> None:
        super().__init__(complaint)
        self.row = row


def _parse_numbers(text: Any, options: Options) -> Any:
    if options.decimal == "." and not options.thousands:
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    plain = _plain_numbers(text, options)
    is_word = np.asarray(plain.is_valid()) & ~matches(plain, NUMBER)
    if not is_word.any():
        return plain.cast(pa.float64())
    row = int(is_word.argmax())
    cell = text[row].as_py()
    remedy = f"Correct it, or leave the column out with {option('columns')}"
    if re.fullmatch(r"[-\d\s.,]+", cell):
        remedy = f"Say how numbers are written with {option('decimal')} and {option('thousands')}"
    raise CellError(row, f"{cell[:40]!r} is not a number. {remedy}")


def _parse_lists(text: Any) -> Any:
    inside = pc.utf8_trim(text, "[](){} \t\r\n")
    inside = pc.if_else(pc.is_in(pc.utf8_lower(inside), pa.array(MISSING)), None, inside)
    if (is_other := np.asarray(inside.is_valid()) & ~matches(text, _LIST)).any():
        row = int(is_other.argmax())
        raise CellError(row, f"{text[row].as_py()[:40]!r} is not a list of numbers, as other cells are")
    lists = pc.ascii_split_whitespace(pc.replace_substring(inside, ",", " "))
    try:
        values = _parse_numbers(lists.flatten(), Options())
    except CellError as error:
        row = pc.list_parent_indices(lists)[error.row].as_py()
        is_cut = lists.flatten()[error.row].as_py() == "..."
        raise CellError(
            row, "the list was cut short with ... when it was saved" if is_cut else str(error)
        ) from None
    return pa.ListArray.from_arrays(lists.offsets, values, mask=lists.is_null())


def _as_floats(column: Any) -> Array:
    return np.asarray(column if column.type == pa.float32() else column.cast(pa.float64(), safe=False))


def _lists_as_matrix(lists: Any) -> Array:
    present = np.asarray(lists.is_valid())
    lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
    width = max(1, int(lengths[present.argmax()]))
    if (odd := present & (lengths != width)).any():
        row = int(odd.argmax())
        raise CellError(row, f"the list has {lengths[row]} numbers, where others have {width}")
    values = _as_floats(lists.flatten()).reshape(-1, width)
    if present.all():
        return values
    matrix = np.full((len(lists), width), np.nan, values.dtype)
    matrix[present] = values
    return matrix


def as_numbers(column: Any, options: Options) -> Array:
    """A vector, or for a column of lists a matrix. NaN stands for what is missing."""
    if is_text(column.type):
        try:
            column = _parse_numbers(column, options)
        except CellError as error:
            if not matches(column.slice(error.row, 1), _LIST)[0]:
                raise
            column = _parse_lists(column)
    if not is_number(column.type.value_type if is_list(column.type) else column.type):
        raise CellError(0, f"it holds {column.type}, not numbers. Leave it out with {option('columns')}")
    return _lists_as_matrix(column) if is_list(column.type) else _as_floats(column)
