"""CSV and its relatives. Python's `csv` reads them, strictly; this decides where the table starts."""

from __future__ import annotations

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from .._checks import LARGEST_INT
from .options import Options, tidy
from .paths import open_text
from .table import Batch, classify

_HEAD_ROWS = 200
_BATCH_CELLS = 1 << 17
_BATCH_CHARACTERS = 1 << 23

Rows = list[list[str]]


def _is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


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
        self._batch_rows = max(1, min(_BATCH_CELLS // self._width, _BATCH_CHARACTERS * len(rows) // sum(map(len, chain(*rows)))))

        header = self._find_header(rows, expected)
        self.has_names, self._n_above = header is not None, 0 if header is None else header + 1
        self._width = self._width if header is None else len(rows[header])
        given = [""] * self._width if header is None else [tidy(name) for name in rows[header]]
        self.names = [name or f"column{i + 1}" for i, name in enumerate(given)]
        self.head = self._batch(rows[self._n_above :], self._n_above, range(self._width))[0]
        # A separator at the end of every line leaves a column with neither name nor values.
        self._void = [i for i, name in enumerate(given) if not name and _is_blank(self.head.columns[i].to_pylist())]
        self._void = self._void if self._void == list(range(self._width - len(self._void), self._width)) else []
        for position in self._void:
            del self.head.columns[position]

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        rows, n_before, n_empty = islice(self._rows(self._delimiter), self._n_above, None), self._n_above, 0
        while part := list(islice(rows, self._batch_rows)):
            batch, n_skipped = self._batch(part, n_before, [*positions, *self._void])
            n_before, n_empty = n_before + len(part), n_empty + n_skipped
            if any(not _is_blank(batch.columns[i].to_pylist()) for i in self._void if i not in positions):
                raise ValueError("its last column is empty at first, but not later on; give it a name")
            if len(batch.row_numbers):
                yield batch
        if n_empty:
            warnings.warn(f"{self._path}: skipped {n_empty} row(s) that hold only separators", stacklevel=1)

    def _rows(self, delimiter: str, *, strict: bool = True) -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if self._options.quotes else csv.QUOTE_NONE
        with open_text(self._path, self._options.encoding, newline="") as file:
            lines = islice(file, self._options.skip_rows, None)
            reader = csv.reader(
                map(str.strip, lines) if delimiter == " " else lines,
                delimiter=delimiter,
                quoting=quoting,
                skipinitialspace=True,
                strict=strict,
            )
            try:
                yield from reader
            except csv.Error as error:
                raise ValueError(
                    f"by line {reader.line_num + self._options.skip_rows} a quote is out of place ({error}). "
                    "If quotes are ordinary text here, use quotes=False."
                ) from None

    def _head(self, delimiter: str, *, strict: bool = True) -> Rows:
        return list(islice(self._rows(delimiter, strict=strict), _HEAD_ROWS))

    def _likeliest_delimiter(self) -> str:
        """The one that cuts the most rows alike. A comma comes last, since it may be a decimal mark."""
        cuts = {mark: _usual_width(self._head(mark, strict=False)) for mark in "\t;|," if mark != self._options.decimal}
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
        numbers, words = (kind.reshape(len(rows), -1) for kind in classify(pa.array(chain(*cells)), self._options))
        numeric = numbers.sum(axis=0) >= np.maximum(words.sum(axis=0) / 2, 1)
        is_data = numbers[:, numeric].sum(axis=1) > numeric.sum() / 2
        n_above = int(is_data.argmax()) if is_data.any() else min(len(rows), first + 10)

        names = {tidy(name).casefold() for name in expected if isinstance(name, str) and not re.fullmatch(r"[\d-]+", name)}
        for i in range(min(n_above + 1, len(rows))):
            if len(rows[i]) == self._width and names & {tidy(cell).casefold() for cell in rows[i]}:
                return i
        if not is_data.any():
            return first
        fullest = int(words[:n_above, numeric].sum(axis=1).argmax()) if n_above else first
        has_words, has_numbers = words[fullest, numeric].any(), numbers[fullest, numeric].any()
        counts_up = self._width > 1 and rows[fullest][1:] in ([str(i + at) for i in range(self._width - 1)] for at in (0, 1))
        if (has_words and has_numbers) or (counts_up and rows[fullest][0] in ("", "0") and is_data[fullest]):
            raise ValueError(
                f"row {fullest + 1 + self._options.skip_rows} could be column names or data: "
                f"{self._delimiter.join(rows[fullest])[:60]!r}. Say which with header=True or header=False."
            )
        return fullest if has_words else None

    def _batch(self, rows: Rows, n_before: int, positions: Sequence[int]) -> tuple[Batch, int]:
        """Also counts the rows of bare separators, which it leaves out, as it does blank lines."""
        numbers, n_empty = np.arange(len(rows)) + n_before + self._options.skip_rows + 1, 0
        if self._width == 1:  # here a blank line is an empty cell, unless nothing follows it
            n_kept = len(rows)
            while len(rows) < self._batch_rows and n_kept and not rows[n_kept - 1]:
                n_kept -= 1
            rows, numbers = [row or [""] for row in rows[:n_kept]], numbers[:n_kept]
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
