"""The two kinds of rows that passes take: dense numbers and sparse counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from .. import _checks, _core
from .._checks import Array
from .._threads import abandonable
from . import counts


class Format(Protocol):
    batch_bytes: int
    """How much of a stream to gather for one call of the extension."""
    allows_gaps: bool
    """Whether a cell may be missing, as NaN."""

    def check(self, data: Any, first_row: int | None = None) -> Any:
        """A matrix of the right kind, or an error. `first_row` is its place in the source, for messages."""

    def convert(self, rows: Any) -> Any:
        """A checked matrix, or a slice of one, in the types that the extension takes."""

    def is_ready(self, rows: Any) -> bool:
        """Whether `convert` would copy nothing."""

    def row_bytes(self, rows: Any) -> Array:
        """What each row weighs in memory."""

    def stack(self, parts: Sequence[Any]) -> Any:
        """A new matrix of all the rows."""

    def checksum(self, rows: Any) -> int:
        """A number that adds up over chunks, whatever their order and sizes."""


def _check_matrix(data: Any) -> None:
    if data.ndim != 2:
        raise ValueError(
            f"The data must have 2 dimensions, but has shape {data.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one feature, or reshape(1, -1) if it is one row."
        )
    if data.dtype.kind == "c":
        raise ValueError("Complex data not supported: the rows must be real")
    if data.shape[1] == 0:
        raise ValueError(f"The data has 0 feature(s) (shape={data.shape}) while a minimum of 1 is required.")


class Dense:
    batch_bytes = 1 << 24

    def __init__(self, *, allows_gaps: bool) -> None:
        self.allows_gaps = allows_gaps

    def check(self, data: Any, first_row: int | None = None) -> Array:
        rows = _checks.numeric(data, "the data")
        _check_matrix(rows)
        return rows

    def convert(self, rows: Array) -> Array:
        return _checks.computable(rows, keep_float32=True)

    def is_ready(self, rows: Array) -> bool:
        return rows.dtype in (np.float32, np.float64) and rows.flags.aligned

    def row_bytes(self, rows: Array) -> Array:
        return np.broadcast_to(8 * rows.shape[1], len(rows))

    def stack(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts)

    def checksum(self, rows: Array) -> int:
        return _core.checksum(rows)


class Counts:
    batch_bytes = 1 << 23
    allows_gaps = False

    def check(self, data: Any, first_row: int | None = None) -> Any:
        """CSR with float32 counts and sorted, distinct indices. The caller's arrays are not changed."""
        import scipy.sparse as sp

        if counts.is_sparse_frame(data):
            data = counts.from_sparse_frame(data)
        elif not sp.issparse(data):
            counts.refuse_bags_of_words(data)
            data = _checks.numeric(data, "the data")
        _check_matrix(data)
        if data.shape[1] > _checks.LARGEST_INT:
            raise ValueError(f"The data has {data.shape[1]:,} words, and the most is {_checks.LARGEST_INT:,}")
        if sp.issparse(data):
            return abandonable(data.nnz, lambda: self._canonical(verified(data).tocsr(), first_row))
        return self._canonical(counts.from_dense(data), first_row)

    @staticmethod
    def _canonical(rows: Any, first_row: int | None) -> Any:
        import scipy.sparse as sp

        rows = sp.csr_array((counts.as_float32(rows.data), rows.indices, rows.indptr), rows.shape)
        counts.check_values(rows, first_row)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return rows

    def convert(self, rows: Any) -> Any:
        return rows

    def is_ready(self, rows: Any) -> bool:
        return True

    def row_bytes(self, rows: Any) -> Array:
        return 8 * (np.diff(rows.indptr).astype(np.int64) + 1)

    def stack(self, parts: Sequence[Any]) -> Any:
        import scipy.sparse as sp

        return sp.vstack(parts, format="csr") if len(parts) > 1 else parts[0].copy()

    def checksum(self, rows: Any) -> int:
        mixed = rows.data.view(np.uint32) ^ (rows.indices.astype(np.uint32) * np.uint32(0x9E3779B1))
        return int(mixed.sum(dtype=np.uint64))


def verified(matrix: Any) -> Any:
    """SciPy's own conversions trust the index arrays, so those are checked first, on a shallow copy."""
    try:
        if matrix.format == "coo":
            return type(matrix)((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
        if matrix.format not in ("csr", "csc", "bsr"):
            return verified(matrix.tocsr())
        copy = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        if (np.diff(copy.indptr) < 0).any():
            raise ValueError("indptr must be a non-decreasing sequence")
        copy.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"The sparse matrix is malformed: {error}") from None
    return copy


DENSE = Dense(allows_gaps=False)
DENSE_WITH_GAPS = Dense(allows_gaps=True)
COUNTS = Counts()
