"""Results as .npz files of plain arrays. docs/saving.md describes the format."""

from __future__ import annotations

from typing import Any

from .._checks import Array
from .._messages import FileError
from .._outputs import OutputPath, replacing
from .._schema import Store
from .._suffixes import KNOWN, split_suffixes
from .archive import Archive, is_saved, write_archive
from .kinds import KIND_NAMES, kind_named
from .migrations import from_version_1

__all__ = ["FORMAT_VERSION", "check_suffix", "is_saved", "load", "save"]

FORMAT_VERSION = 2


def check_suffix(path: OutputPath) -> None:
    suffix, compression = split_suffixes(path)
    if compression or suffix in KNOWN - {".npz"}:
        raise FileError(path, "a result is saved as .npz, but this name says otherwise")


def save(obj: Any, path: OutputPath) -> None:
    """Writes a decomposition, a `Moments`, a `CrossMoments` or a fitted model to exactly `path`.

    A save that is interrupted leaves any old file whole.
    """
    name = type(obj).__name__
    if name not in KIND_NAMES or type(obj) is not (kind := kind_named(name)).result:
        raise TypeError(f"obj must be one of {', '.join(KIND_NAMES)}, but is a {name}")
    check_suffix(path)
    arrays: dict[str, Array] = {}
    state = kind.schema.dump(kind.state(obj), "", Store(arrays))
    with replacing(path) as file:
        write_archive(file, {"version": FORMAT_VERSION, "kind": name, "state": state}, arrays)


class _Members(dict[str, Array]):
    """Only the arrays that the header refers to are read."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def __missing__(self, name: str) -> Array:
        return self._archive.array(name)


def _restore(archive: Archive) -> Any:
    version = archive.header["version"]
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format version {version}, which needs a newer jennrich")
    kind, state, arrays = archive.header["kind"], archive.header["state"], _Members(archive)
    if kind not in KIND_NAMES or version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(f"it holds an unknown kind of result, {kind!r} in format {version}")
    schema = kind_named(kind).schema
    if version == 1:
        state = from_version_1(state, arrays, schema.fields)
    return schema.load(state, "", Store(arrays))


def load(path: OutputPath) -> Any:
    """Reads what `save` wrote, in this release or an earlier one. It runs no code from the file.

    Raises:
        ValueError: For anything that is wrong with the file's content.
    """
    with open(path, "rb") as file:
        try:
            return _restore(Archive(file))
        except ValueError as error:
            cause = str(error)
        except Warning:
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy have many ways to complain
            cause = f"it is damaged ({error})"
    raise FileError(path, f"cannot be read as a result saved by jennrich: {cause}")
