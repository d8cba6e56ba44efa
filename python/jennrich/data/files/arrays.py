"""Files that hold one matrix: .npy, .npz and Matrix Market."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from ... import _checks
from ..._checks import Array
from ...saving import is_saved
from .options import Options, listed, locate

SUFFIXES = (".npy", ".npz", ".mtx")

_CHUNK_BYTES = 1 << 26
_CHUNK_ENTRIES = 1 << 21


def load_array(path: Path, options: Options) -> Any:
    """A memory map of a .npy file, or the whole of any other. In a dense .npz, `columns` names the array."""
    if path.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(path, "r").view(np.ndarray)
    if path.suffix.lower() != ".npz":
        from scipy.io import mmread

        return mmread(path)
    if is_saved(path):
        raise ValueError("it is a result saved by jennrich, and not data")
    with np.load(path, allow_pickle=False) as members:
        if {"format", "shape", "data"} <= set(members):
            from scipy.sparse import load_npz

            return load_npz(path)
        names = list(members)
        chosen = names if options.columns is None else [names[i] for i in locate(options.columns, names)]
        if len(chosen) != 1:
            raise ValueError(f"it holds the arrays {listed(names)}; choose one with columns=")
        return members[chosen[0]]


class _Member:
    """A vector in a zip file, read a piece at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        version = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        )
        self.file, self.dtype = file, read_header(file)[2]

    def take(self, count: int) -> Array:
        values = np.frombuffer(self.file.read(max(count, 0) * self.dtype.itemsize), self.dtype)
        if len(values) != count:
            raise ValueError("The sparse matrix is malformed: its arrays do not fit together")
        return values


def _csr_pieces(path: Path, shape: Array) -> Iterator[Any]:
    from scipy.sparse import csr_array

    with zipfile.ZipFile(path) as archive:
        indptr, indices, data = (
            _Member(archive.open(f"{name}.npy")) for name in ("indptr", "indices", "data")
        )
        start, ends, n_left = indptr.take(1), np.zeros(0, np.int64), int(shape[0])
        while n_left:
            ends = ends if len(ends) else indptr.take(min(n_left, _CHUNK_ENTRIES))
            count = max(1, int(np.searchsorted(ends, int(start[0]) + _CHUNK_ENTRIES)))
            starts = np.concatenate([start, ends[:count]]) - start
            yield csr_array(
                (data.take(int(starts[-1])), indices.take(int(starts[-1])), starts), (count, shape[1])
            )
            start, ends, n_left = ends[count - 1 : count], ends[count:], n_left - count


def _pieces(path: Path, options: Options) -> Iterator[Any]:
    if path.suffix.lower() == ".npz":
        if not zipfile.is_zipfile(path):
            raise ValueError("it is cut short, or is not a .npz file")
        with np.load(path, allow_pickle=False) as members:
            is_csr = "indptr" in members and "format" in members and members["format"].astype(str) == "csr"
            shape = members["shape"] if is_csr else None
        if shape is not None and len(shape) == 2:
            yield from _csr_pieces(path, shape)
            return
    whole = load_array(path, options)
    if path.suffix.lower() != ".npy" or whole.ndim != 2 or whole.size == 0:
        yield whole
        return
    # Each piece has a map of its own, whose pages leave the process with it.
    step = max(1, _CHUNK_BYTES // whole[0].nbytes)
    for first in range(0, len(whole), step):
        yield load_array(path, options)[first : first + step]


def read_matrix(path: Path, options: Options) -> Iterator[Any]:
    for rows in _pieces(path, options):
        if options.columns is not None and path.suffix.lower() == ".npy" and rows.ndim == 2:
            rows = rows[:, locate(options.columns, [f"column{i + 1}" for i in range(rows.shape[1])])]
        elif options.columns is not None and (_checks.is_sparse(rows) or path.suffix.lower() != ".npz"):
            raise ValueError("columns= selects from tables and .npy files, and not from this kind")
        yield rows
