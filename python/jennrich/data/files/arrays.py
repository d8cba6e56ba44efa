"""Binary files that hold one matrix: .npy, .npz and .fvecs. They are read a piece at a time."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..._checks import Array
from ..._messages import option
from ..._npy import NpyReader, read_into
from ..._suffixes import Kind, split_suffixes
from ...saving import is_saved
from .columns import listed, locate
from .kinds import kind_of
from .options import Options
from .streams import naming, open_bytes

# The allocator reuses blocks of this size, where larger ones would be mapped and faulted in afresh.
_PIECE_BYTES = 1 << 24
_PIECE_ENTRIES = 1 << 21

_VECS_TYPES = {".fvecs": "<f4", ".ivecs": "<i4", ".bvecs": "u1"}


def _rows_of(array: NpyReader) -> Iterator[Array]:
    is_scattered = array.is_fortran and not (
        isinstance(array.file, io.BufferedReader) and array.file.seekable()
    )
    if len(array.shape) != 2 or array.size * array.dtype.itemsize <= _PIECE_BYTES or is_scattered:
        yield array.whole()
        return
    n_rows, width = array.shape
    step = max(1, _PIECE_BYTES // (width * array.dtype.itemsize))
    start = array.file.tell() if array.is_fortran else 0
    for first in range(0, n_rows, step):
        count = min(step, n_rows - first)
        if not array.is_fortran:
            yield array.take(count * width).reshape(count, width)
            continue
        columns = np.empty((width, count), array.dtype)
        for j, column in enumerate(columns):
            array.file.seek(start + (j * n_rows + first) * array.dtype.itemsize)
            read_into(array.file, column)
        yield columns.T


@contextmanager
def _sole_array(path: Path) -> Iterator[NpyReader]:
    with open_bytes(path) as file:
        yield NpyReader(file)
        if file.read(1):
            raise ValueError("more follows its first array; save each array in a file of its own")


def read_npy(path: Path) -> Iterator[Array]:
    with _sole_array(path) as array:
        yield from _rows_of(array)


def _open_npz(path: Path) -> zipfile.ZipFile:
    if is_saved(path):
        raise ValueError("it is a result saved by jennrich, and not data")
    return zipfile.ZipFile(path)


def _member(archive: zipfile.ZipFile, name: str) -> NpyReader:
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"it lacks the array {name!r}")
    return NpyReader(archive.open(f"{name}.npy"))


def _chosen_member(archive: zipfile.ZipFile, options: Options) -> NpyReader:
    names = [name.removesuffix(".npy") for name in archive.namelist()]
    chosen = names if options.columns is None else [names[i] for i in locate(options.columns, names)]
    if len(chosen) != 1:
        raise ValueError(f"it holds the arrays {listed(names)}; choose one with {option('columns')}")
    return _member(archive, chosen[0])


def read_npz(path: Path, options: Options) -> Iterator[Any]:
    """One dense array, which `options.columns` may name, or a matrix that SciPy saved."""
    with _open_npz(path) as archive:
        if not {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
            yield from _rows_of(_chosen_member(archive, options))
        elif options.columns is not None:
            raise ValueError(f"{option('columns')} cannot select from a sparse matrix")
        elif _member(archive, "format").whole().astype(str) == "csr":
            yield from _csr_rows(archive)
        else:
            from scipy.sparse import load_npz

            yield load_npz(path)


def _csr_rows(archive: zipfile.ZipFile) -> Iterator[Any]:
    from scipy.sparse import csr_array

    n_left, width = _member(archive, "shape").whole().tolist()
    indptr, indices, data = (_member(archive, name) for name in ("indptr", "indices", "data"))
    start, ends = indptr.take(1), np.zeros(0, np.int64)
    while n_left:
        ends = ends if len(ends) else indptr.take(min(n_left, _PIECE_ENTRIES))
        count = max(1, int(np.searchsorted(ends, int(start[0]) + _PIECE_ENTRIES)))
        starts = np.concatenate([start, ends[:count]]) - start
        n_entries = int(starts[-1])
        yield csr_array((data.take(n_entries), indices.take(n_entries), starts), (count, width))
        start, ends, n_left = ends[count - 1 : count], ends[count:], n_left - count


def read_vecs(path: Path) -> Iterator[Array]:
    """Each vector follows its length."""
    with open_bytes(path) as file:
        start = file.read(4)
        width = int.from_bytes(start, "little", signed=True)
        if not 0 < width < _PIECE_BYTES // 4:
            raise ValueError(f"its first vector cannot have {width} values")
        record = np.dtype([("width", "<i4"), ("values", _VECS_TYPES[split_suffixes(path)[0]], (width,))])
        while raw := start + file.read(_PIECE_BYTES // record.itemsize * record.itemsize - len(start)):
            records, start = np.frombuffer(raw, record, len(raw) // record.itemsize), b""
            if records.nbytes < len(raw) or (records["width"] != width).any():
                raise ValueError(f"it is cut short, or not all of its vectors have {width} values")
            yield records["values"]


def read_tensor(path: Path, options: Options) -> Array:
    kind = kind_of(path)
    with naming(path):
        if kind not in (Kind.NPY, Kind.NPZ):
            raise ValueError("a tensor must be a .npy or .npz file")
        if kind is Kind.NPZ:
            with _open_npz(path) as archive:
                return _chosen_member(archive, options).whole()
        with _sole_array(path) as array:
            return array.whole()
