"""Parquet files, with the index that pandas and Dask store in them and the keys in their folders' names."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._suffixes import split_suffixes
from .columns import folded, tidy
from .streams import open_bytes
from .table import HEAD_ROWS, Batch

# A batch of this many values stays in cache. Each column costs a call, so wide ones may be 8 times larger.
_BATCH_VALUES, _LEAST_BATCH_ROWS, _MOST_BATCH_ROWS = 1 << 20, 2048, 1 << 16
# With a buffer, a row group is decoded a page at a time, however large it is.
_BUFFER_BYTES = 1 << 18


class Partitions:
    """The keys in folder names like year=2020. pyarrow finds their types from all of the files."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = [str(path) for path in paths if "=" in str(path.parent)]

    @cached_property
    def _found(self) -> tuple[Any, dict[str, dict[str, Any]]]:
        if not self._paths:
            return pa.schema([]), {}
        import pyarrow.dataset as ds

        dataset = ds.dataset(self._paths, format="parquet", partitioning="hive")
        keys = [ds.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()]
        return dataset.partitioning.schema, dict(zip(self._paths, keys, strict=True))

    @property
    def names(self) -> list[str]:
        return list(self._found[0].names)

    def column(self, name: str, paths: Sequence[Path]) -> Any:
        """A value for each file."""
        schema, keys = self._found
        return pa.array([keys.get(str(path), {}).get(name) for path in paths], schema.field(name).type)


def _open(path: Path) -> Any:
    source = pa.OSFile(str(path))
    # A name like a.parquet.gz may mean that the pages are compressed, or the whole file.
    if split_suffixes(path)[1] and source.read(4) != b"PAR1":
        with source, open_bytes(path) as file:
            source = pa.BufferReader(file.read())
    return pq.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def small_parquet(path: Path) -> Any:
    """All of the file, unless it is much larger once decoded."""
    file = _open(path)
    facts = file.metadata
    return file.read(use_threads=False) if facts.num_rows * facts.num_columns <= _BATCH_VALUES else None


def _plain_type(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return kind.value_type
    if isinstance(kind, pa.FixedShapeTensorType):
        return kind.storage_type
    return pa.string() if pa.types.is_string_view(kind) else kind


def _plain(table: Any) -> Any:
    """Without the encodings that few of Arrow's functions take."""
    if all(_plain_type(kind) == kind for kind in set(table.schema.types)):
        return table
    return table.cast(pa.schema([(field.name, _plain_type(field.type)) for field in table.schema]))


def _index_of(schema: Any) -> tuple[set[str], dict[str, Any] | None]:
    """The columns that hold a frame's index, and a named range, which takes no column."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [part for part in index if isinstance(part, dict) and part.get("name") is not None]
    stored = {part for part in index if isinstance(part, str)}
    stored.update(name for name in schema.names if name.startswith("__index_level_"))
    return stored, ranges[0] if ranges else None


class ParquetTable:
    """
    Args:
        wanted: Folded names. Partition keys are looked for only if the file itself lacks one of these.
        content: All of the file, if it has been read already. Only then can others be joined to it.
    """

    has_names = True

    def __init__(
        self, path: Path, wanted: Collection[str], partitions: Partitions, content: Any = None
    ) -> None:
        self.paths, self._partitions = [path], partitions
        self._parts = None if content is None else [content]
        self._file = _open(path) if content is None else None
        self._schema = self._file.schema_arrow if self._file else content.schema

        index, self._range = _index_of(self._schema)
        fields = self._schema.names
        self._n_stored = len(fields)
        if self._range and str(self._range["name"]) not in fields:
            fields.append(str(self._range["name"]))
        if wanted and not set(map(folded, fields)).issuperset(name for name in wanted if "[" not in name):
            fields += [name for name in partitions.names if name not in fields]
        self._fields, self.names = fields, [tidy(name) for name in fields]
        self.labels = {i for i, name in enumerate(fields) if name in index or i >= self._n_stored}

    def join(self, path: Path, content: Any) -> bool:
        """Adds another file's rows, if it has the same columns."""
        if self._parts is None or self._range or not content.schema.equals(self._schema):
            return False
        self.paths.append(path)
        self._parts.append(content)
        return True

    def is_empty(self) -> bool:
        return not (self._file.metadata.num_rows if self._file else sum(map(len, self._parts or ())))

    def head(self, positions: Sequence[int]) -> Any:
        """Floats show all that matters by their type, so nulls stand in for them, undecoded."""
        types = self._schema.types
        others = [i for i in positions if not pa.types.is_floating(types[i])]
        found = (
            next(self._read(others, HEAD_ROWS)).columns.slice(0, HEAD_ROWS).columns if others else [[None]]
        )
        columns = dict(zip(others, found, strict=False))
        nulls = pa.nulls(len(found[0]), pa.float64())
        return pa.table([columns.get(i, nulls) for i in positions], list(map(str, positions)))

    def batches(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Batch]:
        return self._read(positions, self._batch_rows())

    def _batch_rows(self) -> int:
        if self._file is None or self._file.metadata.num_rows == 0:
            return _MOST_BATCH_ROWS
        width = self._n_stored
        if any(map(pa.types.is_nested, set(self._schema.types))):
            groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
            group = max(groups, key=lambda group: group.num_rows)
            width += sum(group.column(i).num_values for i in range(group.num_columns)) // group.num_rows
        least = min(_LEAST_BATCH_ROWS, 8 * _BATCH_VALUES // width + 1)
        return min(max(_BATCH_VALUES // width, least), _MOST_BATCH_ROWS)

    def _read(self, positions: Sequence[int], batch_rows: int) -> Iterator[Batch]:
        fields = [self._fields[i] for i in positions]
        if len(set(self._fields)) < len(self._fields):
            raise ValueError("two of its columns have the same name")
        stored = [self._fields[i] for i in positions if i < self._n_stored]
        if self._file is None:
            tables = iter([pa.concat_tables(self._parts).select(stored)])
        else:
            tables = (
                pa.Table.from_batches([part]) for part in self._file.iter_batches(batch_rows, columns=stored)
            )
        n_before = 0
        for table in tables:
            rows = np.arange(n_before, n_before + len(table))
            n_before += len(rows)
            for position in positions if len(stored) < len(fields) else ():
                if position >= self._n_stored:
                    table = table.append_column(self._fields[position], self._implied(position, rows))
            if len(rows):
                yield Batch(_plain(table if table.column_names == fields else table.select(fields)), rows + 1)

    def _implied(self, position: int, rows: Any) -> Any:
        """A column that is not stored."""
        name = self._fields[position]
        if self._range and name == str(self._range["name"]):
            return pa.array(self._range["start"] + self._range["step"] * rows)
        lengths = [len(part) for part in self._parts or [rows]]
        return self._partitions.column(name, self.paths).take(np.repeat(np.arange(len(lengths)), lengths))
