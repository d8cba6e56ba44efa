"""How to read files."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from ... import _checks


@dataclass(frozen=True)
class Options:
    """See `read`."""

    columns: Sequence[str | int] | None = None
    drop_incomplete: bool = False
    header: bool | None = None
    skip_rows: int = 0
    delimiter: str | None = None
    quotes: bool = True
    decimal: str = "."
    thousands: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        _checks.integer(self.skip_rows, "skip_rows", 0)
        for name in ("delimiter", "decimal", "thousands"):
            if (mark := getattr(self, name)) is not None and not (isinstance(mark, str) and len(mark) == 1):
                raise ValueError(f"{name} must be one character, but is {mark!r}")
        if self.thousands == self.decimal:
            raise ValueError(f"decimal and thousands must differ, but both are {self.decimal!r}")
        if self.columns is not None and not len(self.columns):
            raise ValueError("columns is empty: name at least one")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"encoding is {self.encoding!r}, which is not a known one") from None


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lstrip("\ufeff")


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def locate(wanted: Sequence[str | int], names: Sequence[str]) -> list[int]:
    """The positions of columns given by name, by index, or as text like "3" or "3-8", which counts from 1."""
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        folded.setdefault(name.casefold(), []).append(position)

    def find(column: str | int) -> Sequence[int]:
        if isinstance(column, Integral):
            return [_checks.integer(column, "a column's index", -len(names), len(names) - 1) % len(names)]
        name = tidy(str(column))
        matches = exact.get(name) or folded.get(name.casefold(), [])
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}; choose by number, or rename them")
        if not matches and (span := re.fullmatch(r"(\d+)(-(\d*))?", name)):
            first, last = int(span[1]), int(span[3] or len(names)) if span[2] else int(span[1])
            matches = list(range(first - 1, last)) if 1 <= first <= last <= len(names) else []
        if not matches:
            raise ValueError(f"there is no column {name!r}; its {len(names)} columns are {listed(names)}")
        return matches

    return [position for column in wanted for position in find(column)]
