"""What messages name: the file at fault, and options, which the command line spells as flags."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class FileError(ValueError):
    """A complaint that names its file already."""

    def __init__(self, path: object, complaint: object) -> None:
        super().__init__(str(path), str(complaint))

    def __str__(self) -> str:
        return ": ".join(self.args)


def _as_argument(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


_spell: Callable[[str, object], str] = _as_argument


def option(name: str, value: object = None) -> str:
    """The option's name, or with a `value` the whole setting."""
    return _spell(name, value)


@contextmanager
def options_spelt_by(spell: Callable[[str, object], str]) -> Iterator[None]:
    global _spell
    before, _spell = _spell, spell
    try:
        yield
    finally:
        _spell = before
