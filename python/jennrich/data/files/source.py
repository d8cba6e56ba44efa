"""`read`, and the passes over what it names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import _checks
from .. import DENSE, Chunk
from ..formats import Format, verified
from ..local import LocalSource
from . import arrays
from .options import Options, listed, locate
from .paths import Paths, expand, naming, suffix_of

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
        return self.chunks(DENSE)

    def chunks(self, form: Format) -> Iterator[Any]:
        return (chunk.rows for chunk in FileSource(form, 0, False, self)._chunks())


def read(paths: Paths, *, columns: Sequence[str | int] | str | None = None, **options: Any) -> Files:
    """Files as a source that can be read again and again: .npy, .npz, Matrix Market, Parquet, or CSV.

    Args:
        paths: Files, folders or patterns. CSV and Matrix Market files may be gzipped.
        columns: The features: names, indices, or text like "3-8", which counts from 1. By default they are
            those that a model was fitted on, or a Parquet file's one list column, or else all.
        drop_incomplete: Leaves out a table's rows with a missing or infinite value, instead of an error.
        header: Whether a CSV file's first row names its columns. By default the file shows it.
        skip_rows: Lines to pass over at the top of a CSV file.
        delimiter: By default the file shows it. A space stands for any run of spaces.
        quotes: False takes quotation marks as ordinary text.
        decimal, thousands: The marks in a CSV file's numbers.
        encoding: UTF-8 by default.
    """
    return Files(
        tuple(expand(paths)), Options([columns] if isinstance(columns, str | int) else columns, **options)
    )


class FileSource(LocalSource):
    def __init__(self, form: Format, n_threads: int, verbose: bool, files: Files) -> None:
        super().__init__(form, n_threads, verbose)
        self._files, self._stamps = files, [_stamp(path) for path in files.paths]
        self._named_by_model = False
        self._kept: list[Chunk] | None = None

    def expect(self, n_features: int, columns: Sequence[str] | None, owner: str) -> None:
        super().expect(n_features, columns, owner)
        self._named_by_model = columns is not None

    def _matrices(self, path: Path) -> Iterator[tuple[Any, tuple[str, ...] | None]]:
        """One file's rows, and their columns' names."""
        if suffix_of(path) in arrays.SUFFIXES:
            yield from ((rows, None) for rows in arrays.read_matrix(path, self._files.options))
            return
        _checks.optional_module("pyarrow", "files")
        from .features import open_table, read_features

        options, names = self._files.options, self.columns if self._named_by_model else None
        table = open_table(path, options, options.columns or names or ())
        for piece in read_features(path, table, options, names):
            yield piece.rows, piece.names

    def _chunks(self) -> Iterator[Chunk]:
        self._check_unchanged()
        yield from self._decode() if self._kept is None else self._kept
        self._check_unchanged()

    def _decode(self) -> Iterator[Chunk]:
        is_small = sum(size for size, _ in self._stamps) < 2 * _KEPT_BYTES
        kept: list[Chunk] | None = [] if is_small and len(self._stamps) < 100 and self.n_passes == 1 else None
        n_bytes = 0
        for path in self._files.paths:
            with naming(path):
                for chunk in self._chunks_of(path):
                    n_bytes += 0 if kept is None else int(self.form.row_bytes(chunk.rows).sum())
                    kept = [*kept, chunk] if kept is not None and n_bytes <= _KEPT_BYTES else None
                    yield chunk
        self._kept = kept

    def _chunks_of(self, path: Path) -> Iterator[Chunk]:
        first_row = 0
        for matrix, names in self._matrices(path):
            for rows in (
                _dense_parts(matrix) if self.form is DENSE and _checks.is_sparse(matrix) else [matrix]
            ):
                rows = self.form.convert(self.form.check(self._in_known_order(rows, names)))
                self._note_shape(rows.shape[1], self.columns or names)
                if rows.shape[0]:
                    yield Chunk(rows, first_row=first_row, origin=str(path))
                first_row += rows.shape[0]

    def _in_known_order(self, rows: Any, names: tuple[str, ...] | None) -> Any:
        """Columns that the caller chose are taken as they come. Others must match by name."""
        if (ordered := in_order_of(self.columns, rows, names)) is not None:
            return ordered
        if self._named_by_model and self._files.options.columns is not None:
            return rows
        raise ValueError(
            f"it has the columns {listed(names or ())}, "
            f"but {self._expected_by} has {listed(self.columns or ())}"
        )

    def _check_unchanged(self) -> None:
        for path, stamp in zip(self._files.paths, self._stamps, strict=True):
            if _stamp(path) != stamp:
                raise ValueError(f"{path}: it changed while it was being read")


def in_order_of(known: Sequence[str] | None, rows: Any, names: Sequence[str] | None) -> Any:
    """`rows` with its columns in the order of the `known` names, or None if its `names` are other ones."""
    if not (known and names) or tuple(known) == tuple(names):
        return rows
    return (
        rows[:, locate(known, names)]
        if sorted(map(str.casefold, known)) == sorted(map(str.casefold, names))
        else None
    )


def _stamp(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns


def _dense_parts(matrix: Any) -> Iterator[Any]:
    rows, step = verified(matrix).tocsr(), max(1, DENSE.batch_bytes // (8 * max(1, matrix.shape[1])))
    return (rows[first : first + step].toarray() for first in range(0, rows.shape[0], step))
