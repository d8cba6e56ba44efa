"""Opening files, and errors that name the file and the cause."""

from __future__ import annotations

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from ..._checks import optional_module
from ..._messages import FileError, option
from ..._suffixes import split_suffixes

# Large enough to hide the cost of a call to a parser, and small enough to stay quick to interrupt.
BLOCK_CHARACTERS = 1 << 22

_SIGNATURES = {
    b"PK\x03\x04": "a zip archive, such as a spreadsheet or an .npz file",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"\x89HDF": "an HDF5 file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"%PDF-": "a PDF document",
    b"ARROW1": "an Arrow file",
    b"MATLAB 5.0 MAT": "a MATLAB file",
    b"SQLite format 3\0": "a database",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"\x1f\x8b": "gzipped, though its name does not end in .gz",
    b"PAR1": "Parquet, though its name does not say so",
    b"\x93NUMPY": "a NumPy array, though its name does not say so",
    b"version https://git-lfs": "a Git LFS pointer in place of the data",
}


def signature_of(head: bytes) -> str | None:
    return next((name for start, name in _SIGNATURES.items() if head.startswith(start)), None)


def foreign(description: str) -> ValueError:
    return ValueError(f"it is {description}, which is not read. Save the data as CSV, Parquet, .npy or text.")


def open_bytes(path: Path) -> IO[bytes]:
    compression = split_suffixes(path)[1]
    if compression is None:
        return open(path, "rb")
    if compression == "xz":  # the one that pyarrow lacks
        return lzma.open(path)
    return io.BufferedReader(optional_module("pyarrow", "files").input_stream(path, compression))


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
    with io.TextIOWrapper(open_bytes(path), encoding, newline=newline) as file:
        try:
            yield file
        except UnicodeError:
            with open_bytes(path) as again:
                description = signature_of(again.read(64))
            raise foreign(description) if description else _not_text(encoding) from None


def _not_text(encoding: str) -> ValueError:
    examples = f"{option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}"
    name = encoding.removesuffix("-sig")
    return ValueError(f"it is not {name} text. Unless it is binary, name its encoding, such as {examples}.")


def next_block(file: TextIO) -> str:
    """Whole lines. Empty at the end of the file."""
    return checked(file.read(BLOCK_CHARACTERS) + file.readline())


def small_text(path: Path, encoding: str) -> str | None:
    """All of the file, unless it is more than a block once decompressed."""
    with open_text(path, encoding, newline="") as file:
        is_plain = split_suffixes(path)[1] is None
        text = checked(file.read() if is_plain else file.read(BLOCK_CHARACTERS))
        return text if is_plain or not file.read(1) else None


def checked(text: str) -> str:
    """UTF-16 without its mark, and much that is binary, passes for UTF-8 with many zeros."""
    start = text[:4096]
    if "\0\0" in start or start.count("\0") > len(start) // 4:
        raise UnicodeError
    return text


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Puts the file's name in front of any complaint about its contents."""
    try:
        yield
    except FileError:
        raise
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise FileError(path, error) from None
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise FileError(path, f"it is damaged or cut short: {error}") from None
