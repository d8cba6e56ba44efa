"""Writing a table of results as CSV or Parquet."""

from __future__ import annotations

import io
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._messages import FileError
from .._outputs import replacing
from .._suffixes import BY_SUFFIX, KNOWN, Kind, split_suffixes
from ..data.files.cells import NUMBER, is_text

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# Each type, and what its writer puts after a whole number: pandas writes 2.0 where Arrow writes 2.
_SPELLINGS = [
    *(
        (kind, "")
        for kind in (pa.int64(), pa.uint64(), pa.date32(), pa.timestamp("s"), pa.bool_(), pa.float64())
    ),
    (pa.float64(), ".0"),
]


def _inert(column: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not is_text(column.type):
        return column
    is_formula = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def as_type(column: Any, kind: Any) -> Any:
    """Empty text becomes a missing value of any other type."""
    if is_text(column.type) and not is_text(kind):
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column.cast(kind)


def _spells_back(text: Any, kind: Any, after_whole: str) -> bool:
    try:
        spelt = as_type(text, kind).cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    if after_whole:
        spelt = pc.replace_substring_regex(spelt, r"^(-?\d+)$", rf"\1{after_whole}")
    return bool(pc.all(pc.equal(spelt, text), min_count=0).as_py())


def types_of_text(batches: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """For columns of a CSV file: the first type that loses nothing, so that 007 and 1.10 stay text."""
    fitting: dict[str, list[tuple[Any, str]]] = {}
    for batch in batches:
        for name, text in batch.items():
            fitting[name] = [each for each in fitting.get(name, _SPELLINGS) if _spells_back(text, *each)]
    return {name: fit[0][0] for name, fit in fitting.items() if 0 < len(fit) < len(_SPELLINGS)}


def _write_csv(delimiter: str, tables: Iterator[Any], write: Callable[[Any], object]) -> None:
    import pyarrow.csv

    for number, table in enumerate(tables):
        for field in table.schema:
            if pa.types.is_nested(field.type) or pa.types.is_binary(field.type):
                raise ValueError(f"column {field.name!r} holds {field.type}, which CSV cannot; write Parquet")
        safe = pa.table(list(map(_inert, table.columns)), _inert(pa.array(table.column_names)).to_pylist())
        text = io.BytesIO()
        pyarrow.csv.write_csv(
            safe, text, pyarrow.csv.WriteOptions(include_header=number == 0, delimiter=delimiter)
        )
        # Readers pass over blank lines, so a lone empty cell is written as a pair of quotes.
        write(re.sub(rb"(?m)^\n", b'""\n', text.getvalue()) if table.num_columns == 1 else text.getvalue())


def _write_text(delimiter: str, compression: str | None, tables: Iterator[Any], file: Any) -> None:
    if compression is None:
        _write_csv(delimiter, tables, file.write)
    elif compression == "xz":
        with lzma.open(file, "wb") as compressed:
            _write_csv(delimiter, tables, compressed.write)
    else:
        with pa.CompressedOutputStream(_Unclosed(file), compression) as compressed:
            _write_csv(delimiter, tables, compressed.write)


class _Unclosed(io.RawIOBase):
    """Arrow closes what it writes to, but the file has yet to be flushed and moved into place."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return int(self._file.write(data))


def _write_parquet(tables: Iterator[Any], file: Any) -> None:
    import pyarrow.parquet as pq

    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            if table.schema != first.schema:
                raise ValueError("the kept columns have different types in different kinds of file")
            writer.write_table(table)


def writer_for(path: str | None) -> Callable[[Iterator[Any], Any], None]:
    """A name that says nothing of its format gets CSV."""
    suffix, compression = split_suffixes(path or "")
    if BY_SUFFIX.get(suffix) is Kind.PARQUET and not compression:
        return _write_parquet
    is_parquet_inside = BY_SUFFIX.get(split_suffixes((path or "").rpartition(".")[0])[0]) is Kind.PARQUET
    if suffix in (".csv", ".tsv", ".txt") or not (suffix in KNOWN or is_parquet_inside):
        return partial(_write_text, "\t" if suffix == ".tsv" else ",", compression)
    raise FileError(path, "rows are written as .parquet, or as .csv or .tsv, which may be compressed")


def write_table(tables: Iterator[Any], path: str | None) -> None:
    """At least one table. A file appears only when it is complete."""
    with ExitStack() as stack:
        file = sys.stdout.buffer if path is None else stack.enter_context(replacing(path))
        writer_for(path)(tables, file)
        file.flush()
