"""From the paths that were given to the files that they stand for."""

from __future__ import annotations

import errno
import fnmatch
import glob
import os
import re
import stat
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from ..._messages import FileError
from .columns import listed

Paths: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]]"

# Opening a file costs about as much as reading this much of it, so smaller ones are read in groups.
_SMALL_BYTES = 1 << 20
# A group is held in memory whole.
_GROUP_BYTES, _GROUP_FILES = 1 << 23, 2048


def natural_key(path: str | Path) -> tuple[list[list[str | int]], str]:
    """Sorts shard2 before shard10."""
    names = (re.split(r"(\d+)", name) for name in str(path).split(os.sep))
    return [[int(run) if i % 2 else run for i, run in enumerate(runs)] for runs in names], str(path)


def _is_marker(path: str) -> bool:
    """Such as the _SUCCESS and _metadata that Spark and Dask leave among their shards."""
    name = os.path.basename(path)
    return name.startswith("_") and "." not in name and not os.path.isdir(path)


def _status(path: str) -> os.stat_result:
    try:
        return os.stat(path)
    except FileNotFoundError:
        cause = f"It is a broken link to {os.readlink(path)}" if os.path.islink(path) else "No such file"
        raise FileNotFoundError(errno.ENOENT, cause, path) from None


class Listing:
    """A folder stands for the files below it, and a pattern for its matches, both in natural order.

    Links are followed, and a file that can be reached in several ways is listed once. As in pyarrow, a
    folder's names that start with a dot or an underscore are passed over. pyarrow itself cannot do the
    listing, since arrays are read without it.
    """

    def __init__(self, paths: Paths) -> None:
        self.files: list[Path] = []
        self._seen: set[str] = set()
        self._searched: list[tuple[str, str]] = []
        self._passed_over: list[str] = []

        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        names = [os.path.expanduser(path) for path in given]
        if not names:
            raise ValueError("paths is empty: give at least one file")
        # A shell's out/* names the markers too.
        for name in [name for name in names if not _is_marker(name)] or names:
            self._add_given(name)
        if not self.files:
            raise FileNotFoundError(errno.ENOENT, "There is no file of data in it", names[0])
        if self._passed_over:
            message = (
                f"passed over {listed(self._passed_over, 5)}: names that start with _ must be given outright"
            )
            warnings.warn(message, stacklevel=3)

    def would_hold(self, path: str) -> bool:
        """Whether a new file at `path` would be in the next such listing."""
        folder, name = os.path.split(path)
        places = {(os.path.realpath(folder), name), os.path.split(os.path.realpath(path))}
        return any(
            folder == searched and fnmatch.fnmatch(name, pattern)
            for folder, name in places
            for searched, pattern in self._searched
        )

    def _add_given(self, name: str) -> None:
        if os.path.lexists(name) or not (matches := glob.glob(name, recursive=True)):
            if os.path.realpath(name) in self._seen and os.path.isfile(name) and not self._searched:
                warnings.warn(f"{name}: it is named again, so its rows count again", stacklevel=4)
                self._seen.remove(os.path.realpath(name))
            self._add(name, os.path.realpath(name))
            return
        folders, pattern = os.path.split(name)
        for folder in glob.glob(os.path.join(os.curdir, folders, ""), recursive=True):
            self._searched.append((os.path.realpath(folder), pattern))
        for match in sorted(matches, key=natural_key):
            if not _is_marker(match):
                self._add(match, os.path.realpath(match))

    def _add(self, path: str, real_path: str) -> None:
        mode = _status(path).st_mode
        if real_path in self._seen:
            return
        self._seen.add(real_path)
        if stat.S_ISREG(mode):
            self.files.append(Path(path))
        elif stat.S_ISDIR(mode):
            self._add_folder(path, real_path)
        else:
            raise FileError(path, "it is a pipe or a device, which cannot be read twice; save it first")

    def _add_folder(self, path: str, real_path: str) -> None:
        self._searched.append((real_path, "[!._]*"))
        for entry in sorted(os.scandir(path), key=lambda entry: natural_key(entry.name)):
            if entry.name[0] not in "._":
                inside = os.path.join(real_path, entry.name)
                self._add(entry.path, os.path.realpath(inside) if entry.is_symlink() else inside)
            elif entry.name[0] == "_" and not _is_marker(entry.path):
                self._passed_over.append(entry.path)


def in_groups(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Runs of small files, and each large file by itself."""
    group: list[Path] = []
    room = 0
    for path in paths:
        size = path.stat().st_size
        if group and (size >= _SMALL_BYTES or size > room or len(group) == _GROUP_FILES):
            yield group
            group = []
        if not group:
            room = _GROUP_BYTES if size < _SMALL_BYTES else -1
        group.append(path)
        room -= size
    if group:
        yield group
