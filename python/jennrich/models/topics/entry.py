"""The topic model, as saving, plots and commands see it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import reports
from ..._checks import Array
from ..._schema import (
    NOT_NEGATIVE,
    POSITIVE,
    Figure,
    Flag,
    Floats,
    Integer,
    ListOf,
    Number,
    OneOf,
    Record,
    Text,
    optional,
)
from ..catalogue import Entry
from ..schema import MODEL_REPORT, NAMES, model_schema
from .estimator import LatentDirichletAllocation

_REPORT = Record(
    {**MODEL_REPORT, "alpha0": Number(), "n_supported": Integer(), "noise_level": Figure()},
    reports.TopicReport,
)
# These go to scikit-learn's CountVectorizer, some of whose other options open files.
_TOKENISER = Record(
    {
        "stop_words": OneOf(None, "english", otherwise=ListOf(Text(), list)),
        "lowercase": Flag(),
        "token_pattern": OneOf(r"(?u)\b\w\w+\b"),
        "text_column": optional(Text()),
    }
)
_FIELDS = {
    "alpha0": OneOf("auto", otherwise=Number()),
    "components_": Floats(("components", "features"), POSITIVE),
    "doc_topic_prior_": Floats(("components",), NOT_NEGATIVE),
    "count_scale_": Number(1.0),
    "vocabulary_": optional(NAMES),
    "tokeniser_": _TOKENISER,
    "report_": _REPORT,
}


def _summarise(model: LatentDirichletAllocation) -> dict[str, Any]:
    topics = zip(model.prevalence_, model.top_words(), strict=True)
    return {
        "n_documents": model.report_.n_rows,
        "n_words": model.n_features_in_,
        "components": [{"share": share, "words": words} for share, words in topics],
    }


def _apply(model: LatentDirichletAllocation, documents: Any) -> dict[str, Array]:
    proportions = np.asfortranarray(model.transform(documents), np.float32)
    return {f"topic_{j}": column for j, column in enumerate(proportions.T)}


_ENTRY = Entry(
    estimator=LatentDirichletAllocation,
    schema=model_schema(LatentDirichletAllocation, _FIELDS, may_lack=("tokeniser_",)),
    summarise=_summarise,
    apply=_apply,
    n_directions=lambda model: model.n_components_,
    noise_level=lambda model: model.report_.noise_level,
)
ENTRIES = (_ENTRY,)
