"""What CSV, Parquet and JSON Lines files have in common: named columns that arrive in batches."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..._checks import Array

# The rows from which a table's layout and the kinds of its columns are judged.
HEAD_ROWS = 200


class Batch(NamedTuple):
    """
    Attributes:
        columns: An Arrow table of the columns that were asked for, in that order. It has rows.
        row_numbers: As a spreadsheet would show them, for error messages.
        blank: Which rows hold nothing but delimiters, or None for none.
    """

    columns: Any
    row_numbers: Array
    blank: Array | None = None


class Table(Protocol):
    """One file, or several small ones with the same columns, joined.

    Attributes:
        labels: The columns that the file shows to be no features: row names, an index, partition keys.
    """

    paths: list[Path]
    names: list[str]
    has_names: bool
    labels: set[int]

    def join(self, path: Path, content: Any) -> bool:
        """Adds the rows of another small file, if they are laid out alike."""

    def is_empty(self) -> bool: ...

    def head(self, positions: Sequence[int]) -> Any:
        """An Arrow table of the first rows."""

    def batches(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[Batch]:
        """`positions` are distinct. Those in `numeric` may come as numbers, though the file holds text."""
