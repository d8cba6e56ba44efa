"""Reading a run of tables, with small files joined so that each costs little more than opening it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ..._suffixes import Kind
from .columns import folded
from .delimited import DelimitedTable
from .json_lines import JsonLinesTable
from .layout import Known
from .options import Options
from .parquet import ParquetTable, Partitions, small_parquet
from .paths import in_groups
from .streams import naming, small_text
from .table import Table

Result = TypeVar("Result")

# Joining stops here, since small files can be large once they are decompressed.
_JOINED_BYTES = 1 << 25


class Tables:
    """
    Args:
        paths: All of the files, which share their partition keys.
        wanted: The columns that the caller will ask for.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: Options,
        wanted: Iterable[str | int],
        *,
        wants_text: bool = False,
    ) -> None:
        self._options, self._partitions = options, Partitions(paths)
        self._known = Known(
            frozenset(folded(name) for name in wanted if isinstance(name, str)), None, wants_text
        )
        self._wanted = self._known.names

    def read(
        self, paths: Sequence[Path], kind: Kind, prepare: Callable[[Table], Iterator[Result]]
    ) -> Iterator[Result]:
        """`prepare` checks a table's columns at once, and returns an iterator that reads its rows."""
        for group in in_groups(paths):
            for table in self._joined(group, kind):
                with naming(table.paths[0]):
                    if table.is_empty():
                        continue
                    results = prepare(table)
                    self._learn_from(table)
                    if len(table.paths) == 1:
                        yield from results
                        continue
                try:
                    all_results = list(results)
                except ValueError:
                    # Alone, the files say which of them is at fault, and in which row.
                    for path in table.paths:
                        yield from self.read([path], kind, prepare)
                else:
                    yield from all_results

    def _learn_from(self, table: Table) -> None:
        """The first table shows whether the others have a header."""
        if self._known.has_names is None:
            names = map(folded, table.names if table.has_names else ())
            self._known = self._known._replace(
                names=frozenset(names) or self._wanted, has_names=table.has_names
            )

    def _joined(self, group: Sequence[Path], kind: Kind) -> Iterator[Table]:
        table, n_bytes = None, 0
        for path in group:
            content, size = self._content(path, kind) if len(group) > 1 else (None, 0)
            n_bytes += size
            if table and content is not None and n_bytes < _JOINED_BYTES and table.join(path, content):
                continue
            if table:
                yield table
            table, n_bytes = self._open(path, kind, content), size
        if table:
            yield table

    def _content(self, path: Path, kind: Kind) -> tuple[Any, int]:
        with naming(path):
            if kind is Kind.PARQUET:
                table = small_parquet(path)
                return table, 0 if table is None else table.get_total_buffer_size()
            text = small_text(path, self._options.encoding)
            return text, len(text or "")

    def _open(self, path: Path, kind: Kind, content: Any) -> Table:
        with naming(path):
            if kind is Kind.PARQUET:
                return ParquetTable(path, self._wanted, self._partitions, content)
            if kind is Kind.JSON_LINES:
                return JsonLinesTable(path, self._options, content)
            return DelimitedTable(
                path, self._options, self._known, content, is_word2vec=kind is Kind.WORD2VEC
            )
