"""`read`, and the passes over what it names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._messages import FileError
from ..formats import COUNTS, DENSE, Format
from ..local import LocalSource
from ..source import Chunk
from .options import Options
from .paths import Listing, Paths
from .pieces import Request
from .rows import RowReader
from .streams import naming

# Files whose rows fit in this are decoded once, however many passes follow.
_KEPT_BYTES = 1 << 27


@dataclass(frozen=True)
class Files:
    """What `read` returns. Iterating over it gives the rows in dense chunks."""

    paths: tuple[Path, ...]
    options: Options

    def __jennrich_source__(self, form: Format, n_threads: int, verbose: bool) -> FileSource:
        return FileSource(form, n_threads, verbose, self)

    def __iter__(self) -> Iterator[Any]:
        return (chunk.rows for chunk in FileSource(DENSE, 0, False, self)._chunks())


def read(paths: Paths, *, columns: Iterable[str | int] | str | int | None = None, **options: Any) -> Files:
    """Files as a source that can be read again and again: tables, arrays, or sparse matrices.

    Args:
        paths: Files, folders or patterns. They may be compressed.
        columns: The features: names, indices, or text like "3-8", which counts from 1. By default they are
            those that a model was fitted on, or a table's one list column, or else all but its row names.
        drop_incomplete: Leaves out rows with a missing or infinite value, instead of an error.
        header: Whether a CSV file's first row names its columns. By default the file shows it.
        skip_rows: Lines to pass over at the top of a CSV file.
        delimiter: By default the file shows it. A space stands for any run of spaces.
        quotes: False takes quotation marks as ordinary text.
        decimal, thousands: The marks in a CSV file's numbers.
        encoding: UTF-8 by default.
        zero_based: Whether an svmlight file's indices count from 0. By default they do if one is 0.
    """
    if isinstance(columns, str) or not (columns is None or isinstance(columns, Iterable)):
        columns = [columns]
    return Files(tuple(Listing(paths).files), Options(None if columns is None else tuple(columns), **options))


class FileSource(LocalSource):
    def __init__(self, form: Format, n_threads: int, verbose: bool, files: Files) -> None:
        super().__init__(form, n_threads, verbose)
        self._files, self._stamps = files, [_stamp(path) for path in files.paths]
        self._reader: RowReader | None = None
        self._kept: list[Chunk] | None = None

    def _chunks(self) -> Iterator[Chunk]:
        self._check_unchanged()
        yield from self._decode() if self._kept is None else self._kept
        self._check_unchanged()

    def _decode(self) -> Iterator[Chunk]:
        if self._reader is None:
            request = Request(self.form is COUNTS, self.n_features, self.columns)
            self._reader = RowReader(self._files.paths, self._files.options, self.form, request)
        may_keep = self.n_passes == 1 and sum(size for size, _ in self._stamps) < 2 * _KEPT_BYTES
        kept: list[Chunk] = []
        n_bytes = 0
        for piece in self._reader:
            if piece.rows.shape[0] == 0:
                continue
            with naming(piece.origin):
                self._note_shape(piece.rows.shape[1], self.columns or piece.names)
            chunk = Chunk(piece.rows, first_row=piece.first_row or 0, origin=piece.origin)
            if may_keep:
                n_bytes += int(self.form.row_bytes(chunk.rows).sum())
                may_keep = n_bytes <= _KEPT_BYTES
                kept = [*kept, chunk] if may_keep else []
            yield chunk
        self._kept = kept if may_keep else None

    def _check_unchanged(self) -> None:
        for path, stamp in zip(self._files.paths, self._stamps, strict=True):
            if _stamp(path) != stamp:
                raise FileError(path, "it changed while it was being read")


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns
