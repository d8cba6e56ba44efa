"""Finding columns by name or by number."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from numbers import Integral

from ... import _checks


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lstrip("\ufeff")


def folded(name: str) -> str:
    """What two spellings of one name share. `numpy.savetxt` puts "# " before the first name."""
    return tidy(name).removeprefix("# ").casefold()


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def is_span(column: str | int) -> bool:
    """Whether it could give columns by number: an index, or text like "3" or "3-8", which counts from 1."""
    return isinstance(column, Integral) or re.fullmatch(r"\d+(-\d*)?", tidy(str(column))) is not None


def as_spans(positions: Sequence[int]) -> str:
    """Rising positions, as text like "1,3-8"."""
    present = set(positions)
    firsts = [position + 1 for position in positions if position - 1 not in present]
    lasts = [position + 1 for position in positions if position + 1 not in present]
    return ",".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


def locate(wanted: Sequence[str | int], names: Sequence[str], *, by_number: bool = True) -> list[int]:
    """The positions of the `wanted` columns. A name comes before a number that is spelt alike."""
    if not wanted:
        return []
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        exact.setdefault(name, []).append(position)
        loose.setdefault(folded(name), []).append(position)

    def find(column: str | int) -> Sequence[int]:
        if isinstance(column, Integral):
            return [_checks.integer(column, "a column's index", -len(names), len(names) - 1) % len(names)]
        name = tidy(str(column))
        matches = exact.get(name) or loose.get(folded(name), [])
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}; choose by number, or rename them")
        if not matches and by_number and is_span(name):
            first, last = int(name.split("-")[0]), int(name.split("-")[-1] or len(names))
            matches = list(range(first - 1, last)) if 1 <= first <= last <= len(names) else []
        if not matches:
            raise ValueError(f"there is no column {name!r}; its {len(names)} columns are {listed(names)}")
        return matches

    return [position for column in wanted for position in find(column)]


def columns_behind(feature_names: Sequence[str], names: Sequence[str]) -> list[str]:
    """The features of a list column `x` are named `x[0]`, `x[1]` and so on."""
    known = set(names)
    stems = (name if name in known else re.sub(r"\[\d+\]$", "", name) for name in feature_names)
    return list(dict.fromkeys(stems))
