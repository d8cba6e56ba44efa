"""What kind of file it is, by its suffix or else by how it starts."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from ..._suffixes import BY_SUFFIX, FOREIGN, Kind, split_suffixes
from .streams import foreign, naming, open_bytes, signature_of

TABLES = frozenset({Kind.PARQUET, Kind.JSON_LINES, Kind.WORD2VEC, Kind.CSV, Kind.TEXT})

_BY_START = {b"\x93NUMPY": Kind.NPY, b"PAR1": Kind.PARQUET, b"%%MatrixMarket": Kind.MATRIX_MARKET}

# Enough for a few lines of the widest word vectors.
_HEAD_BYTES = 1 << 17
_HEAD_LINES = 20

_DOCWORD = re.compile(rb"(\d+\s*\n){3}\d+ \d+ \d+\s")
_WORD2VEC = re.compile(rb"\d+ (\d+) *\r?\n(.*)")
_JSON_LINE = re.compile(rb'\s*\{ *".*\}\s*?(\n|$)')
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_PAIRS = re.compile(rb"([-+\d.,e]*)((?:\s+(?:qid|\d+):[-+\d.eE]+)*)\s*")


def kind_of(path: Path) -> Kind:
    """Refuses what is not read, by what it is."""
    suffix = split_suffixes(path)[0]
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix]
    with naming(path):
        if suffix in FOREIGN:
            raise foreign(FOREIGN[suffix])
        with open_bytes(path) as file:
            head = file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
        kind = _kind_by_content(head)
        if kind is Kind.TEXT and head and (suffix == ".json" or _JSON.match(head)):
            raise foreign("one JSON document, and not a record on each line")
        return kind


def _kind_by_content(head: bytes) -> Kind:
    for start, kind in _BY_START.items():
        if head.startswith(start):
            return kind
    if description := signature_of(head):
        raise foreign(description)
    if _JSON_LINE.match(head):
        return Kind.JSON_LINES
    if _DOCWORD.match(head):
        return Kind.DOCWORD
    if (sizes := _WORD2VEC.match(head)) and len(sizes[2].split()) - 1 == int(sizes[1]) > 1:
        return Kind.WORD2VEC
    return _kind_of_pairs(head) or Kind.TEXT


def _kind_of_pairs(head: bytes) -> Kind | None:
    """Lines of index:value pairs, after their number in LDA-C and after a label in svmlight."""
    is_cut = len(head) > _HEAD_BYTES - 8
    lines = head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]
    if is_cut and len(lines) < _HEAD_LINES:
        lines[-1] = lines[-1].rpartition(b" ")[0]
    counts_its_pairs, n_pairs = [], 0
    for line in lines:
        if (parts := _PAIRS.fullmatch(re.sub(rb"^(?=\d+:)", b" ", line.partition(b"#")[0]))) is None:
            return None
        n_pairs += parts[2].count(b":")
        if parts[0].strip():
            counts_its_pairs.append(parts[1] == b"%d" % parts[2].count(b":"))
    if n_pairs < 2:  # a lone 3:16 is likelier a time or a verse
        return None
    return Kind.LDA_C if all(counts_its_pairs[:-1] or counts_its_pairs) else Kind.SVMLIGHT
