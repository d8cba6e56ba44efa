"""Dask collections. Dask schedules the work; only the merged summary comes back."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from dask.delayed import delayed

from .._checks import Array
from .formats import Format
from .source import Chunk, Source, column_names, no_rows

FAN_IN = 4

Result = tuple[Any, int, int]


def _chunk(form: Format, n_threads: int, block: Any, position: int) -> Chunk:
    if hasattr(block, "to_scipy_sparse"):
        block = block.to_scipy_sparse()
    return Chunk(form.convert(form.check(block)), None, n_threads, position, position)


def _summarise(
    prepare: Any, form: Format, summarise: Callable[[Chunk], Any], block: Any, position: int
) -> Result:
    chunk = prepare(block, position)
    n_rows = chunk.rows.shape[0]
    return summarise(chunk) if n_rows else None, n_rows, form.checksum(chunk.rows)


def _merge(merge: Callable[[Any, Any], Any], *results: Result) -> Result:
    summaries, n_rows, checksums = zip(*results, strict=True)
    present = [summary for summary in summaries if summary is not None]
    return reduce(merge, present) if present else None, sum(n_rows), sum(checksums)


def _map(prepare: Any, function: Callable[[Chunk], Array], nothing: Array, block: Any) -> Array:
    return function(prepare(block, 0)) if block.shape[0] else nothing


class _Shared:
    """A function as one node of the graph, so that each worker gets its parameters once, not once a block."""

    def __init__(self, function: Callable[..., Any], *parameters: Any) -> None:
        self.function = partial(function, *parameters)

    def node(self) -> Any:
        return delayed(self, traverse=False)


def _on_block(block: Any, shared: _Shared, *arguments: Any) -> Any:
    return shared.function(block, *arguments)


class DaskSource(Source):
    def __init__(self, form: Format, n_threads: int, verbose: bool, data: Any) -> None:
        super().__init__(form, n_threads, verbose)
        array = data.to_dask_array() if hasattr(data, "to_dask_array") else data
        if getattr(array, "ndim", None) != 2 or np.isnan(array.shape[1]):
            raise ValueError("A Dask collection must be a frame, or an array of 2 dimensions and known width")
        self._note_shape(array.shape[1], column_names(data))
        self._array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        # Dask already runs a task on each core.
        self._prepare = partial(_chunk, form, n_threads or 1)

    def _run(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> Result:
        blocks = self._array.to_delayed().ravel()
        # Positions only seed the sample, so distinct ones will do where the lengths are unknown.
        lengths = [2**40 if np.isnan(length) else length for length in self._array.chunks[0]]
        positions = np.cumsum([0, *lengths[:-1]]).tolist()
        task = _Shared(_summarise, self._prepare, self.form, summarise).node()
        level = [delayed(_on_block)(block, task, at) for block, at in zip(blocks, positions, strict=True)]
        while len(level) > 1:
            level = [delayed(_merge)(merge, *level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)]
        result: Result = level[0].compute()
        return result

    def map_rows(self, function: Callable[[Chunk], Array], dtype: type, width: int | None = None) -> Any:
        nothing = no_rows(dtype, width)
        task = _Shared(_map, self._prepare, function, nothing).node()
        layout = {"drop_axis": 1} if width is None else {"chunks": (self._array.chunks[0], (width,))}
        return self._array.map_blocks(_on_block, task, meta=nothing, dtype=dtype, **layout)
