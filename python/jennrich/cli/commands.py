"""Each command takes the parsed options, and returns the facts to print."""

from __future__ import annotations

import errno
import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _checks, decomposition, plot
from .._atomic import replacing
from ..data import DENSE, open_source
from ..data.files import Files
from ..data.files.arrays import load_array
from ..data.files.paths import naming, suffix_of
from ..data.sample import Sample, sample_of
from ..moments import Moments
from ..saving import is_saved, load, save
from . import inputs
from .summaries import Facts


def _start(arguments: Namespace) -> Files:
    """Finds the input, and refuses before any work what could not be written, or would destroy it."""
    files = inputs.files_of(arguments)
    sources = [
        *files.paths,
        *filter(None, (getattr(arguments, name, None) for name in ("model", "vocabulary"))),
    ]
    for name in ("output", "plot", "plot_spectrum"):
        if (path := getattr(arguments, name, None)) is None:
            continue
        if Path(path).is_dir() or not Path(path).parent.is_dir():
            raise OSError(errno.ENOENT, "It is a folder, or its folder does not exist", path)
        is_input = os.path.exists(path) and any(os.path.samefile(path, source) for source in sources)
        if is_input and not (arguments.command == "moments" and is_saved(path)):
            raise ValueError(f"{path}: it is an input too; write to another file")
        if name != "output":
            _checks.optional_module("matplotlib", "plot")
            if suffix_of(Path(path)) not in (".png", ".svg", ".pdf"):
                raise ValueError(f"{path}: a plot must end in .png, .svg or .pdf")
    return files


def _fitting_options(arguments: Namespace) -> dict[str, Any]:
    limit = {} if arguments.max_iter is None else {"max_iter": arguments.max_iter}
    return {"random_state": arguments.seed, "n_threads": arguments.threads, **limit}


def _finish(arguments: Namespace, result: Any, picture: Callable[[Any], Any]) -> None:
    if arguments.output:
        save(result, arguments.output)
    for path, draw in ((arguments.plot, picture), (arguments.plot_spectrum, plot.spectrum)):
        if path:
            with replacing(path) as file:
                draw(result).savefig(file, format=suffix_of(Path(path))[1:], dpi=130)


def _gather_moments(arguments: Namespace, files: Files) -> Moments:
    saved = {path: load(path) for path in files.paths if is_saved(path)}
    rest = Files(tuple(path for path in files.paths if path not in saved), files.options)
    total = None
    for path, part in saved.items():
        with naming(path):
            if not isinstance(part, Moments):
                raise ValueError(f"it holds a {type(part).__name__}, and not data or moments")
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
    draw = partial(sample_of, form=DENSE, most_bytes=1 << 24, seed=0)
    return open_source(files, DENSE).reduce(draw, Sample.merge).chunk(0).rows


def mixture(arguments: Namespace) -> Facts:
    files = _start(arguments)
    from ..mixture import SphericalGaussianMixture

    from_moments = any(is_saved(path) for path in files.paths)
    model = SphericalGaussianMixture(
        arguments.k, variance=arguments.variance, verbose=inputs.on_terminal(), **_fitting_options(arguments)
    )
    model.fit(_gather_moments(arguments, files) if from_moments else files).set_params(
        verbose=False, n_threads=None
    )
    _finish(
        arguments, model, lambda fitted: plot.mixture(fitted, None if from_moments else _some_rows(files))
    )
    parts = zip(model.weights_, np.sqrt(model.covariances_), model.means_, strict=True)
    return {
        "n_rows": model.report_.n_rows,
        "n_features": model.n_features_in_,
        "columns": getattr(model, "feature_names_in_", None),
        "components": [dict(zip(("weight", "deviation", "mean"), part, strict=True)) for part in parts],
        "report": model.report_,
    }


def topics(arguments: Namespace) -> Facts:
    files = _start(arguments)
    from ..topics import LatentDirichletAllocation
    from . import text

    model = LatentDirichletAllocation(
        arguments.k, alpha0=arguments.alpha0, verbose=inputs.on_terminal(), **_fitting_options(arguments)
    )
    if arguments.text_column is None and not inputs.is_plain_text(files):
        words = arguments.vocabulary and text.whole_text(
            Path(arguments.vocabulary), arguments.encoding
        ).strip().split("\n")
        try:
            model.fit(files, vocabulary=words)
        except ValueError as error:
            raise ValueError(
                f"{error}. For text, use --text-column." if "not numbers" in str(error) else error
            ) from None
    else:
        if arguments.vocabulary:
            raise ValueError(
                "--vocabulary names the columns of a matrix of counts; text brings its own words"
            )
        settings = text.settings_for(arguments.stop_words, arguments.text_column, arguments.encoding)
        portions = inputs.with_progress(
            inputs.documents(arguments, files, arguments.text_column), "documents"
        )
        limits = (
            _checks.integer(arguments.max_words, "--max-words"),
            _checks.integer(arguments.min_documents, "--min-documents"),
        )
        with closing(
            text.SpooledCorpus((portion.values for portion in portions), settings, *limits)
        ) as corpus:
            model.fit(corpus.chunks, vocabulary=corpus.vocabulary).tokeniser_ = settings
    _finish(arguments, model.set_params(verbose=False, n_threads=None), plot.topics)
    prevalence = model.components_.sum(axis=1) / model.components_.sum()
    return {
        "n_documents": model.report_.n_rows,
        "n_words": model.n_features_in_,
        "components": [
            {"share": share, "words": words}
            for share, words in zip(prevalence, model.top_words(), strict=True)
        ],
        "report": model.report_,
    }


def decompose(arguments: Namespace) -> Facts:
    files = _start(arguments)
    with naming(files.paths[0]):
        if len(files.paths) > 1 or suffix_of(files.paths[0]) not in (".npy", ".npz"):
            raise ValueError("a tensor must be one .npy or .npz file")
        tensor = load_array(files.paths[0], files.options)
        result = decomposition.decompose(
            tensor, arguments.rank, nonnegative=arguments.nonnegative, **_fitting_options(arguments)
        )
    _finish(arguments, result, plot.factors)
    components = [{"weight": weight} for weight in result.weights]
    return {"shape": tensor.shape, "rank": len(components), "components": components, "report": result.report}


def moments(arguments: Namespace) -> Facts:
    total = _gather_moments(arguments, _start(arguments))
    facts = {
        "n_rows": total.n_samples,
        "n_features": total.n_features,
        "columns": total.feature_names,
        "mean": total.mean(),
    }
    save(total, arguments.output)
    return facts


def apply(arguments: Namespace) -> Facts | None:
    files, model = _start(arguments), load(arguments.model)
    if not hasattr(model, "report_"):
        raise ValueError(
            f"{arguments.model}: it holds a {type(model).__name__}, and not a mixture or a topic model"
        )
    if arguments.json and not arguments.output:
        raise ValueError("--json prints a summary, so the rows need a file: add -o")
    _checks.optional_module("pyarrow", "cli")
    from .applying import apply_model

    n_rows = apply_model(model.set_params(n_threads=arguments.threads, verbose=False), arguments, files)
    return {"n_rows": n_rows, "output": arguments.output} if arguments.output else None
