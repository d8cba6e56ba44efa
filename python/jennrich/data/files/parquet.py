"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .options import tidy
from .table import Batch

_BATCH_VALUES = 1 << 20


def _plain(column: Any) -> Any:
    if pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


class ParquetTable:
    has_names = True

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            schema, facts = file.schema_arrow, file.metadata
            if facts.num_rows == 0:
                group = None
            else:
                group = max(
                    (facts.row_group(i) for i in range(facts.num_row_groups)), key=lambda g: g.num_rows
                )
        self._fields, self.names = schema.names, [tidy(name) for name in schema.names]
        n_values = (
            1
            if group is None
            else sum(group.column(i).num_values for i in range(group.num_columns)) / group.num_rows
        )
        self._batch_rows = int(np.clip(_BATCH_VALUES / max(n_values, 1), 16, 1 << 16))
        own = [i for i, name in enumerate(self.names) if not name.startswith("__index_level_")]
        nothing = Batch({i: _plain(pa.array([], schema.types[i])) for i in own}, np.zeros(0, np.int64))
        self.head = next(self._read(own, 200), nothing)

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        return self._read(positions, self._batch_rows)

    def _open(self) -> Any:
        # With a buffer, a row group is decoded a page at a time, however large it is.
        return pq.ParquetFile(self._path, buffer_size=1 << 18, pre_buffer=False)

    def _read(self, positions: Sequence[int], n_rows: int) -> Iterator[Batch]:
        fields, first = {i: self._fields[i] for i in positions}, 1
        if len(set(fields.values())) < len(fields):
            raise ValueError("two of its columns have the same name")
        with self._open() as file:
            for batch in file.iter_batches(n_rows, columns=list(fields.values())):
                columns = {i: _plain(batch[name]) for i, name in fields.items()}
                yield Batch(columns, np.arange(first, first + len(batch)))
                first += len(batch)
