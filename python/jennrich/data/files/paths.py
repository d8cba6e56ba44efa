"""From the paths that were given to files, their kinds, and errors that name them."""

from __future__ import annotations

import errno
import glob
import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

Paths: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]]"


def expand(paths: Paths) -> list[Path]:
    """A folder stands for the files below it, and a pattern for its matches, both in sorted order."""
    found: list[Path] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        if path.is_dir():
            # Names that start with a dot or an underscore are the marks that tools leave, such as _SUCCESS.
            below = (file for file in path.rglob("*") if file.is_file())
            matches = [
                file for file in below if not any(part[0] in "._" for part in file.relative_to(path).parts)
            ]
        elif path.exists() and not path.is_file():
            raise ValueError(
                f"{path}: it is a pipe or a device, which cannot be read twice; save it to a file first"
            )
        else:
            matches = (
                [path] if path.exists() else [Path(match) for match in glob.glob(str(path), recursive=True)]
            )
        if not matches:
            raise FileNotFoundError(
                errno.ENOENT, "The folder is empty" if path.is_dir() else "No such file", str(path)
            )
        found += sorted(matches)
    if not found:
        raise ValueError("paths is empty: give at least one file")
    return found


def suffix_of(path: Path) -> str:
    """In lower case, and without .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_parquet(path: str | Path | None) -> bool:
    return path is not None and suffix_of(Path(path)) in (".parquet", ".pq")


def open_text(path: Path, encoding: str, newline: str | None = None) -> TextIO:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, newline=newline)


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Puts the file's name in front of any complaint about its contents."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path}: it is not {getattr(error, 'encoding', 'valid')} text. "
            "Name its encoding, such as encoding=cp1252 or encoding=utf-16."
        ) from None
    except (ValueError, TypeError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{path}: {error}") from None
    except (EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{path}: it is damaged or cut short: {error}") from None
