"""Whatever holds counts, as the CSR matrix that the extension takes."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from .. import _checks, _core
from .._checks import Array

LARGEST_COUNT = 1e12

# Dense counts are searched this many at a time, which keeps the temporaries in the cache.
_SLAB_ENTRIES = 1 << 20
# A corpus may begin with empty documents. This many are looked at to find one that shows its form.
_MOST_PEEKED = 1000


def from_dense(dense: Array) -> Any:
    """Several times faster than SciPy's conversion, and with no temporary as large as `dense`."""
    import scipy.sparse as sp

    n_rows, width = dense.shape
    step = max(1, _SLAB_ENTRIES // width)
    counts, words, starts = [np.empty(0, np.float32)], [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    for first in range(0, n_rows, step):
        slab = dense[first : first + step]
        rows, columns = np.divmod(np.flatnonzero(slab != 0), width)
        counts.append(as_float32(slab[rows, columns]))
        words.append(columns.astype(np.int32))
        starts.append(starts[-1][-1] + np.searchsorted(rows, np.arange(1, len(slab) + 1)))
        # Joining the slabs takes as much again as they hold.
        _core.require_memory(8.0 * starts[-1][-1], "the counts as a sparse matrix")
    index_type = np.int32 if starts[-1][-1] <= _checks.LARGEST_INT else np.int64
    arrays = _checks.stacked(counts), _checks.stacked(words), _checks.stacked(starts).astype(index_type)
    return sp.csr_array(arrays, dense.shape)


def is_sparse_frame(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame):
        return False
    return any(isinstance(dtype, pandas.SparseDtype) for dtype in data.dtypes)


def from_sparse_frame(frame: Any) -> Any:
    """A column at a time, since only some of them may be sparse."""
    import scipy.sparse as sp

    counts, rows = [], []
    for name, column in frame.items():
        entries = column.array
        if hasattr(entries, "sp_values") and entries.sp_index.ngaps:
            if sys.modules["pandas"].isna(entries.fill_value):
                raise ValueError(
                    f"The sparse column {name!r} has NaN wherever it stores no count. "
                    "If those counts are zero, pass frame.fillna(0)."
                )
            if entries.fill_value == 0:
                counts.append(as_float32(_checks.real(entries.sp_values, "the data", 1)))
                rows.append(entries.sp_index.to_int_index().indices)
                continue
        dense = _checks.real(entries, "the data", 1)
        rows.append(np.flatnonzero(dense))
        counts.append(as_float32(dense[rows[-1]]))
    starts = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((np.concatenate(counts), np.concatenate(rows), starts), frame.shape)


def as_float32(counts: Array) -> Array:
    with np.errstate(over="ignore"):  # `check_values` refuses the infinities
        return counts.astype(np.float32, copy=False)


def check_values(counts: Any, first_row: int | None) -> None:
    """Refuses a CSR matrix with a value that is no count. It names the row, if `first_row` is known."""
    values = counts.data
    if not counts.nnz or 0 <= values.min() <= values.max() <= LARGEST_COUNT:
        return
    at = int(np.argmin((values >= 0) & (values <= LARGEST_COUNT)))
    row = int(np.searchsorted(counts.indptr, at, side="right")) - 1
    place = ("" if first_row is None else f"row {first_row + row}, ") + f"column {counts.indices[at]}"
    if -np.inf < values[at] < 0:
        raise ValueError(
            f"Negative values in data: counts cannot be negative, but one is {values[at]:g} at {place}"
        )
    raise ValueError(f"The counts hold NaN, infinity or a value above 1e12 at {place}")


def refuse_bags_of_words(data: Any) -> None:
    """A gensim document would otherwise pass for a matrix of two words, with the ids as counts."""
    if hasattr(data, "__array__") or not isinstance(data, Iterable) or isinstance(data, Iterator):
        return
    # A list of two-item lists is how anyone would write a matrix of two columns, so only tuples count there.
    is_document = _is_bag(data, tuple)
    if is_document or _is_bag(next(filter(_is_filled, islice(data, _MOST_PEEKED)), None), (tuple, list)):
        raise TypeError(
            "The data is in gensim's form, with each document a list of (id, count) pairs, but a matrix of "
            "documents x words is needed. Convert it with "
            "`gensim.matutils.corpus2csc(corpus, num_terms=len(dictionary)).T`, whole or a batch of "
            "documents at a time. If these really are rows of two counts, pass them as an array."
        )


def _is_filled(document: Any) -> bool:
    return not isinstance(document, list | tuple) or len(document) > 0


def _is_bag(document: Any, pair_type: type | tuple[type, ...]) -> bool:
    if not isinstance(document, list | tuple) or not document:
        return False
    words = set()
    for pair in document:
        match pair:
            case (numbers.Integral() as word, numbers.Real()) if isinstance(pair, pair_type):
                words.add(word)
            case _:
                return False
    return len(words) == len(document)
