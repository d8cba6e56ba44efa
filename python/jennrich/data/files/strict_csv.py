"""Python's `csv`, which refuses the stray quotes that Arrow would let merge rows."""

from __future__ import annotations

import csv
import importlib.util
from collections.abc import Iterable
from math import inf
from typing import Any

from ..._checks import LARGEST_INT
from ..._messages import option
from .layout import Rows


def _private_csv_module() -> Any:
    """The limit on a cell's size belongs to the module, and the usual copy is shared with the caller."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(LARGEST_INT)
    return module


_csv = _private_csv_module()


def row_reader(lines: Iterable[str], delimiter: str, quotes: bool, *, strict: bool = True) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    return _csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict)


def take_rows(reader: Any, n_lines_before: int, *, n_rows: float = inf, n_lines: float = inf) -> Rows:
    """Rows until either limit is reached."""
    rows: Rows = []
    try:
        while len(rows) < n_rows and reader.line_num < n_lines and (row := next(reader, None)) is not None:
            rows.append(row)
    except _csv.Error as error:
        raise ValueError(
            f"by line {n_lines_before + reader.line_num} a quote is out of place ({error}). "
            f"If quotes are ordinary text here, use {option('quotes', False)}."
        ) from None
    return rows
