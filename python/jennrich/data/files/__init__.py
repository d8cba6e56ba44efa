"""Files as a source of rows."""

from .source import Files, read

__all__ = ["Files", "read"]
