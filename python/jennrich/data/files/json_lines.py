"""JSON Lines: a record on each line, whose keys are the columns."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ..._messages import option
from . import streams
from .columns import listed, tidy
from .options import Options
from .table import HEAD_ROWS, Batch


def _exact_types(table: Any, text: str) -> Iterator[tuple[str, Any]]:
    """Arrow takes text that looks like a date for a time, and an id above 2^63 for a float."""
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_timestamp(field.type):
            yield field.name, pa.string()
        is_huge = field.type == pa.float64() and 2**63 <= (pc.max(column).as_py() or 0) <= 2**64
        if is_huge and not re.search(rf'"{re.escape(field.name)}"\s*:\s*(-|\d+[.eE])', text):
            yield field.name, pa.uint64()


def _parse(text: str) -> Any:
    if not text.lstrip().startswith("{"):  # bare vectors or strings
        text = "".join(f'{{"value": {line}}}\n' for line in text.split("\n") if line.strip())
    raw = pa.array([text], pa.large_string()).buffers()[2]

    def parse(schema: Any) -> Any:
        # Arrow gives each block to a thread, and a record of any length may lie across two.
        halves = pyarrow.json.ReadOptions(block_size=max(raw.size // 2 + 1, streams.BLOCK_CHARACTERS // 4))
        return pyarrow.json.read_json(
            pa.BufferReader(raw), halves, pyarrow.json.ParseOptions(explicit_schema=schema)
        )

    table = parse(None)
    exact = list(_exact_types(table, text))
    return parse(pa.schema(exact)).select(table.column_names) if exact else table


class JsonLinesTable:
    """Its columns are the keys of its first block. A record that lacks one has a missing value there.

    Args:
        text: The file's content, if it has been read already. Only then can others be joined to it.
    """

    has_names = True

    def __init__(self, path: Path, options: Options, text: str | None = None) -> None:
        self.paths, self._encoding = [path], options.encoding
        self._texts = None if text is None else [text]
        self.labels: set[int] = set()
        self._keys: list[str] = next((table.column_names for table in self._blocks()), [])
        self.names = [tidy(key) for key in self._keys]

    def join(self, path: Path, text: str) -> bool:
        if self._texts is None or not self._keys:
            return False
        self.paths.append(path)
        self._texts.append(text)
        return True

    def is_empty(self) -> bool:
        return not self._keys

    def head(self, positions: Sequence[int]) -> Any:
        return next(self.batches(positions)).columns.slice(0, HEAD_ROWS)

    def batches(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Batch]:
        keys, n_before = [self._keys[i] for i in positions], 0
        for table in self._blocks():
            present = set(table.column_names)
            if len(numeric) == len(self._keys) and (new := present.difference(self._keys)):
                raise ValueError(
                    f"only its later records have {listed(sorted(new))}. Choose with {option('columns')}"
                )
            columns = [table[key] if key in present else pa.nulls(len(table)) for key in keys]
            yield Batch(pa.table(columns, keys), np.arange(len(table)) + n_before + 1)
            n_before += len(table)

    def _blocks(self) -> Iterator[Any]:
        return (_parse(text) for text in self._text_blocks() if text.strip())

    def _text_blocks(self) -> Iterator[str]:
        if self._texts is not None:
            yield "\n".join(self._texts)
            return
        with streams.open_text(self.paths[0], self._encoding) as file:
            while text := streams.next_block(file):
                yield text
