"""Writing a file so that it is either whole or as it was."""

from __future__ import annotations

import errno
import io
import os
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

OutputPath: TypeAlias = "str | os.PathLike[str]"


def open_descriptor(path: OutputPath) -> int | None:
    """The descriptor that a name like /dev/stdout stands for. Reopening it would lose what `>>` kept."""
    folder, name = os.path.split(path)
    numbered = [int(name)] if name.isdecimal() and os.path.basename(folder) == "fd" else []
    for descriptor in *numbered, 1, 2:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


def check_writable(path: OutputPath) -> os.stat_result | None:
    """Raises what opening the file to write would, without touching it. Returns its status, if it exists."""

    def refusal(code: int, cause: str | None = None) -> OSError:
        return OSError(code, cause or os.strerror(code), os.fspath(path))

    try:
        status = os.stat(path)
    except FileNotFoundError:
        status = None
    if (status and stat.S_ISDIR(status.st_mode)) or not os.path.basename(path):
        raise refusal(errno.EISDIR)
    if status and not os.access(path, os.W_OK):
        raise refusal(errno.EACCES)
    if status is None or (stat.S_ISREG(status.st_mode) and open_descriptor(path) is None):
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise refusal(errno.ENOENT, "Its folder does not exist")
        if not os.access(folder, os.W_OK):
            raise refusal(errno.EACCES, "Its folder is read-only")
    return status


class _Stream(io.FileIO):
    """A device, or a file that is being appended to, would let a writer seek, but to no effect."""

    def seekable(self) -> bool:
        return False

    def tell(self) -> int:
        raise io.UnsupportedOperation("a stream has no position")


@contextmanager
def _removed_if_killed(draft: Path) -> Iterator[None]:
    """The signals that end a job run no `finally` block."""

    def remove_and_die(number: int, _: Any) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    ending = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in ending if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, remove_and_die)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _inherit(draft: Path, old: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may give a file away, but anyone may keep its group
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    os.chmod(draft, stat.S_IMODE(old.st_mode))


@contextmanager
def replacing(path: OutputPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    old, descriptor = check_writable(path), open_descriptor(path)
    if descriptor is not None or (old and not stat.S_ISREG(old.st_mode)):
        if sys.stdout:
            sys.stdout.flush()
        with io.BufferedWriter(_Stream(path if descriptor is None else os.dup(descriptor), "w")) as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        with _removed_if_killed(draft):
            with open(draft, "xb") as file:
                if old:
                    _inherit(draft, old)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
