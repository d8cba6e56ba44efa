"""The `jennrich` command: a thin layer on the library."""

from __future__ import annotations

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from .._messages import FileError, options_spelt_by
from ..data.files.columns import listed
from .arguments import as_flag, parse


def _say(kind: str, message: object) -> None:
    print(f"jennrich: {kind}: {' '.join(str(message).split())}", file=sys.stderr)


def _run(arguments: Namespace) -> None:
    from . import commands, destinations, summaries

    said: list[str] = []

    def show_warning(message: object, *_: Any) -> None:
        if str(message) not in said:
            said.append(str(message))
            _say("warning", message)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        facts = getattr(commands, arguments.command)(arguments)
    if facts is not None:
        summary = (
            summaries.as_json(facts | {"warnings": said}) if arguments.json else summaries.as_text(facts)
        )
        print(summary, file=sys.stderr if destinations.takes_standard_output(arguments) else None, flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 for bad input, and 130 if interrupted. A bad option exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with options_spelt_by(as_flag):
            arguments = parse(argv)
            _run(arguments)
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (FileError, ImportError) as error:
        _say("error", error)
    except (ValueError, TypeError, MemoryError) as error:
        _say("error", f"{listed(arguments.data, 3)}: {str(error) or 'out of memory'}")
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 1
