"""The .npy format, read from a stream a piece at a time.

A memory map would be simpler, but it kills the process with a bus error if the file shrinks.
"""

from __future__ import annotations

import math
import tokenize
from typing import IO

import numpy as np

from . import _core
from ._checks import Array

# One read of a file cannot be interrupted.
_READ_BYTES = 1 << 24


def read_into(file: IO[bytes], values: Array) -> Array:
    """Fills a contiguous array."""
    raw = values.reshape(-1).view(np.uint8).data
    for first in range(0, len(raw), _READ_BYTES):
        part = raw[first : first + _READ_BYTES]
        if file.readinto(part) != len(part):  # type: ignore[attr-defined]
            raise EOFError("it holds fewer values than it declares")
    return values


class NpyReader:
    def __init__(self, file: IO[bytes]) -> None:
        version = np.lib.format.read_magic(file)
        read_header = (
            np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        )
        try:
            self.shape, self.is_fortran, self.dtype = read_header(file)
        except (tokenize.TokenError, SyntaxError):
            raise ValueError("its header is damaged") from None
        if self.dtype.hasobject:
            raise ValueError("it holds pickled Python objects, and not numbers")
        self.file, self.size = file, math.prod(self.shape)

    def take(self, count: int) -> Array:
        """The next values, in the order in which they are stored."""
        _core.require_memory(float(count) * self.dtype.itemsize, "the array")
        return read_into(self.file, np.empty(count, self.dtype))

    def whole(self) -> Array:
        return self.take(self.size).reshape(self.shape, order="F" if self.is_fortran else "C")
