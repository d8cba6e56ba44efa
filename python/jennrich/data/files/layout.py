"""Where the table in a delimited file starts, and what its first row is.

The first row is a header if it holds a name that the caller asked for, or words above the columns of numbers.
It is data if it is like the rows below it. Anything else is an error that asks.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..._messages import option
from .cells import Cells
from .columns import folded, tidy
from .numeric_header import n_signs_of_names
from .options import Options

Rows = list[list[str]]

# How far down a header is looked for, where no column of numbers shows where the data starts.
_MOST_TITLES = 10


class Known(NamedTuple):
    """What the caller knows of a table's header.

    Attributes:
        names: A row that holds one of these is the header. Numbers count only if it holds them all.
        has_names: Whether an earlier shard had a header, or None for the first shard.
        wants_text: Whether a row of words could be data. Otherwise it can only be a header.
    """

    names: frozenset[str] = frozenset()
    has_names: bool | None = None
    wants_text: bool = False

    def is_header(self, row: list[str]) -> bool:
        found = self.names.intersection(map(folded, row))
        is_complete = len(found) == len(self.names) > 1
        return is_complete or any(re.search(r"[^\d.+-]", name) for name in found)


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        n_above: The rows of titles, comments and names.
        header: A name or "" for each column, or None.
        n_row_names: The columns in front that name the rows, as R and pandas write them.
        n_void: The columns at the end that hold nothing, where each line ends in a delimiter.
        has_comments: Whether the first column is numbers, so that a comment cannot be data.
    """

    delimiter: str
    quotes: bool
    width: int
    n_above: int
    header: list[str] | None
    n_row_names: int = 0
    n_void: int = 0
    has_comments: bool = False


def is_blank(row: list[str]) -> bool:
    return not "".join(row).strip()


def is_comment(row: list[str], delimiter: str, width: int = 0) -> bool:
    """A full row is never one, unless spaces have cut it to that width by chance."""
    is_marked = delimiter.join(row[:2]).startswith("# ") or row == ["#"]
    return is_marked and (len(row) != width or delimiter == " " or width == 1)


def _usual_width(rows: Rows, delimiter: str) -> tuple[int, float]:
    """The commonest number of cells, and the share of the rows that have it."""
    filled = [row for row in rows if not is_blank(row)]
    widths = Counter(map(len, [row for row in filled if not is_comment(row, delimiter)] or filled))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(1, widths.total())


def likeliest_delimiter(cut_at: Callable[[str], Rows], is_quoted: bool, options: Options) -> str:
    """The one that cuts the most rows alike. A comma comes last, since it may be a decimal mark."""
    cuts = {mark: _usual_width(cut_at(mark), mark) for mark in "\t;|," if mark != options.decimal}
    best = max(cuts, key=lambda mark: (cuts[mark][0] > 1) * cuts[mark][1])
    if cuts[best][0] > 1:
        return best
    # Spaces part the words of a text too, so they count only between numbers, or between quotes as in R.
    rows = [row for row in cut_at(" ") if not is_comment(row, " ")]
    cells = Cells.of(pa.array(chain(*rows), pa.string()), (-1,), options)
    is_vector = any(row[0].startswith("[") for row in rows if row)  # as NumPy prints one
    is_table = (is_quoted or cells.numbers.sum() > cells.words.sum()) and not is_vector
    return " " if _usual_width(rows, " ")[0] > 1 and is_table else [*cuts][-1]


class _Head:
    """The first rows of a file."""

    def __init__(self, rows: Rows, delimiter: str, options: Options) -> None:
        self.rows, self.delimiter, self.options = rows, delimiter, options
        self.width = _usual_width(rows, delimiter)[0]
        padded = ((row + [""] * self.width)[: self.width] for row in rows)
        self.cells = Cells.of(pa.array(chain(*padded), pa.string()), (len(rows), self.width), options)
        self.numeric = self.cells.numeric_columns() & self.cells.numbers.any(axis=0)
        self.comments = [
            i
            for i, row in enumerate(rows)
            if is_comment(row, delimiter, self.width) and (self.numeric[0] or len(row) != self.width)
        ]
        self.filled = [i for i, row in enumerate(rows) if not is_blank(row) and i not in self.comments]

    def find_header(self, known: Known) -> int | None:
        """Any rows above it are titles."""
        if not self.filled:
            return None
        first = self.filled[0]
        if self.options.header is not None:
            return first if self.options.header and not self.commented_header(first) else None
        numbers, words = (
            kind[:, self.numeric].sum(axis=1) for kind in (self.cells.numbers, self.cells.words)
        )
        data = [i for i in self.filled if 2 * numbers[i] > self.numeric.sum()]
        above = [i for i in self.filled if i < (data[0] if data else first + _MOST_TITLES)]
        for i in [*above, *data[:1]]:
            # R leaves out the name of the row names, and writes no title between the header and the data.
            is_wide_enough = len(self.rows[i]) >= self.width - (i == max(above, default=None))
            if is_wide_enough and known.is_header(self.rows[i]):
                return i

        row = max(above, key=lambda i: words[i], default=first)
        if (words[row] and not numbers[row]) or not (self.numeric.any() or known.wants_text):
            return row
        if self.commented_header(first):
            return None
        compared = [row, *(i for i in data if i > row)]
        n_signs = n_signs_of_names(self.cells.values[compared], self.cells.decimals[compared])
        if numbers[row] and not words[row] and n_signs == 0:
            return None
        if known.has_names is not None and n_signs < 2:  # among many shards, one sign comes by chance
            return None
        raise ValueError(
            f"row {row + 1 + self.options.skip_rows} could be column names or data: "
            f"{self.delimiter.join(self.rows[row])[:60]!r}. "
            f"Say which with {option('header', True)} or {option('header', False)}."
        )

    def commented_header(self, first: int) -> list[str] | None:
        """The comment just above row `first`, if it has a name for each column and that row has none."""
        if first - 1 not in self.comments or self.cells.words[first, self.numeric].any():
            return None
        text = self.delimiter.join(self.rows[first - 1])[2:]
        splits = text.split(self.delimiter), re.split(r"[,;\s]+", text.strip())
        return next((names for names in splits if len(names) == self.width), None)

    def names_its_rows(self, first: int, is_quoted: bool) -> bool:
        """Whether the first column, from row `first` on, could be R's row names."""
        rows = [i for i in self.filled if i >= first]
        values = self.cells.values[rows, 0]
        are_ids = len(np.unique(values)) == len(rows) and not self.cells.decimals[rows, 0].any()
        return bool(is_quoted or are_ids or not self.numeric[0])


def find_layout(rows: Rows, delimiter: str, is_quoted: bool, options: Options, known: Known) -> Layout | None:
    """None if the rows hold nothing. `is_quoted` says whether the lines start with a quotation mark."""
    if all(map(is_blank, rows)):
        return None
    head = _Head(rows, delimiter, options)
    header: list[str] | None
    if (at := head.find_header(known)) is not None:
        n_above, header = at + 1, rows[at]
    else:
        first = min(head.filled, default=len(rows))
        n_above = max((i + 1 for i in head.comments if i < first), default=0)
        header = None if options.header is False or not head.filled else head.commented_header(first)

    body = [rows[i] for i in head.filled if i >= n_above]
    width = _usual_width(body, delimiter)[0] or len(header or ()) or head.width
    n_used = width
    while n_used > 1 and not any("".join(row[n_used - 1 : n_used]).strip() for row in [header or [], *body]):
        n_used -= 1

    if header is not None:
        header = [tidy(name) for name in header]
        header[0] = re.sub(r"^# (?=\S+$)", "", header[0])  # numpy.savetxt's mark, but not "# of visits"
        if len(header) == n_used - 1 and head.names_its_rows(n_above, is_quoted):
            header = ["", *header]
        if len(header) < n_used or any(header[width:]):
            raise ragged(header, n_above + options.skip_rows, n_used, delimiter)
        header = (header + [""] * width)[:width]
    named = [bool(name) for name in (header or [])[:n_used]]
    n_row_names = named.count(False) if any(named) and named == sorted(named) else 0
    return Layout(
        delimiter,
        options.quotes,
        width,
        n_above,
        header,
        n_row_names,
        width - n_used,
        bool(head.numeric[0]),
    )


def ragged(row: list[str], number: int, width: int, delimiter: str) -> ValueError:
    return ValueError(
        f"row {number} has {len(row)} cell(s) where {width} are expected: {delimiter.join(row)[:60]!r}. "
        f"Correct it, or see {option('delimiter')} and {option('skip_rows')}."
    )
