"""What the models share as scikit-learn estimators."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from .._checks import Array
from ..data import Source, is_in_memory, open_source
from ..data.formats import Format
from ..data.source import are_list_items


class MomentModel(BaseEstimator):
    n_threads: int | None
    verbose: bool
    _format: Format

    def _prepare(self) -> None:
        """Derives any private state from the public attributes, after fitting or loading."""

    def _source_to_fit(self, X: Any, sample_weight: Any = None) -> Source:
        return open_source(X, self._format, sample_weight, self.n_threads, bool(self.verbose))

    def _source_to_read(self, X: Any, sample_weight: Any = None) -> Source:
        """For one pass."""
        return open_source(X, self._format, sample_weight, self.n_threads, bool(self.verbose), one_pass=True)

    def _remember_features(self, n_features: int, columns: tuple[str, ...] | None) -> None:
        self.n_features_in_ = n_features
        self.__dict__.pop("feature_names_in_", None)
        if columns:
            self.feature_names_in_ = np.array(columns, object)

    @property
    def _feature_names(self) -> Array | None:
        """scikit-learn wants the attribute to be absent for columns without names."""
        return vars(self).get("feature_names_in_")

    def _source_to_apply(self, X: Any, sample_weight: Any = None) -> Source:
        if "n_features_in_" not in vars(self):
            check_is_fitted(self)
        source = self._source_to_read(X, sample_weight)
        columns = self._feature_names
        if is_in_memory(X) and (source.columns or (columns is not None and not are_list_items(columns))):
            validate_data(self, X, reset=False, skip_check_array=True)
        source.expect(self.n_features_in_, columns, type(self).__name__)
        return source
