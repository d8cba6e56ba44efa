"""Sources that this process reads: arrays in memory, and streams of chunks."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import _checks, _core
from .._checks import Array
from .._threads import Helper
from .formats import Format
from .source import Chunk, PassResult, Source, blaming, column_names, no_rows


def _call(function: Callable[[Chunk], Any], chunk: Chunk) -> Any:
    with blaming(chunk.origin):
        return function(chunk)


class LocalSource(Source):
    overlapped = True
    """Whether the next chunk is read while the last is computed on."""

    @abstractmethod
    def _chunks(self) -> Iterator[Chunk]:
        """Checked, converted and not empty. They stay valid after the next has been read."""

    def _checksum(self) -> int:
        """Of the pass that has just ended."""
        return 0

    def _each(self, function: Callable[[Chunk], Any]) -> int:
        """Calls `function` on each chunk in order, and counts the rows."""
        n_rows = 0
        chunks = self._chunks()
        if not self.overlapped:
            for chunk in chunks:
                _call(function, chunk._replace(position=n_rows, n_threads=self.n_threads))
                n_rows += chunk.rows.shape[0]
                self._show_progress(n_rows)
            return n_rows

        # The computing moves to another thread, not the reading: a database cursor may be bound to this one.
        with Helper() as helper:
            for chunk in chunks:
                helper.start(
                    partial(_call, function, chunk._replace(position=n_rows, n_threads=self.n_threads))
                )
                self._show_progress(n_rows)
                n_rows += chunk.rows.shape[0]
            helper.wait()
        return n_rows

    def _run(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> PassResult:
        total = None

        def take(chunk: Chunk) -> None:
            nonlocal total
            total = summarise(chunk) if total is None else merge(total, summarise(chunk))

        n_rows = self._each(take)
        return PassResult(total, n_rows, self._checksum())

    def map_rows(self, function: Callable[[Chunk], Array], dtype: type, width: int | None = None) -> Array:
        parts = [no_rows(dtype, width)]
        row_bytes = float(np.dtype(dtype).itemsize * (width or 1))

        def take(chunk: Chunk) -> None:
            # Beside the parts held so far, the end needs room for this one, and for all of them stacked.
            n_rows = chunk.rows.shape[0]
            n_stacked = chunk.position + n_rows if chunk.position else 0
            _core.require_memory(row_bytes * (n_rows + n_stacked), "the result")
            parts.append(function(chunk))

        _core.require_memory(row_bytes * self.n_rows, "the result")
        self._show_progress(self._each(take), done=True)
        return parts[1] if len(parts) == 2 else _checks.stacked(parts)


class ArraySource(LocalSource):
    """An array, memory map, frame or sparse matrix."""

    overlapped = False

    def __init__(
        self, form: Format, n_threads: int, verbose: bool, data: Any, sample_weight: Any = None
    ) -> None:
        super().__init__(form, n_threads, verbose)
        self.rows = form.check(data, first_row=0)
        self.n_rows = self.rows.shape[0]
        self._note_shape(self.rows.shape[1], column_names(data))
        self.weights = None if sample_weight is None else _weights(sample_weight, self.n_rows)
        # Rows of another type are converted a batch at a time, unless one batch or two holds them all.
        self._step = max(1, form.batch_bytes // (8 * self.n_features))
        if self.n_rows <= 2 * self._step or form.is_ready(self.rows):
            self.rows, self._step = form.convert(self.rows), max(1, self.n_rows)

    def _chunks(self) -> Iterator[Chunk]:
        whole = Chunk(self.rows, self.weights)
        for first in range(0, self.n_rows, self._step):
            part = whole if self._step == self.n_rows else whole.part(first, self._step)
            yield part._replace(rows=self.form.convert(part.rows))


def _weights(sample_weight: Any, n_rows: int) -> Array:
    weights = _checks.real(sample_weight, "sample_weight", 1)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} entries, but the data has {n_rows} rows")
    if n_rows and not 0 <= weights.min() <= weights.max() <= 1e50:
        raise ValueError("sample_weight must lie between 0 and 1e50, with no NaN")
    return weights


class StreamSource(LocalSource):
    """A function that returns an iterator of chunks."""

    def __init__(
        self, form: Format, n_threads: int, verbose: bool, start: Callable[[], Iterable[Any]], *, watch: bool
    ) -> None:
        super().__init__(form, n_threads, verbose)
        self._start, self._watch, self._sum = start, watch, 0

    def _checksum(self) -> int:
        return self._sum

    def _pieces(self) -> Iterator[Any]:
        stream = self._start()
        if hasattr(stream, "shape") or not isinstance(stream, Iterable):
            raise TypeError(
                f"The function must return an iterator of chunks, but returned a {type(stream).__name__}"
            )
        n_rows = 0
        for data in stream:
            if isinstance(data, list | tuple) and not data:
                continue  # no rows, and no width to check
            rows = self.form.check(data, n_rows)
            n_rows += rows.shape[0]
            self._note_shape(rows.shape[1], column_names(data))
            yield rows

    def _chunks(self) -> Iterator[Chunk]:
        self._sum = n_rows = 0
        for rows in batches(self._pieces(), self.form):
            self._sum += self.form.checksum(rows) if self._watch else 0
            yield Chunk(rows, first_row=n_rows)
            n_rows += rows.shape[0]


def batches(pieces: Iterable[Any], form: Format) -> Iterator[Any]:
    """Copies of the rows, gathered or cut to about `form.batch_bytes`.

    They are copied at once because the maker of the pieces may fill the same buffer again.
    """
    held: list[Any] = []
    held_bytes = 0
    for rows in pieces:
        n_rows, size = rows.shape[0], int(form.row_bytes(rows).sum())
        n_parts = max(1, size // form.batch_bytes)
        step = max(1, math.ceil(n_rows / n_parts))
        for first in range(0, n_rows, step):
            held.append(form.stack([form.convert(rows if step == n_rows else rows[first : first + step])]))
            held_bytes += size * step // n_rows
            if held_bytes >= form.batch_bytes // 2:
                yield held[0] if len(held) == 1 else form.stack(held)
                held, held_bytes = [], 0
    if held:
        yield form.stack(held)
