"""The `jennrich` command: a thin layer on the library."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from .arguments import as_flags, parse


def _say(kind: str, message: object) -> None:
    print(f"jennrich: {kind}: {as_flags(' '.join(str(message).split()))}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 for bad input, and 130 if interrupted. A bad option exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parse(argv)
    from . import commands, summaries

    said: list[str] = []

    def show_warning(message: object, *_: Any) -> None:
        if str(message) not in said:
            said.append(str(message))
            _say("warning", message)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning  # type: ignore[assignment]
            facts = getattr(commands, arguments.command)(arguments)
        if facts is not None:
            print(
                summaries.as_json(facts | {"warnings": said}) if arguments.json else summaries.as_text(facts),
                flush=True,
            )
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        names_a_file = any(
            str(os.path.normpath(path)).split("*")[0] in str(error) for path in arguments.named_files
        )
        _say(
            "error", error if names_a_file else f"{', '.join(arguments.data[:3])}: {error or 'out of memory'}"
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
