"""Passes that leave some rows out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from ..._checks import Array
from ...data import DENSE, Chunk, Source
from ...data.source import PassResult


def in_slabs(summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any], chunk: Chunk) -> Any:
    """So that no copy is as large as a whole array."""
    step = max(1, DENSE.batch_bytes // (8 * chunk.rows.shape[1]))
    return reduce(merge, (summarise(chunk.part(first, step)) for first in range(0, len(chunk.rows), step)))


def _screened(screen: Callable[[Chunk], Chunk], summarise: Callable[[Chunk], Any], chunk: Chunk) -> Any:
    return summarise(screen(chunk))


class ScreenedSource(Source):
    """A source that has been read once, seen through a `screen` that takes the weight from some rows."""

    def __init__(self, source: Source, screen: Callable[[Chunk], Chunk]) -> None:
        super().__init__(source.form, source.n_threads, verbose=False)
        self.n_features, self.columns = source.n_features, source.columns
        self._source, self._screen = source, screen

    def _run(self, summarise: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> PassResult:
        on_slab = partial(_screened, self._screen, summarise)
        summary = self._source.reduce(partial(in_slabs, on_slab, merge), merge)
        self.n_passes = self._source.n_passes
        return PassResult(summary, self._source.n_rows, checksum=0)

    def map_rows(self, function: Callable[[Chunk], Array], dtype: type, width: int | None = None) -> Any:
        return self._source.map_rows(function, dtype, width)
