"""CSV and its relatives. Arrow parses plain, regular lines, and Python's stricter `csv` all others."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import streams
from .cells import matches
from .layout import Known, Layout, Rows, find_layout, is_blank, is_comment, likeliest_delimiter, ragged
from .options import Options
from .strict_csv import row_reader, take_rows
from .table import HEAD_ROWS, Batch

# Of very wide rows, fewer than HEAD_ROWS are judged: about this many cells, of some 16 characters each.
_HEAD_CELLS, _LEAST_HEAD_ROWS = 1 << 14, 25
# Arrow gives each block to a thread.
_ARROW_BLOCK_BYTES = 1 << 21


class DelimitedTable:
    """
    Args:
        text: The file's content, if it has been read already. Only then can others be joined to it.
        is_word2vec: The first line has the number of rows and their width, and each row starts with a word.
    """

    def __init__(
        self,
        path: Path,
        options: Options,
        known: Known,
        text: str | None = None,
        *,
        is_word2vec: bool = False,
    ) -> None:
        self.paths, self._options = [path], options
        self._texts = None if text is None else [text]
        self._n_declared: int | None = None
        self._first_lines: list[str] | None = None
        with self._open() as file:
            lines = file.readlines(16 * _HEAD_CELLS)[:HEAD_ROWS]
            if len(lines) < _LEAST_HEAD_ROWS:
                lines += islice(file, _LEAST_HEAD_ROWS - len(lines))
            streams.checked("".join(lines[:1]))
        layout = self._word2vec_layout(lines[0]) if is_word2vec else self._find_layout(lines, known)
        self._layout = layout = layout or Layout(",", True, 0, len(lines), None)

        header = layout.header or [""] * layout.width
        self._has_rows = layout.n_above < len(lines)
        self.names = [name or f"column{i + 1}" for i, name in enumerate(header)]
        self.has_names = layout.header is not None and not is_word2vec
        self._void = range(layout.width - layout.n_void, layout.width)
        self.labels = {*self._void, *range(layout.n_row_names)}

    def _word2vec_layout(self, first_line: str) -> Layout:
        self._n_declared, width = map(int, first_line.split())
        return Layout(" ", False, width + 1, 1, ["word"] + [""] * width, n_row_names=1)

    def _find_layout(self, lines: list[str], known: Known) -> Layout | None:
        options = self._options
        is_quoted = options.quotes and all(line.startswith('"') for line in lines[:2])
        delimiter = options.delimiter or likeliest_delimiter(
            lambda mark: list(row_reader(lines, mark, options.quotes, strict=False)), is_quoted, options
        )
        with self._open() as file:
            rows = take_rows(
                row_reader(file, delimiter, options.quotes), options.skip_rows, n_rows=len(lines)
            )
        return find_layout(rows, delimiter, is_quoted, options, known)

    def join(self, path: Path, text: str) -> bool:
        """Adds another file's rows, if it starts as this one does."""
        layout = self._layout
        if self._texts is None or self._n_declared is not None or not self._has_rows:
            return False
        if layout.quotes and self._texts[-1].count('"') % 2:  # it would run on into the next file
            return False
        if self._first_lines is None:
            with self._open() as file:
                count = self._pass_header(file)
            self._first_lines = list(islice(io.StringIO(self._texts[0], newline=""), count + 1))
        file = io.StringIO(text, newline="")
        lines = list(islice(file, len(self._first_lines)))
        if not _start_alike(lines, self._first_lines, has_header=layout.header is not None):
            return False
        self.paths.append(path)
        self._texts[-1] = self._texts[-1].rstrip("\r\n") + "\n"
        self._texts.append(lines[-1] + file.read())
        return True

    def is_empty(self) -> bool:
        return not self._layout.width or self._first_rows([0], 1) is None

    def head(self, positions: Sequence[int]) -> Any:
        n_rows = max(_LEAST_HEAD_ROWS, min(HEAD_ROWS, _HEAD_CELLS // self._layout.width))
        return self._first_rows(positions, n_rows)

    def _first_rows(self, positions: Sequence[int], count: int) -> Any:
        with self._open() as file:
            n_before = self._pass_header(file)
            reader = row_reader(file, self._layout.delimiter, self._layout.quotes)
            n_rows = self._layout.n_above
            while rows := take_rows(reader, n_before, n_rows=count):
                if batch := self._batch_of(rows, n_rows, positions):
                    return batch.columns
                n_rows += len(rows)
        return None

    def batches(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Batch]:
        layout, n_data_rows = self._layout, 0
        unused_void = [position for position in self._void if position not in positions]
        wanted = [*positions, *unused_void]
        with self._open() as file:
            n_rows, n_lines = layout.n_above, self._pass_header(file)
            text = streams.next_block(file)
            while text:
                if batch := self._parse_with_arrow(text, n_rows, wanted, numeric):
                    n_rows += len(batch.row_numbers)
                    n_lines += len(batch.row_numbers)
                    text = streams.next_block(file)
                else:
                    # A quoted cell may run on past the last of these lines.
                    lines = io.StringIO(text, newline="").readlines()
                    reader = row_reader(chain(lines, file), layout.delimiter, layout.quotes)
                    rows = take_rows(reader, n_lines, n_lines=len(lines))
                    text = streams.next_block(file)
                    while not text and rows and not rows[-1]:  # blank lines at the end of the file
                        rows.pop()
                    batch = self._batch_of(rows, n_rows, wanted)
                    n_rows += len(rows)
                    n_lines += reader.line_num
                if batch:
                    n_data_rows += len(batch.row_numbers)
                    yield _without_void(batch, len(positions))
        if self._n_declared not in (None, n_data_rows):
            raise ValueError(f"it declares {self._n_declared:,} vectors, but holds {n_data_rows:,}")

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        if self._texts is None:
            opened: Any = streams.open_text(self.paths[0], self._options.encoding, newline="")
        else:
            opened = nullcontext(io.StringIO("".join(self._texts), newline=""))
        with opened as file:
            for _ in islice(file, self._options.skip_rows):
                pass
            yield file

    def _pass_header(self, file: TextIO) -> int:
        """Returns the number of lines that have been read."""
        reader = row_reader(file, self._layout.delimiter, self._layout.quotes)
        take_rows(reader, self._options.skip_rows, n_rows=self._layout.n_above)
        return self._options.skip_rows + int(reader.line_num)

    def _parse_with_arrow(
        self, text: str, n_before: int, positions: list[int], numeric: Collection[int]
    ) -> Batch | None:
        """None unless each line is a full row. Arrow would merge rows at a stray quote."""
        layout, options = self._layout, self._options
        if not layout.delimiter.isascii() or (
            layout.delimiter == " " and layout.has_comments and "#" in text
        ):
            return None
        if layout.delimiter == " " and (" \n" in text or "  " in text or text.startswith(" ")):
            if layout.quotes and '"' in text:
                return None
            text = re.sub(r"(?m)^ | $", "", re.sub(r"  +", " ", text))
        block = pa.array([text], pa.large_string())
        if layout.quotes and '"' in text and not matches(block, _well_quoted(layout.delimiter))[0]:
            return None

        plain = options.decimal.isascii() and not options.thousands
        types = {str(i): pa.float64() if plain and i in numeric else pa.string() for i in positions}
        n_lines = (text.count("\n") or text.count("\r")) + (text[-1:] not in "\r\n")
        try:
            table = pyarrow.csv.read_csv(
                block.buffers()[2],
                pyarrow.csv.ReadOptions(
                    block_size=_ARROW_BLOCK_BYTES, column_names=list(map(str, range(layout.width)))
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.delimiter, quote_char='"' if layout.quotes else False
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    decimal_point=options.decimal if plain else ".",
                    column_types=types,
                    include_columns=list(types),
                    null_values=["", "NA"],
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != n_lines:
            return None
        if layout.delimiter != " " and " " in text:
            trimmed = [pc.ascii_ltrim(c, " ") if c.type == pa.string() else c for c in table.columns]
            table = pa.table(trimmed, table.column_names)
        may_be_blank = table[0].null_count or (
            table[0].type == pa.string() and pc.min(table[0]).as_py() == ""
        )
        if may_be_blank and matches(block, _blank_row(layout.delimiter))[0]:
            return None
        return Batch(table, np.arange(n_lines) + n_before + options.skip_rows + 1)

    def _batch_of(self, rows: Rows, n_before: int, positions: Sequence[int]) -> Batch | None:
        """Blank lines and comments are left out, but rows of bare delimiters keep their place."""
        layout = self._layout
        kept, numbers, blank = [], [], []
        for number, row in enumerate(rows, n_before + self._options.skip_rows + 1):
            is_empty = layout.width > 1 and is_blank(row)
            if (is_empty and len(row) < 2) or (
                layout.has_comments and is_comment(row, layout.delimiter, layout.width)
            ):
                continue
            if is_empty or not row:  # in a single column, a blank line is an empty cell
                row = [""] * layout.width
            if len(row) != layout.width:
                raise ragged(row, number, layout.width, layout.delimiter)
            kept.append(row)
            numbers.append(number)
            blank.append(is_empty)
        if not kept:
            return None
        columns = list(zip(*kept, strict=True))
        table = pa.table([pa.array(columns[i], pa.string()) for i in positions], list(map(str, positions)))
        return Batch(table, np.array(numbers), np.array(blank) if any(blank) else None)


def _start_alike(lines: list[str], others: list[str], *, has_header: bool) -> bool:
    """For two files' lines up to the first row of data. Only their comments may differ."""
    if len(lines) != len(others):
        return False
    above = list(zip(lines[:-1], others[:-1], strict=True))
    if not all(a == b or (a.startswith("# ") and b.startswith("# ")) for a, b in above):
        return False
    # Without a header, a first row that is spelt otherwise must be judged for itself.
    return lines[-2] == others[-2] if has_header else ("." in lines[-1]) == ("." in others[-1])


def _well_quoted(delimiter: str) -> str:
    """A pattern for lines in which a cell that starts with a quote ends with one."""
    mark = re.escape(delimiter)
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{mark}\r\n][^{mark}\r\n]*)?)'
    return rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"


def _blank_row(delimiter: str) -> str:
    return rf'(?:\A|[\r\n])[ "{re.escape(delimiter)}]+(?:\z|[\r\n])'


def _without_void(batch: Batch, n_wanted: int) -> Batch:
    if batch.columns.num_columns == n_wanted:
        return batch
    if any(matches(column, r"\S").any() for column in batch.columns.columns[n_wanted:]):
        raise ValueError("its last column is empty at first, but not later on; give it a name")
    return batch._replace(columns=batch.columns.select(range(n_wanted)))
