"""Each command takes the parsed options, and returns the facts to print."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from .. import _checks, plot
from .._accumulator import Accumulator
from .._messages import FileError
from .._outputs import replacing
from ..cross_moments import CrossMoments
from ..data import DENSE_WITH_GAPS, open_source
from ..data.files import Files
from ..data.files.arrays import read_tensor
from ..data.files.paths import Listing
from ..data.files.streams import naming
from ..data.sample import Sample, sample_of
from ..models.catalogue import entry_named, entry_of
from ..moments import Moments
from ..saving import is_saved, load, save
from ..tensors import decomposition
from . import inputs
from .destinations import check_destinations, plot_format
from .summaries import Facts


def _start(arguments: Namespace) -> Files:
    listing = Listing(arguments.data)
    check_destinations(arguments, listing)
    return Files(tuple(listing.files), arguments.reading)


def _fitting_options(arguments: Namespace) -> dict[str, Any]:
    limit = {} if arguments.max_iter is None else {"max_iter": arguments.max_iter}
    return {"random_state": arguments.seed, "n_threads": arguments.threads, **limit}


def _finish(arguments: Namespace, result: Any, picture: Callable[[Any], Any]) -> None:
    if arguments.output:
        save(result, arguments.output)
    for path, draw in ((arguments.plot, picture), (arguments.plot_spectrum, plot.spectrum)):
        if path:
            with replacing(path) as file:
                draw(result).savefig(file, format=plot_format(path), dpi=130)


def _finish_model(arguments: Namespace, model: Any, picture: Callable[[Any], Any]) -> Facts:
    # How this run was made is no part of the model.
    _finish(arguments, model.set_params(verbose=False, n_threads=None), picture)
    return entry_named(type(model).__name__).summarise(model) | {"report": model.report_}


def _gather_moments(arguments: Namespace, files: Files, kind: type) -> Any:
    """The sum of the rows and the saved moments, which must be of this `kind`."""
    saved = [path for path in files.paths if is_saved(path)]
    rest = Files(
        tuple(path for path in files.paths if not is_saved(path)) if saved else files.paths, files.options
    )
    if saved and not rest.paths and files.options.columns is not None:
        raise ValueError("--columns cannot select from saved moments")
    total: Any = None
    for path in saved:
        part = load(path)
        with naming(path):
            expected = kind if total is None else type(total)
            if not isinstance(part, expected):
                wanted = "moments" if expected is Accumulator else f"a {expected.__name__}"
                raise ValueError(f"it holds a {type(part).__name__}, and not data or {wanted}")
            total = part if total is None else total.merge(part)
    if total is None:
        if (first := next(iter(rest), None)) is None:
            raise ValueError("there are no rows of data")
        total = Moments(first.shape[-1])
    total.n_threads, total.verbose = arguments.threads, inputs.on_terminal()
    if rest.paths:
        total.update(rest)
    total.n_threads, total.verbose = None, False
    return total


def _some_rows(files: Files) -> Any:
    draw = partial(sample_of, form=DENSE_WITH_GAPS, most_bytes=1 << 24, seed=0)
    return open_source(files, DENSE_WITH_GAPS).reduce(draw, Sample.merge).chunk(0).rows


def mixture(arguments: Namespace) -> Facts:
    files = _start(arguments)
    from ..models.mixture import GaussianMixture, SphericalGaussianMixture

    from_moments = any(is_saved(path) for path in files.paths)
    options = {"verbose": inputs.on_terminal(), **_fitting_options(arguments)}
    model = (
        SphericalGaussianMixture(arguments.k, variance=arguments.variance, **options)
        if arguments.variance
        else GaussianMixture(arguments.k, covariance_type=arguments.covariance, **options)
    )
    model.fit(_gather_moments(arguments, files, Moments) if from_moments else files)
    return _finish_model(
        arguments, model, lambda _: plot.mixture(model, None if from_moments else _some_rows(files))
    )


def _fit_text(model: Any, arguments: Namespace, files: Files) -> None:
    from . import text

    if arguments.vocabulary:
        raise ValueError("--vocabulary names the columns of a matrix of counts; text brings its own words")
    column = arguments.text_column
    settings = text.settings_for(arguments.stop_words, column, arguments.encoding)
    pieces = inputs.prose(arguments, files) if column is None else inputs.text_cells(files, column)
    batches = (piece.rows for piece in inputs.with_progress(pieces, "documents"))
    with closing(
        text.SpooledCorpus(batches, settings, arguments.max_words, arguments.min_documents)
    ) as corpus:
        model.fit(corpus.chunks, vocabulary=corpus.vocabulary).tokeniser_ = settings


def topics(arguments: Namespace) -> Facts:
    files = _start(arguments)
    from ..models.topics import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        arguments.k, alpha0=arguments.alpha0, verbose=inputs.on_terminal(), **_fitting_options(arguments)
    )
    if arguments.text_column is None and not inputs.is_prose(arguments, files):
        words = arguments.vocabulary and inputs.whole_text(Path(arguments.vocabulary), arguments.encoding)
        model.fit(files, vocabulary=words and words.strip().split("\n"))
    else:
        _fit_text(model, arguments, files)
    return _finish_model(arguments, model, plot.topics)


def decompose(arguments: Namespace) -> Facts:
    files = _start(arguments)
    if len(files.paths) > 1:
        raise ValueError("a tensor must be one file")
    tensor = read_tensor(files.paths[0], files.options)
    result = decomposition.decompose(
        tensor, arguments.rank, nonnegative=arguments.nonnegative, **_fitting_options(arguments)
    )
    _finish(arguments, result, plot.factors)
    components = [{"weight": weight} for weight in result.weights]
    return {"shape": tensor.shape, "rank": len(components), "components": components, "report": result.report}


def moments(arguments: Namespace) -> Facts:
    total = _gather_moments(arguments, _start(arguments), Accumulator)
    facts = {
        "n_rows": total.n_samples,
        "n_features": total.n_features,
        **({"view_sizes": total.view_sizes} if isinstance(total, CrossMoments) else {}),
        "columns": total.feature_names,
        "mean": total.mean(),
    }
    save(total, arguments.output)
    return facts


def apply(arguments: Namespace) -> Facts | None:
    files, model = _start(arguments), load(arguments.model)
    if (entry := entry_of(model)) is None:
        raise FileError(arguments.model, f"it holds a {type(model).__name__}, and not a model")
    _checks.optional_module("pyarrow", "cli")
    from .applying import apply_model

    n_rows = apply_model(
        entry, model.set_params(n_threads=arguments.threads, verbose=False), arguments, files
    )
    return {"n_rows": n_rows, "output": arguments.output} if arguments.output else None
