"""Writing a table of results as CSV or Parquet."""

from __future__ import annotations

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._atomic import replacing
from ..data.files.paths import is_parquet
from ..data.files.table import NUMBER, is_text

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_TYPES = (pa.int64(), pa.uint64(), pa.date32(), pa.timestamp("s"), pa.bool_(), pa.float64())


def _inert(column: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not is_text(column):
        return column
    is_formula = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def as_type(text: Any, kind: Any) -> Any:
    return pc.if_else(pc.equal(text, ""), None, text).cast(kind)


def _holds_exactly(kind: Any, text: Any) -> bool:
    try:
        spelt = as_type(text, kind).cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
    if kind == pa.float64():
        text = pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
    return bool(pc.all(pc.equal(spelt, text), min_count=0).as_py())


def types_of_text(batches: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """For columns of a CSV file: the first type that loses nothing, so that 007 stays text."""
    fitting: dict[str, list[Any]] = {}
    for batch in batches:
        for name, text in batch.items():
            fitting[name] = [kind for kind in fitting.get(name, _TYPES) if _holds_exactly(kind, text)]
    return {name: kinds[0] for name, kinds in fitting.items() if 0 < len(kinds) < len(_TYPES)}


def _write_csv(batches: Iterator[Any], file: Any) -> None:
    import pyarrow.csv

    for number, batch in enumerate(batches):
        for field in batch.schema:
            if pa.types.is_nested(field.type) or pa.types.is_binary(field.type):
                raise ValueError(
                    f"column {field.name!r} holds {field.type}, which CSV cannot; write Parquet instead"
                )
        safe = pa.record_batch(
            [_inert(column) for column in batch.columns], _inert(pa.array(batch.schema.names)).to_pylist()
        )
        pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=number == 0))


def _write_parquet(batches: Iterator[Any], file: Any) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            if batch.schema != first.schema:
                raise ValueError("the kept columns have different types in different files")
            writer.write_batch(batch)


def write_table(batches: Iterator[Any], path: str | None) -> None:
    """At least one batch. A file appears only when it is complete."""
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer if path is None else stack.enter_context(replacing(path))
        if path is not None and path.lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file))
        (_write_parquet if is_parquet(path) else _write_csv)(batches, file)
        file.flush()
