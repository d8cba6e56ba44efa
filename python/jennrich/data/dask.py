"""Dask collections. Dask schedules the work; only the merged summary comes back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import numpy as np
from dask.delayed import delayed

from .. import _core
from .._checks import Array
from .formats import Format
from .source import Chunk, PassResult, Source, blaming, column_names, no_rows

# Summaries merge this many at a time: few enough for a worker to hold, and enough to keep the tree shallow.
FAN_IN = 4

# Positions only seed the sample, so where the lengths are unknown, distinct ones will do.
_UNKNOWN_LENGTH = 2**40


def _places(lengths: tuple[float, ...], n_threads: int) -> list[Chunk]:
    """For each block, a chunk that lacks only its rows."""
    if np.isnan(lengths).any():
        return [
            Chunk(None, None, n_threads, i * _UNKNOWN_LENGTH, origin=f"partition {i}", share=1 / len(lengths))
            for i in range(len(lengths))
        ]
    *starts, n_rows = accumulate(map(int, lengths), initial=0)
    return [
        Chunk(None, None, n_threads, start, first_row=start, share=length / max(n_rows, 1))
        for start, length in zip(starts, lengths, strict=True)
    ]


def _in_order(partition: Any, columns: list[Any]) -> Any:
    """A frame promises the columns of its first partition, but Dask does not hold the others to them."""
    own = list(partition.columns)
    if own == columns:
        return partition
    if len(own) != len(columns) or set(own) != set(columns):
        raise ValueError(f"A partition has the columns {own}, but the frame has {columns}")
    return partition[columns]


def _as_array(data: Any) -> Any:
    if hasattr(data, "columns") and hasattr(data, "map_partitions"):
        data = data.map_partitions(_in_order, list(data.columns), meta=data, enforce_metadata=False)
    return data.to_dask_array() if hasattr(data, "to_dask_array") else data


def _chunk(form: Format, block: Any, place: Chunk) -> Chunk:
    if hasattr(block, "to_scipy_sparse"):
        block = block.to_scipy_sparse()
    return place._replace(rows=form.convert(form.check(block, place.first_row)))


def _summarise(
    form: Format,
    summarise: Callable[[Chunk], Any],
    places: list[Chunk],
    cancellation: _core.Cancellation,
    block: Any,
    block_id: tuple[int, ...],
) -> PassResult:
    place = places[block_id[0]]
    with cancellation, blaming(place.origin):
        chunk = _chunk(form, block, place)
        n_rows = chunk.rows.shape[0]
        return PassResult(summarise(chunk) if n_rows else None, n_rows, form.checksum(chunk.rows))


def _merge(merge: Callable[[Any, Any], Any], *results: PassResult) -> PassResult:
    summaries, n_rows, checksums = zip(*results, strict=True)
    present = [summary for summary in summaries if summary is not None]
    return PassResult(reduce(merge, present) if present else None, sum(n_rows), sum(checksums))


def _map(
    form: Format,
    function: Callable[[Chunk], Array],
    places: list[Chunk],
    nothing: Array,
    block: Any,
    block_id: tuple[int, ...],
) -> Array:
    place = places[block_id[0]]
    with blaming(place.origin):
        return function(_chunk(form, block, place)) if block.shape[0] else nothing


class _Shared:
    """A function as one node of the graph, so that each worker gets its parameters once, not once a block."""

    def __init__(self, function: Callable[..., Any], *parameters: Any) -> None:
        self.function = partial(function, *parameters)

    def node(self) -> Any:
        return delayed(self, traverse=False)


def _on_block(block: Any, shared: _Shared, block_id: tuple[int, ...]) -> Any:
    return shared.function(block, block_id)


class DaskSource(Source):
    def __init__(self, form: Format, n_threads: int, verbose: bool, data: Any) -> None:
        super().__init__(form, n_threads, verbose)
        array = _as_array(data)
        if getattr(array, "ndim", None) != 2 or np.isnan(array.shape[1]):
            raise ValueError("A Dask collection must be a frame, or an array of 2 dimensions and known width")
        self._note_shape(array.shape[1], column_names(data))
        self._array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        # Dask already runs a task on each core.
        self._places = _places(self._array.chunks[0], n_threads or 1)

    def _run(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> PassResult:
        blocks = self._array.to_delayed().ravel()
        cancellation = _core.Cancellation()
        task = _Shared(_summarise, self.form, summarise, self._places, cancellation).node()
        level = [delayed(_on_block)(block, task, (i, 0)) for i, block in enumerate(blocks)]
        while len(level) > 1:
            level = [delayed(_merge)(merge, *level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
        try:
            result: PassResult = level[0].compute()
        finally:
            cancellation.cancel()  # after Ctrl-C or an error, Dask's threads would carry on with their blocks
        return result

    def map_rows(self, function: Callable[[Chunk], Array], dtype: type, width: int | None = None) -> Any:
        nothing = no_rows(dtype, width)
        task = _Shared(_map, self.form, function, self._places, nothing).node()
        layout = {"drop_axis": 1} if width is None else {"chunks": (self._array.chunks[0], (width,))}
        return self._array.map_blocks(_on_block, task, meta=nothing, dtype=dtype, **layout)
