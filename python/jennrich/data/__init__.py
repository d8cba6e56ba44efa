"""Passes over data of any size.

A pass maps each chunk of rows to a summary, and merges the summaries. Arrays, streams, files and Dask
collections differ only in who runs the two steps, so a model is written once, against `Source`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import _checks
from .formats import COUNTS, DENSE, DENSE_WITH_GAPS, Format
from .local import ArraySource, StreamSource
from .source import Chunk, Source, add

__all__ = [
    "COUNTS",
    "DENSE",
    "DENSE_WITH_GAPS",
    "ArraySource",
    "Chunk",
    "Source",
    "add",
    "is_in_memory",
    "open_source",
]

# A memory map of counts with more entries than this might not fit as a sparse matrix, so it is streamed.
_MOST_CONVERTED = 1 << 23


def _is_paths(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _is_dask(data: Any) -> bool:
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(data))


def _is_large_map(data: Any) -> bool:
    return isinstance(data, np.memmap) and data.ndim == 2 and data.size > _MOST_CONVERTED


def _slabs(rows: Any) -> Iterator[Any]:
    step = max(1, DENSE.batch_bytes // (8 * rows.shape[1]))
    return (rows[first : first + step] for first in range(0, len(rows), step))


def is_in_memory(data: Any) -> bool:
    """Whether `data` is an array or a frame, and not a way to get chunks of one."""
    is_files = hasattr(data, "__jennrich_source__") or _is_paths(data)
    return not (is_files or callable(data) or isinstance(data, Iterator) or _is_dask(data))


def open_source(
    data: Any,
    form: Format,
    sample_weight: Any = None,
    n_threads: int | None = None,
    verbose: bool = False,
    *,
    one_pass: bool = False,
) -> Source:
    """Wraps whatever the caller gave, without reading any of it."""
    threads = _checks.threads(n_threads)
    if form is COUNTS and _is_large_map(data) and sample_weight is None:
        return StreamSource(form, threads, verbose, partial(_slabs, data), watch=False)
    if is_in_memory(data):
        return ArraySource(form, threads, verbose, data, sample_weight)
    if sample_weight is not None:
        raise ValueError("sample_weight goes with an array or a frame, not with streams, files or Dask")
    if _is_dask(data):
        from .dask import DaskSource

        return DaskSource(form, threads, verbose, data)
    if _is_paths(data):
        from .files import read

        data = read(data)
    if hasattr(data, "__jennrich_source__"):
        source: Source = data.__jennrich_source__(form, threads, verbose)
        return source
    if callable(data):
        return StreamSource(form, threads, verbose, data, watch=not one_pass)
    if not one_pass:
        raise TypeError(
            "The data is an iterator, which can be read only once, and this fit needs several passes. Pass a "
            "function that returns a fresh iterator, such as `lambda: read_chunks(path)`."
        )
    return StreamSource(form, threads, verbose, lambda: data, watch=False)
