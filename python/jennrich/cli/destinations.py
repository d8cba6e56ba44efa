"""Refusing, before any work, an output that could not be written or would destroy or spoil other data."""

from __future__ import annotations

import os
import stat
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress

from .. import _checks
from .._messages import FileError
from .._outputs import check_writable, open_descriptor
from .._suffixes import split_suffixes
from ..data.files.paths import Listing
from ..saving import check_suffix

_STANDARD_OUTPUT = 1


def plot_format(path: str) -> str:
    suffix, compression = split_suffixes(path)
    if compression or suffix not in (".png", ".svg", ".pdf"):
        raise FileError(path, "a plot must end in .png, .svg or .pdf")
    _checks.optional_module("matplotlib", "plot")
    return suffix[1:]


def _table_format(path: str) -> object:
    _checks.optional_module("pyarrow", "cli")
    from .writing import writer_for

    return writer_for(path)


def _outputs(arguments: Namespace) -> Iterator[tuple[str, Callable[[str], object]]]:
    """Each path, and the check of its suffix."""
    if arguments.output is not None:
        yield arguments.output, _table_format if arguments.command == "apply" else check_suffix
    for name in ("plot", "plot_spectrum"):
        if (path := getattr(arguments, name, None)) is not None:
            yield path, plot_format


def _identity(status: os.stat_result) -> tuple[int, int] | None:
    """Devices such as /dev/null hold nothing that could be lost."""
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _input_identities(arguments: Namespace, listing: Listing) -> set[tuple[int, int] | None]:
    others = [getattr(arguments, name, None) for name in ("model", "vocabulary", "stop_words")]
    paths = [*listing.files, *(path for path in others if path and os.path.exists(path))]
    return {_identity(os.stat(path)) for path in paths} - {None}


def check_destinations(arguments: Namespace, listing: Listing) -> None:
    inputs, taken = _input_identities(arguments, listing), set[object]()
    with suppress(OSError):
        if _identity(os.fstat(_STANDARD_OUTPUT)) in inputs:
            raise FileError("standard output", "it goes to an input file; write to another")
    for path, check_format in _outputs(arguments):
        status = check_writable(path)
        place = os.path.realpath(path) if status is None else _identity(status)
        if place in inputs:
            raise FileError(path, "it is an input too; write to another file")
        if place is not None and place in taken:
            raise FileError(path, "it is given for two outputs")
        if place is not None and listing.would_hold(path):
            raise FileError(path, "the next run would read it as input; write it outside the data")
        check_format(path)
        taken.add(place)


def takes_standard_output(arguments: Namespace) -> bool:
    """A summary must then go elsewhere."""
    paths = [path for path, _ in _outputs(arguments) if path != os.devnull]
    return any(open_descriptor(path) == _STANDARD_OUTPUT for path in paths)
