"""The rows of files of any kind, checked and in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _checks
from ..._messages import FileError, option
from ..._suffixes import Kind
from ..formats import COUNTS, DENSE, Format, verified
from . import arrays
from .columns import folded, listed, locate
from .kinds import TABLES, kind_of
from .options import Options
from .pieces import Piece, Request
from .streams import naming

if TYPE_CHECKING:
    from .sparse import Indexing

_PAIRS = (Kind.LDA_C, Kind.SVMLIGHT)
# In fewer rows, three columns of counts avoid zeros and repeats by chance too often.
_LEAST_ENTRIES = 10


class RowReader:
    """Iterating over it is a pass. The pieces' rows are as `form` wants them, and may be none."""

    def __init__(self, paths: Sequence[Path], options: Options, form: Format, request: Request) -> None:
        self._options, self._form, self._request = options, form, request
        if not any(path.stat().st_size for path in paths):
            raise FileError(paths[0], "it is empty")
        self._files = [(path, kind_of(path)) for path in paths]

    def __iter__(self) -> Iterator[Piece]:
        return _gathered(self._checked(self._pieces()), self._form)

    def _pieces(self) -> Iterator[Piece]:
        if any(kind in TABLES for _, kind in self._files):
            _checks.optional_module("pyarrow", "files")
            from .features import FeatureReader
            from .tables import Tables

            wanted = [*(self._options.columns or self._request.feature_names or ()), *self._request.keep]
            tables = Tables([path for path, _ in self._files], self._options, wanted)
            features = FeatureReader(self._options, self._request, allow_gaps=self._form.allows_gaps)
        for kind, run in groupby(self._files, key=lambda file: file[1]):
            paths = [path for path, _ in run]
            if kind in TABLES:
                yield from tables.read(paths, kind, features.prepare)
                continue
            indexing = self._indexing if kind in _PAIRS else None
            for path in paths:
                with naming(path):
                    yield from self._matrix_pieces(path, kind, indexing)

    @cached_property
    def _indexing(self) -> Indexing:
        from .sparse import find_indexing

        files = [file for file in self._files if file[1] in _PAIRS]
        return find_indexing(files, self._options, self._request.n_features)

    def _matrices(self, path: Path, kind: Kind, indexing: Indexing | None) -> Iterable[Any]:
        if kind is Kind.NPY:
            return arrays.read_npy(path)
        if kind is Kind.NPZ:
            return arrays.read_npz(path, self._options)
        if kind is Kind.VECS:
            return arrays.read_vecs(path)
        from . import sparse

        if indexing is not None:
            return sparse.read_pairs(path, kind, self._options, indexing)
        return [
            sparse.read_docword(path, self._options)
            if kind is Kind.DOCWORD
            else sparse.read_matrix_market(path)
        ]

    def _matrix_pieces(self, path: Path, kind: Kind, indexing: Indexing | None) -> Iterator[Piece]:
        options, first_row = self._options, 0
        if self._request.keep:
            raise ValueError(f"{option('keep')} needs a table, but this is {kind.value}")
        for matrix in self._matrices(path, kind, indexing):
            if options.columns is not None and kind is not Kind.NPZ and matrix.ndim == 2:
                columns = locate(options.columns, [f"column{i + 1}" for i in range(matrix.shape[1])])
                matrix = (verified(matrix).tocsr() if _checks.is_sparse(matrix) else matrix)[:, columns]
            for rows in (
                _dense_parts(matrix) if self._form is not COUNTS and _checks.is_sparse(matrix) else [matrix]
            ):
                complete = None
                if options.drop_incomplete and not _checks.is_sparse(rows):
                    complete = np.asarray(np.isfinite(DENSE.check(rows)).all(axis=1))
                yield Piece(
                    rows if complete is None else rows[complete], str(path), first_row, complete=complete
                )
                first_row += rows.shape[0] if rows.ndim else 0

    def _checked(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        first: Piece | None = None
        for piece in pieces:
            if piece.rows.ndim == 2 and piece.rows.shape[0] == 0:
                if piece.complete is not None:
                    yield piece
                continue
            with naming(piece.origin):
                rows = self._form.check(self._in_known_order(piece), piece.first_row)
                if first is None and self._form is COUNTS and self._options.columns is None:
                    _refuse_entries(piece.rows)
                first = first or piece
                if rows.shape[1] != first.rows.shape[1]:
                    raise ValueError(
                        f"it has {rows.shape[1]} features, but {first.origin} has {first.rows.shape[1]}"
                    )
                rows = self._form.convert(rows)
            yield piece._replace(rows=rows)

    def _in_known_order(self, piece: Piece) -> Any:
        """Columns that the caller chose are taken as they come, unless they have the model's names."""
        known, names = self._request.feature_names, piece.names
        if known is None or names is None or tuple(known) == names:
            return piece.rows
        if sorted(map(folded, known)) == sorted(map(folded, names)):
            return piece.rows[:, locate(known, names, by_number=False)]
        if self._options.columns is not None:
            return piece.rows
        raise ValueError(f"it has the columns {listed(names)}, but the model has {listed(known)}")


def _refuse_entries(rows: Any) -> None:
    """A list of a matrix's entries would pass for a corpus of three words."""
    if not isinstance(rows, np.ndarray) or rows.shape[1] != 3 or len(rows) < _LEAST_ENTRIES:
        return
    if (rows[:, 2] > 0).all() and len(np.unique(rows[:, :2], axis=0)) > 0.9 * len(rows):
        raise ValueError(
            "it seems to list a document, a word and a count on each row, which is not read. Pivot it, or "
            f"save it as Matrix Market. If its columns are three words, give {option('columns', '1-3')}."
        )


def _dense_parts(matrix: Any) -> Iterator[Any]:
    rows, step = verified(matrix).tocsr(), max(1, DENSE.batch_bytes // (8 * max(1, matrix.shape[1])))
    return (rows[first : first + step].toarray() for first in range(0, rows.shape[0], step))


def _gathered(pieces: Iterable[Piece], form: Format) -> Iterator[Piece]:
    """Stacks small pieces, since a pass pays for each one with a summary of its own."""
    held: list[Piece] = []
    n_bytes = 0
    for piece in pieces:
        size = piece.rows.data.nbytes
        is_small = size < form.batch_bytes // 4 and not piece.kept and piece.complete is None
        if held and (not is_small or n_bytes + size > form.batch_bytes):
            yield from _stacked(held, form)
            held, n_bytes = [], 0
        if is_small:
            held.append(piece)
            n_bytes += size
        else:
            yield piece
    yield from _stacked(held, form)


def _stacked(pieces: list[Piece], form: Format) -> list[Piece]:
    if len(pieces) < 2:
        return pieces
    rows = form.stack([piece.rows for piece in pieces])
    if form is not COUNTS and (np.isinf(rows) if form.allows_gaps else ~np.isfinite(rows)).any():
        return pieces  # so that the pass can name the file and the row that it refuses
    origin = listed(list(dict.fromkeys(piece.origin for piece in pieces)), 1)
    return [pieces[0]._replace(rows=rows, origin=origin, first_row=None)]
