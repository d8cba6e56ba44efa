"""How to read files."""

from __future__ import annotations

from dataclasses import dataclass

from ... import _checks
from ..._messages import option


@dataclass(frozen=True)
class Options:
    """See `read`."""

    columns: tuple[str | int, ...] | None = None
    drop_incomplete: bool = False
    header: bool | None = None
    skip_rows: int = 0
    delimiter: str | None = None
    quotes: bool = True
    decimal: str = "."
    thousands: str | None = None
    encoding: str = "utf-8-sig"
    zero_based: bool | None = None

    def __post_init__(self) -> None:
        _checks.integer(self.skip_rows, option("skip_rows"), 0)
        # pandas's header=0 means that there is one, so a number must not pass for False.
        for name in ("header", "zero_based"):
            if getattr(self, name) is not None:
                _checks.flag(getattr(self, name), option(name))
        for name in ("delimiter", "decimal", "thousands"):
            if (mark := getattr(self, name)) is not None and not (isinstance(mark, str) and len(mark) == 1):
                raise ValueError(f"{option(name)} must be one character, but is {mark!r}")
        if self.delimiter in ("\r", "\n", '"'):
            raise ValueError(f"{option('delimiter')} cannot be {self.delimiter!r}")
        if self.thousands == self.decimal:
            raise ValueError(f"{option('decimal')} and {option('thousands')} are both {self.decimal!r}")
        if self.columns is not None and not self.columns:
            raise ValueError(f"{option('columns')} is empty: name at least one")
        try:
            "text".encode(self.encoding)
        except (LookupError, UnicodeError):
            raise ValueError(
                f"{option('encoding')} is {self.encoding!r}, which is no encoding of text"
            ) from None
