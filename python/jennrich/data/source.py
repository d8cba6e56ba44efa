"""What every source has in common."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._checks import Array
from .._messages import FileError
from .formats import Format

Summary = TypeVar("Summary")

_REFUSE: Any = object()


class Chunk(NamedTuple):
    """Some rows, and what a pass needs to know of them.

    Attributes:
        position: How many rows of the whole source come before these.
        origin: The file that they come from, and `first_row` their place in it, for error messages.
        share: About what part of the source they are, if their summary must travel. Otherwise 1.
    """

    rows: Any
    weights: Array | None = None
    n_threads: int = 0
    position: int = 0
    first_row: int = 0
    origin: str = ""
    share: float = 1.0

    def weighing_only(self, mask: Array) -> Chunk:
        """The same rows, with no weight on the others."""
        return self._replace(weights=mask * (1.0 if self.weights is None else self.weights))

    def part(self, first: int, count: int) -> Chunk:
        return self._replace(
            rows=self.rows[first : first + count],
            weights=None if self.weights is None else self.weights[first : first + count],
            position=self.position + first,
            first_row=self.first_row + first,
        )


@contextmanager
def blaming(origin: str) -> Iterator[None]:
    """Puts the origin of some rows, if they have one, before an error about them."""
    try:
        yield
    except ValueError as error:
        if not origin:
            raise
        raise FileError(origin, error) from None


class PassResult(NamedTuple):
    """
    Attributes:
        summary: None if there were no rows.
        checksum: Of the rows, to tell whether they change between passes.
    """

    summary: Any
    n_rows: int
    checksum: int


def add(a: Any, b: Any) -> Any:
    """Merges summaries that are sums, or tuples of sums. A named tuple stays one."""
    if not isinstance(a, tuple):
        return a + b
    return getattr(a, "_make", tuple)(map(add, a, b))


def column_names(data: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(data, "column_names", getattr(data, "columns", ())))
    return names if names and all(isinstance(name, str) for name in names) else None


def are_list_items(names: Any) -> bool:
    """The numbers of a file's list column have names, x[0] and so on, that no array is expected to carry."""
    return bool(names[0].endswith("[0]"))


class Source(ABC):
    """Rows that can be read from start to end, again and again.

    `n_features`, `columns` and `n_rows` are known after the first pass, if not before.
    """

    def __init__(self, form: Format, n_threads: int, verbose: bool) -> None:
        self.form, self.n_threads, self.verbose = form, n_threads, verbose
        self.n_features = 0
        self.columns: tuple[str, ...] | None = None
        self.n_rows = 0
        self.n_passes = 0
        self._expected_by = "the first chunk"
        self._signature: tuple[int, int] | None = None

    @abstractmethod
    def _run(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> PassResult:
        """One pass."""

    @abstractmethod
    def map_rows(self, function: Callable[[Chunk], Array], dtype: type, width: int | None = None) -> Any:
        """Stacks a result for each row: a vector, or a matrix of `width` columns."""

    def reduce(
        self,
        summarise: Callable[[Chunk], Summary],
        merge: Callable[[Summary, Summary], Summary] = add,
        empty: Any = _REFUSE,
    ) -> Summary:
        """One pass. Both functions may run in another process, and must not change their arguments."""
        self.n_passes += 1
        summary, self.n_rows, checksum = self._run(summarise, merge)
        self._show_progress(self.n_rows, done=True)
        before, self._signature = self._signature, (self.n_rows, checksum % 2**64)
        if before not in (None, self._signature):
            change = (
                "other values" if before[0] == self.n_rows else f"{self.n_rows:,} rows, not {before[0]:,}"
            )
            raise ValueError(
                f"The data changed between passes: pass {self.n_passes} read {change}. "
                "A source must give the same rows each time it is read."
            )
        if summary is None and empty is _REFUSE:
            raise ValueError("The data has 0 sample(s) while a minimum of 1 is required.")
        return empty if summary is None else summary

    def expect(self, n_features: int, columns: Iterable[str] | None, owner: str) -> None:
        """Holds the rows to the width and column names that `owner` was made for."""
        own = self.n_features, self.columns
        self.n_features, self.columns = n_features, None if columns is None else tuple(columns)
        self._expected_by = owner
        if own[0]:
            self._note_shape(*own)

    def _note_shape(self, n_features: int, columns: tuple[str, ...] | None) -> None:
        if self.n_features not in (0, n_features):
            raise ValueError(
                f"X has {n_features} features, but {self._expected_by} is expecting "
                f"{self.n_features} features as input"
            )
        if self.columns and columns and self.columns != columns:
            raise ValueError(
                f"The data has columns {list(columns)}, but {self._expected_by} has {list(self.columns)}"
            )
        self.n_features, self.columns = n_features, self.columns or columns

    def _show_progress(self, n_rows: int, *, done: bool = False) -> None:
        live = self.verbose and sys.stderr.isatty()
        if live or (self.verbose and done):
            line = f"pass {max(self.n_passes, 1)}: {n_rows:,} rows"
            print("\r" * live + line, end="\n" if done else "", file=sys.stderr, flush=True)


def no_rows(dtype: type, width: int | None) -> Array:
    return np.empty((0,) if width is None else (0, width), dtype)
