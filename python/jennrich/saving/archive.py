"""The container: an .npz file of plain arrays, one of which holds a header in JSON."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from typing import IO, Any, BinaryIO

import numpy as np

from .._checks import Array
from .._npy import NpyReader
from .._outputs import OutputPath

_HEADER = "jennrich"
_ZIP_START = b"PK\x03\x04"


def write_archive(file: BinaryIO, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = json.dumps(header, allow_nan=False)
    members: dict[str, Any] = {**arrays, _HEADER: np.frombuffer(text.encode(), np.uint8)}
    np.savez(file, **members)


def _open_saved(file: IO[bytes]) -> zipfile.ZipFile | None:
    # zipfile looks for its mark at the end of a file, where an array's values may spell it too.
    if file.read(len(_ZIP_START)) != _ZIP_START or not zipfile.is_zipfile(file):
        return None
    archive = zipfile.ZipFile(file)
    return archive if f"{_HEADER}.npy" in archive.namelist() else None


def is_saved(path: OutputPath) -> bool:
    """Whether `save` wrote this file."""
    with open(path, "rb") as file:
        try:
            return _open_saved(file) is not None
        except zipfile.BadZipFile:
            return False


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        if (archive := _open_saved(file)) is None:
            raise ValueError("it was cut short, or is another kind of file")
        self._zip = archive
        self.header = json.loads(self.array(_HEADER).tobytes())

    def array(self, name: str) -> Array:
        """Nothing is allocated for a size that is not there. zipfile checks the CRC at the last byte."""
        member = self._zip.getinfo(f"{name}.npy")
        with self._zip.open(member) as file:
            array = NpyReader(file)
            is_stored = member.compress_type == zipfile.ZIP_STORED
            size = min(member.file_size, member.compress_size) if is_stored else member.file_size
            if file.tell() + array.size * array.dtype.itemsize != size:
                raise ValueError(f"it is damaged: {name} does not have the size that it declares")
            return array.whole()
