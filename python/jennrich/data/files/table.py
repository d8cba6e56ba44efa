"""What CSV and Parquet files have in common: named columns that arrive in batches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._checks import Array
from .options import Options

MISSING = ("", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none")
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


class Batch(NamedTuple):
    """
    Attributes:
        columns: Arrow arrays, by their position in the table.
        row_numbers: As a spreadsheet would show them, for error messages.
    """

    columns: dict[int, Any]
    row_numbers: Array


class Table(Protocol):
    names: list[str]
    has_names: bool
    head: Batch
    """The first rows of every column but those that are no part of the data, such as a frame's index."""

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]: ...


def is_text(column: Any) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_list(column: Any) -> bool:
    kind = column.type
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def plain_numbers(text: Any, options: Options) -> Any:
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


def classify(text: Any, options: Options) -> tuple[Array, Array]:
    """Which cells are numbers, and which are other text. The rest are missing."""
    matches = pc.match_substring_regex(plain_numbers(text, options), NUMBER)
    return np.asarray(matches.fill_null(False)), ~np.asarray(matches.fill_null(True))
