"""A table's columns as a matrix of numbers, with nothing dropped or reinterpreted silently."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._checks import Array
from .delimited import DelimitedTable
from .options import Options, listed, locate
from .paths import is_parquet, suffix_of
from .table import Batch, Table, classify, is_list, is_text, plain_numbers

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index)$|^unnamed: 0$)|[a-z]I[dD]$")
_TOTAL = r"^\s*(grand )?(total|totals|sum):?\s*$"


def open_table(path: Path, options: Options, expected: Sequence[str | int] = ()) -> Table:
    if is_parquet(path):
        from .parquet import ParquetTable

        return ParquetTable(path)
    if suffix_of(path) in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".zip", ".mat", ".h5", ".feather"):
        raise ValueError(f"{suffix_of(path)} files are not read; save it as CSV, Parquet or .npy")
    return DelimitedTable(path, options, expected)


def columns_behind(feature_names: Sequence[str], names: Sequence[str]) -> list[str]:
    """The features of a list column `x` are named `x[0]`, `x[1]` and so on."""
    known = set(names)
    return list(
        dict.fromkeys(name if name in known else re.sub(r"\[\d+\]$", "", name) for name in feature_names)
    )


def _is_numeric(column: Any, options: Options) -> bool:
    if is_text(column):  # a column with any digits in front is meant as numbers, and any fault is named later
        numbers, words = classify(column, options)
        spelt_otherwise = np.asarray(
            pc.match_substring_regex(column, r"^\s*-?\d[\d.\pZ]*,[\d.,]+\s*$").fill_null(False)
        )
        return bool((numbers | spelt_otherwise).sum() >= words.sum() / 2)
    kind = column.type.value_type if is_list(column) else column.type
    return any(
        test(kind)
        for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    )


def _is_id(name: str, column: Any) -> bool:
    """Whole numbers that are named as ids are, count the rows, or run upwards and hardly repeat."""
    if is_text(column):
        column = pc.utf8_trim_whitespace(column)
        if not pc.all(pc.match_substring_regex(column, r"^\d+(\.0)?$")).as_py():
            return False
    elif not pa.types.is_integer(column.type):
        return False
    if _ID_NAME.search(name) and not name.casefold().endswith(" index"):
        return True
    values = np.asarray(column.cast(pa.float64(), safe=False))
    steps = np.diff(values)
    counts_rows = len(steps) >= 4 and bool((steps == 1).mean() > 0.9)
    return counts_rows or (
        len(steps) >= 20 and (steps > 0).mean() > 0.8 and len(np.unique(values)) > 0.9 * len(values)
    )


def _default_columns(path: Path, table: Table, options: Options) -> list[int]:
    columns, names = table.head.columns, table.names
    lists = [i for i, column in columns.items() if is_list(column) and _is_numeric(column, options)]
    if len(lists) == 1 and not any(pa.types.is_floating(column.type) for column in columns.values()):
        if others := [names[i] for i in columns if i != lists[0]]:
            warnings.warn(
                f"{path}: using the list column {names[lists[0]]!r}, and not {listed(others)}", stacklevel=1
            )
        return lists
    texts = [i for i, column in columns.items() if not _is_numeric(column, options)]
    labels = [
        "index" if name == "column1" and table.has_names else name for name in names
    ]  # as pandas writes it
    ids = [i for i, column in columns.items() if i not in texts and _is_id(labels[i], column)]
    causes = [f"{listed([names[i] for i in texts])}: not numbers"] * bool(texts)
    causes += [f"{listed([names[i] for i in ids])}: probably ids"] * bool(ids)
    if len(lists) > 1:
        causes.append(f"{listed([names[i] for i in lists])}: several lists")
    if causes:
        rest = np.array([i + 1 for i in columns if i not in texts and i not in ids])
        runs = np.split(rest, np.flatnonzero(np.diff(rest) > 1) + 1) if len(rest) else []
        spans = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        remedy = f"; the others are columns={spans}" if spans else ""
        raise ValueError(f"not every column is a feature ({'; '.join(causes)}). Choose with columns={remedy}")
    return list(columns)


def _parse(column: Any, name: str, row_numbers: Array, options: Options) -> Any:
    if options.decimal == "." and not options.thousands:
        try:
            return column.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    if (words := classify(column, options)[1]).any():
        cell = column[int(words.argmax())].as_py()
        remedy = "Correct it, or leave the column out with columns="
        if re.fullmatch(r"[-\d\s.,]+", cell):
            remedy = "Say how numbers are written with decimal= and thousands="
        raise ValueError(
            f"row {row_numbers[words.argmax()]}, column {name!r}: {cell[:40]!r} is not a number. {remedy}"
        )
    return plain_numbers(column, options).cast(pa.float64())


def _as_matrix(column: Any, name: str, row_numbers: Array, options: Options) -> Array:
    """NaN stands for what is missing."""
    if is_text(column):
        column = _parse(column, name, row_numbers, options)
    elif not _is_numeric(column, options):
        raise ValueError(f"column {name!r} holds {column.type}, not numbers. Leave it out with columns=")
    values = column.flatten() if is_list(column) else column
    values = np.asarray(values if values.type == pa.float32() else values.cast(pa.float64(), safe=False))
    if not is_list(column):
        return values[:, None]
    present = np.asarray(column.is_valid())
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    width = int(lengths[present.argmax()]) if present.any() else 0
    if (odd := present & (lengths != width)).any():
        raise ValueError(
            f"row {row_numbers[odd.argmax()]}, column {name!r}: "
            f"the list has {lengths[odd.argmax()]} numbers, where others have {width}"
        )
    if present.all():
        return values.reshape(len(column), width)
    matrix = np.full((len(column), max(width, 1)), np.nan, values.dtype)
    matrix[present] = values.reshape(-1, max(width, 1))
    return matrix


class Piece(NamedTuple):
    """
    Attributes:
        complete: Which of the batch's rows are in `rows`, or None for all.
    """

    rows: Any
    names: tuple[str, ...] | None = None
    batch: Batch | None = None
    complete: Array | None = None


def _piece(table: Table, batch: Batch, positions: list[int], options: Options) -> Piece:
    parts = [_as_matrix(batch.columns[i], table.names[i], batch.row_numbers, options) for i in positions]
    names: list[str] = []
    for i, part in zip(positions, parts, strict=True):
        names += (
            [f"{table.names[i]}[{j}]" for j in range(part.shape[1])]
            if is_list(batch.columns[i])
            else [table.names[i]]
        )
    rows = parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T
    piece = Piece(rows, tuple(names) if table.has_names else None, batch)
    if (finite := np.isfinite(rows)).all():
        return piece
    complete = np.asarray(finite.all(axis=1))
    if not options.drop_incomplete:
        row = complete.argmin()
        column = finite[row].argmin()
        if len(rows) > 1 and not finite[:, column].any():
            raise ValueError(f"column {names[column]!r} has no values. Leave it out with columns=")
        raise ValueError(
            f"row {batch.row_numbers[row]}, column {names[column]!r}: the value is "
            f"{'missing' if np.isnan(rows[row, column]) else 'infinite'}. "
            "Fill it in, or use drop_incomplete=True"
        )
    return piece._replace(rows=rows[complete], complete=complete)


def _refuse_totals(label: Any, last: Piece, sums: Array) -> None:
    """`sums` are over all rows, so they are twice a row of totals."""
    is_labelled = len(last.rows) and re.match(_TOTAL, label[-1].as_py(), re.IGNORECASE)
    if is_labelled and last.batch and np.isclose(sums, 2 * last.rows[-1], rtol=1e-3).any():
        raise ValueError(f"row {last.batch.row_numbers[-1]} holds the totals of the rows above it; delete it")


def read_features(
    path: Path,
    table: Table,
    options: Options,
    feature_names: Sequence[str] | None = None,
    extra: Sequence[int] = (),
) -> Iterator[Piece]:
    """The columns that `options` chooses, or else those behind `feature_names`, or else all.

    Args:
        extra: Columns that are no features, but are wanted in each piece's batch.
    """
    if options.columns is not None:
        positions = locate(options.columns, table.names)
    elif feature_names is not None and table.has_names:
        positions = locate(columns_behind(feature_names, table.names), table.names)
    else:
        for position in extra:
            table.head.columns.pop(position, None)
        positions = _default_columns(path, table, options)
    is_spreadsheet, sums, piece = isinstance(table, DelimitedTable), np.zeros(1), None
    for batch in table.batches([*positions, *extra, *[0] * is_spreadsheet]):
        piece = _piece(table, batch, positions, options)
        sums = sums + piece.rows.sum(axis=0) if is_spreadsheet else sums
        yield piece
    if piece and piece.batch and is_spreadsheet:
        _refuse_totals(piece.batch.columns[0], piece, sums)
