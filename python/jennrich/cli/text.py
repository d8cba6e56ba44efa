"""Word counts of documents. Tokenising is scikit-learn's."""

from __future__ import annotations

import pickle
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from .inputs import whole_text


def settings_for(stop_words: str, text_column: str | None, encoding: str) -> dict[str, Any]:
    """What a model must remember to read new text as it read the old."""
    words: Any = {"english": "english", "none": None}.get(stop_words, [])
    if words == []:
        words = sorted(
            set(unicodedata.normalize("NFC", whole_text(Path(stop_words), encoding)).lower().split())
        )
    return {
        "stop_words": words,
        "lowercase": True,
        "token_pattern": r"(?u)\b\w\w+\b",
        "text_column": text_column,
    }


class Tokeniser:
    def __init__(self, settings: dict[str, Any], vocabulary: Sequence[str] | None = None) -> None:
        own = {name: value for name, value in settings.items() if name != "text_column"}
        self.vectoriser = CountVectorizer(**own, vocabulary=vocabulary, dtype=np.float32)

    def __call__(self, texts: Iterable[str]) -> Any:
        """Counts over the vocabulary, or else over the words of `texts`, which `vectoriser` then knows."""
        composed = [unicodedata.normalize("NFC", text) for text in texts]
        if self.vectoriser.vocabulary is not None:
            return self.vectoriser.transform(composed)
        try:
            return self.vectoriser.fit_transform(composed)
        except ValueError:  # not one word
            self.vectoriser.vocabulary_ = {}
            return sp.csr_array((len(composed), 0), dtype=np.float32)


class SpooledCorpus:
    """Text is tokenised once, and its counts wait in a temporary file for the fit's passes."""

    def __init__(
        self, batches: Iterable[list[str]], settings: dict[str, Any], max_words: int, min_documents: int
    ) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._n_batches = self.n_documents = 0
        tokenise, n_holding = Tokeniser(settings), np.zeros(0)
        seen: dict[str, int] = {}
        for texts in batches:
            counts = tokenise(texts)
            own = tokenise.vectoriser.vocabulary_
            ids = np.array(
                [seen.setdefault(word, len(seen)) for word in sorted(own, key=own.__getitem__)], np.int32
            )
            words = ids[counts.indices]
            n_holding = np.pad(n_holding, (0, len(seen) - len(n_holding))) + np.bincount(
                words, minlength=len(seen)
            )
            pickle.dump((counts.data, words, counts.indptr), self._file)
            self._n_batches, self.n_documents = self._n_batches + 1, self.n_documents + len(texts)

        words_seen = list(seen)
        common = sorted(
            np.flatnonzero(n_holding >= min_documents), key=lambda i: (-n_holding[i], words_seen[i])
        )
        self._kept, self._n_seen = sorted(common[:max_words], key=words_seen.__getitem__), len(seen)
        self.vocabulary = [words_seen[i] for i in self._kept]
        if not self.vocabulary:
            raise ValueError(
                f"no word but stop words is in {min_documents} or more of the {self.n_documents} documents. "
                "See --min-documents, --stop-words and --document."
            )

    def chunks(self) -> Iterator[Any]:
        self._file.seek(0)
        kept = np.array(self._kept)
        for _ in range(self._n_batches):
            data, words, starts = pickle.load(self._file)
            yield sp.csr_array((data, words, starts), (len(starts) - 1, self._n_seen))[:, kept]

    def close(self) -> None:
        self._file.close()
