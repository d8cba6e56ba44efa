"""A table's columns as a matrix of numbers, with nothing dropped or reinterpreted silently."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..._checks import Array
from ..._messages import option
from .cells import CellError, as_numbers, is_text, matches
from .choice import default_features
from .columns import columns_behind, folded, listed, locate
from .delimited import DelimitedTable
from .options import Options
from .pieces import Piece, Request
from .table import Batch, Table

_TOTAL = r"(?i)^\s*(grand |sub-?)?(total|totals|sum|all):?\s*$"
# A spreadsheet shows rounded values, but sums the exact ones.
_TOTAL_ROUNDING = 1e-3
# Fewer numbers than this could equal the header by chance.
_LEAST_REPEATED = 8


def _matrix(columns: Any, names: list[str], row_numbers: Array, options: Options) -> tuple[Array, list[str]]:
    """The numbers, with NaN for what is missing, and a name for each of their columns."""
    types = set(columns.schema.types)
    if all(pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64()) for kind in types):
        batches = columns.combine_chunks().to_batches()
        parts = [batch.to_tensor(null_to_nan=True, row_major=False).to_numpy() for batch in batches]
        return parts[0] if len(parts) == 1 else np.concatenate(parts), names

    parts, feature_names = [], []
    for name, column in zip(names, columns.columns, strict=True):
        try:
            part = as_numbers(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks(), options)
        except CellError as error:
            raise ValueError(f"row {row_numbers[error.row]}, column {name!r}: {error}") from None
        parts.append(part.reshape(len(part), -1))
        feature_names += [name] if part.ndim == 1 else [f"{name}[{j}]" for j in range(part.shape[1])]
    return parts[0] if len(parts) == 1 else np.concatenate([part.T for part in parts]).T, feature_names


def _complete_rows(
    rows: Array, names: list[str], batch: Batch, options: Options, *, allow_gaps: bool
) -> Array | None:
    """None for all. Only a row of bare delimiters is left out unasked."""
    if (finite := np.isfinite(rows)).all():
        return None
    if allow_gaps:
        finite = ~np.isinf(rows)
        if batch.blank is not None:
            finite[batch.blank] = False
    complete = np.asarray(finite.all(axis=1))
    excused = complete if batch.blank is None else complete | batch.blank
    if options.drop_incomplete or excused.all():
        return complete
    row = excused.argmin()
    column = finite[row].argmin()
    if len(rows) > 1 and complete.sum() < finite.any(axis=1).sum() and not finite[:, column].any():
        raise ValueError(f"column {names[column]!r} has no values. Leave it out with {option('columns')}")
    raise ValueError(
        f"row {batch.row_numbers[row]}, column {names[column]!r}: the value is "
        f"{'missing' if np.isnan(rows[row, column]) else 'infinite'}. "
        f"Fill it in, or use {option('drop_incomplete', True)}"
    )


def _header_of_numbers(names: list[str]) -> Array | None:
    """Appending to a file can repeat its header, which then passes for a row."""
    try:
        return np.array(names, np.float64) if len(names) >= _LEAST_REPEATED else None
    except ValueError:
        return None


class _Totals:
    """Finds a row that is labelled as a total, and is the sum of some rows just above it."""

    def __init__(self) -> None:
        self._earlier: Any = 0.0

    def check(self, labels: Any, rows: Array, row_numbers: Array) -> None:
        for at in np.flatnonzero(matches(labels, _TOTAL)):
            sums = np.nancumsum(np.vstack([rows[:at][::-1], self._earlier + np.zeros(rows.shape[1])]), axis=0)
            agreeing = np.isclose(sums, rows[at], rtol=_TOTAL_ROUNDING) & (sums != 0)
            if (3 * agreeing.sum(axis=1) >= rows.shape[1]).any():
                raise ValueError(f"row {row_numbers[at]} holds the totals of the rows above it; delete it")
        self._earlier = self._earlier + np.nansum(rows, axis=0)


class FeatureReader:
    """The first table with rows settles which columns are the features. Later ones must have the same."""

    def __init__(self, options: Options, request: Request, *, allow_gaps: bool) -> None:
        self._options, self._request = options, request
        self._allows_gaps = allow_gaps and not options.drop_incomplete
        self._first: Table | None = None
        self._positions: list[int] = []

    def prepare(self, table: Table) -> Iterator[Piece]:
        kept = locate(self._request.keep, table.names)
        positions = self._features(table, kept)
        if self._first is None or (table.has_names and not self._first.has_names):
            self._first, self._positions = table, positions
        return self._pieces(table, positions, kept)

    def _features(self, table: Table, kept: list[int]) -> list[int]:
        first, chosen, names = self._first, self._options.columns, self._request.feature_names
        if first and first.names == table.names:
            return self._positions
        if first and first.has_names and table.has_names:
            if chosen is None and names is None:
                _check_same_columns(table, first)
            return locate([first.names[i] for i in self._positions], table.names, by_number=False)
        if first and len(first.names) == len(table.names):
            return self._positions
        if chosen is not None:
            positions = locate(chosen, table.names)
            if len(set(positions)) < len(positions):
                raise ValueError(f"{option('columns')} gives one column twice")
            return positions
        if names is not None and table.has_names:
            return locate(columns_behind(names, table.names), table.names, by_number=False)

        left_out = table.labels.union(kept)
        positions = [i for i in range(len(table.names)) if i not in left_out]
        if not positions:
            raise ValueError("it has no column that could be a feature")
        head = table.head(positions)
        return default_features(
            table, positions, head, self._options, names_are_words=self._request.is_counts
        )

    def _pieces(self, table: Table, positions: list[int], kept: list[int]) -> Iterator[Piece]:
        names = [table.names[i] for i in positions]
        totals = _Totals() if isinstance(table, DelimitedTable) and 0 not in positions else None
        wanted = list(dict.fromkeys([*positions, *kept, *([0] if totals else [])]))
        header, n_blank = _header_of_numbers(names), 0
        for batch in table.batches(wanted, set(positions).difference(kept)):
            features = batch.columns if wanted == positions else batch.columns.select(range(len(positions)))
            rows, feature_names = _matrix(features, names, batch.row_numbers, self._options)
            if totals and is_text(batch.columns[wanted.index(0)].type):
                totals.check(batch.columns[wanted.index(0)], rows, batch.row_numbers)
            if (
                header is not None
                and len(header) == rows.shape[1]
                and (again := (rows == header).all(axis=1)).any()
            ):
                raise ValueError(f"row {batch.row_numbers[again.argmax()]} repeats the header; delete it")
            complete = _complete_rows(rows, feature_names, batch, self._options, allow_gaps=self._allows_gaps)
            n_blank += 0 if batch.blank is None else int(batch.blank.sum())
            yield Piece(
                rows if complete is None else rows[complete],
                str(table.paths[0]),
                names=tuple(feature_names) if table.has_names else None,
                kept={table.names[i]: batch.columns[wanted.index(i)] for i in kept},
                complete=complete,
            )
        if n_blank and not self._options.drop_incomplete:
            place = listed([str(path) for path in table.paths], 1)
            warnings.warn(f"{place}: skipped {n_blank} row(s) that hold only separators", stacklevel=1)


def _check_same_columns(table: Table, first: Table) -> None:
    def data_columns(of: Table) -> Sequence[str]:
        return [name for i, name in enumerate(of.names) if i not in of.labels]

    own, expected = data_columns(table), data_columns(first)
    if sorted(map(folded, own)) != sorted(map(folded, expected)):
        raise ValueError(f"it has the columns {listed(own)}, but {first.paths[0]} has {listed(expected)}")
