"""CSV and its relatives. Python's `csv` reads them, strictly; this decides where the table starts."""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from math import inf
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..._checks import LARGEST_INT
from .options import Options, tidy
from .paths import open_text
from .table import Batch, classify

_HEAD_ROWS = 200
_BATCH_CHARACTERS = 1 << 22

Rows = list[list[str]]


def _is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def _is_axis(cells: list[str]) -> bool:
    """Evenly rising whole numbers, such as years or wavelengths, or the 0, 1 and so on that pandas writes."""
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or cells == ["0", "1"])


def _usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows that have it."""
    widths = Counter(len(row) for row in rows if not _is_blank(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(1, widths.total())


class DelimitedTable:
    """
    Args:
        expected: Names that the caller will ask for. A row that holds one is the header.
    """

    def __init__(self, path: Path, options: Options, expected: Sequence[str | int] = ()) -> None:
        csv.field_size_limit(LARGEST_INT)
        self._path, self._options = path, options
        self._delimiter = options.delimiter or self._likeliest_delimiter()
        rows = self._head(self._delimiter)
        self._width = _usual_width(rows)[0]
        if self._width == 0:
            raise ValueError("it is empty")
        if any("\0" in cell for cell in rows[0]):
            raise UnicodeError

        header = self._find_header(rows, expected)
        self.has_names, self._n_above = header is not None, 0 if header is None else header + 1
        self._width = self._width if header is None else len(rows[header])
        given = [""] * self._width if header is None else [tidy(name) for name in rows[header]]
        self.names = [name or f"column{i + 1}" for i, name in enumerate(given)]
        self.head = self._batch(rows[self._n_above :], self._n_above, range(self._width))[0]
        # A separator at the end of every line leaves a column with neither name nor values.
        self._void = [
            i for i, name in enumerate(given) if not name and _is_blank(self.head.columns[i].to_pylist())
        ]
        self._void = (
            self._void if self._void == list(range(self._width - len(self._void), self._width)) else []
        )
        for position in self._void:
            del self.head.columns[position]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        wanted, n_rows, n_empty = [*dict.fromkeys([*positions, *self._void])], self._n_above, 0
        with self._open() as file:
            n_lines = self._take(file, self._delimiter, n_rows=self._n_above)[1]
            while lines := file.readlines(_BATCH_CHARACTERS):
                batch, n_read, n_taken = self._unquoted_batch(lines, n_rows, wanted), len(lines), len(lines)
                if batch is None:
                    # A quoted cell may run on past the last of these lines.
                    rows, n_read = self._take(
                        chain(lines, file), self._delimiter, n_lines=len(lines), n_before=n_lines
                    )
                    while (
                        self._width == 1
                        and rows
                        and not rows[-1]
                        and sum(map(len, lines)) < _BATCH_CHARACTERS
                    ):
                        rows.pop()  # blank lines at the end of the file
                    (batch, n_skipped), n_taken = self._batch(rows, n_rows, wanted), len(rows)
                    n_empty += n_skipped
                n_rows, n_lines = n_rows + n_taken, n_lines + n_read
                if any(not _is_blank(batch.columns[i].to_pylist()) for i in self._void if i not in positions):
                    raise ValueError("its last column is empty at first, but not later on; give it a name")
                if len(batch.row_numbers):
                    yield batch
        if n_empty:
            warnings.warn(f"{self._path}: skipped {n_empty} row(s) that hold only separators", stacklevel=1)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with open_text(self._path, self._options.encoding, newline="") as file:
            for _ in islice(file, self._options.skip_rows):
                pass
            yield file

    def _take(
        self,
        lines: Iterable[str],
        delimiter: str,
        *,
        n_rows: float = inf,
        n_lines: float = inf,
        n_before: int = 0,
        strict: bool = True,
    ) -> tuple[Rows, int]:
        """Rows until either limit is reached, and the number of lines that they took."""
        reader = csv.reader(
            map(str.strip, lines) if delimiter == " " else lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if self._options.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        rows: Rows = []
        try:
            while (
                len(rows) < n_rows and reader.line_num < n_lines and (row := next(reader, None)) is not None
            ):
                rows.append(row)
        except csv.Error as error:
            line = self._options.skip_rows + n_before + reader.line_num
            raise ValueError(
                f"by line {line} a quote is out of place ({error}). "
                "If quotes are ordinary text here, use quotes=False."
            ) from None
        return rows, reader.line_num

    def _unquoted_batch(self, lines: list[str], n_before: int, positions: list[int]) -> Batch | None:
        """Arrow is much faster, but merges rows at a stray quote. So it gets only plain, regular lines."""
        text = "".join(lines)
        if '"' in text or self._delimiter == " " or not self._delimiter.isascii() or self._width == 1:
            return None
        names = [str(i) for i in range(self._width)]
        chosen = {names[i]: pa.string() for i in positions}
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(text.encode()),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=min(4 * len(text), LARGEST_INT), column_names=names
                ),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=chosen, include_columns=list(chosen)
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = {i: table[names[i]].chunk(0) for i in positions} if len(table) == len(lines) else {}
        if " " in text:
            columns = {i: pc.ascii_ltrim(column, " ") for i, column in columns.items()}
        if not columns or pc.min(pc.binary_length(columns[positions[0]])).as_py() == 0:
            return None
        return Batch(columns, np.arange(len(lines)) + n_before + self._options.skip_rows + 1)

    def _head(self, delimiter: str, *, strict: bool = True) -> Rows:
        with self._open() as file:
            return self._take(file, delimiter, n_rows=_HEAD_ROWS, strict=strict)[0]

    def _likeliest_delimiter(self) -> str:
        """The one that cuts the most rows alike. A comma comes last, since it may be a decimal mark."""
        cuts = {
            mark: _usual_width(self._head(mark, strict=False))
            for mark in "\t;|,"
            if mark != self._options.decimal
        }
        best = max(cuts, key=lambda mark: (cuts[mark][0] > 1) * cuts[mark][1])
        if cuts[best][0] > 1:
            return best
        # Spaces part the words of a text too, so they count only if most of the pieces are numbers.
        rows = self._head(" ", strict=False)
        numbers, words = classify(pa.array(chain(*rows), pa.string()), self._options)
        return " " if _usual_width(rows)[0] > 1 and numbers.sum() > words.sum() else [*cuts][-1]

    def _find_header(self, rows: Rows, expected: Sequence[str | int]) -> int | None:
        """The first row that names the most columns of numbers. Any rows above it are titles."""
        first = next(i for i, row in enumerate(rows) if not _is_blank(row))
        if self._options.header is not None:
            return first if self._options.header else None
        cells = [(row + [""] * self._width)[: self._width] for row in rows]
        numbers, words = (
            kind.reshape(len(rows), -1) for kind in classify(pa.array(chain(*cells)), self._options)
        )
        numeric = numbers.sum(axis=0) >= np.maximum(words.sum(axis=0) / 2, 1)
        is_data = numbers[:, numeric].sum(axis=1) > numeric.sum() / 2
        n_above = int(is_data.argmax()) if is_data.any() else min(len(rows), first + 10)

        names = {
            tidy(name).casefold()
            for name in expected
            if isinstance(name, str) and not re.fullmatch(r"[\d-]+", name)
        }
        for i in range(min(n_above + 1, len(rows))):
            if len(rows[i]) == self._width and names & {tidy(cell).casefold() for cell in rows[i]}:
                return i
        if not is_data.any():
            return first
        fullest = int(words[:n_above, numeric].sum(axis=1).argmax()) if n_above else first
        has_words, has_numbers = words[fullest, numeric].any(), numbers[fullest, numeric].any()
        labels, below = (
            [cell for cell in row if cell.strip().isdecimal()] for row in [*rows, []][fullest : fullest + 2]
        )
        is_axis = len(labels) == numbers[fullest].sum() and _is_axis(labels) and not _is_axis(below)
        if (has_words and has_numbers) or (is_axis and not has_words):
            raise ValueError(
                f"row {fullest + 1 + self._options.skip_rows} could be column names or data: "
                f"{self._delimiter.join(rows[fullest])[:60]!r}. Say which with header=True or header=False."
            )
        return fullest if has_words else None

    def _batch(self, rows: Rows, n_before: int, positions: Sequence[int]) -> tuple[Batch, int]:
        """Also counts the rows of bare separators, which it leaves out, as it does blank lines."""
        numbers, n_empty = np.arange(len(rows)) + n_before + self._options.skip_rows + 1, 0
        if self._width == 1:  # here a blank line is an empty cell
            rows = [row or [""] for row in rows]
        if set(map(len, rows)) != {self._width} or (self._width > 1 and [""] * self._width in rows):
            kept = [i for i, row in enumerate(rows) if self._width == 1 or not _is_blank(row)]
            n_empty = sum(len(row) > 1 and _is_blank(row) for row in rows)
            rows, numbers = [rows[i] for i in kept], numbers[kept]
            for row, number in zip(rows, numbers, strict=True):
                if len(row) != self._width:
                    raise ValueError(
                        f"row {number} has {len(row)} cell(s) where {self._width} are expected: "
                        f"{self._delimiter.join(row)[:60]!r}. Correct it, or see delimiter= and skip_rows=."
                    )
        columns = list(zip(*rows, strict=True)) or [()] * self._width
        return Batch({i: pa.array(columns[i], pa.string()) for i in positions}, numbers), n_empty
