"""The commands' options."""

from __future__ import annotations

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from .. import __version__
from ..data.files.options import Options

# Where a flag is not the option's name with hyphens.
_FLAGS = {
    "covariance_type": "--covariance",
    "n_components": "-k",
    "n_threads": "--threads",
    "random_state": "--seed",
}


def as_flag(name: str, value: object) -> str:
    """How the library's messages name an option here."""
    flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
    if value is False:
        return flag.replace("--", "--no-", 1)
    return flag if value is None or value is True else f"{flag} {value}"


def _number(
    kind: type, least: float, most: float = 2**31 - 1, *, or_auto: bool = False
) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if or_auto and text == "auto":
            return text
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            expected = f"{'an integer' if kind is int else 'a number'} from {least} to {most}"
            raise argparse.ArgumentTypeError(f"{text!r} is not {expected}" + ", or auto" * or_auto)
        return value

    return parse


_COUNT, _SIZE = _number(int, 1), _number(int, 1, or_auto=True)


def _names(text: str) -> tuple[str, ...]:
    return tuple(next(csv.reader(text.splitlines(), skipinitialspace=True), ()))


def _delimiter(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)


def _add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    parser.add_argument("--threads", type=_COUNT, metavar="N", help="default: all cores")


def _add_fitting(parser: argparse.ArgumentParser, picture: str, least_steps: int = 1) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="save the result here")
    parser.add_argument("--plot", metavar="FILE", help=f"draw {picture} (.png, .svg or .pdf)")
    parser.add_argument("--plot-spectrum", metavar="FILE", help="draw the spectrum behind the chosen size")
    parser.add_argument(
        "--max-iter", type=_number(int, least_steps), metavar="N", help="the most refining steps"
    )
    parser.add_argument("--seed", type=_number(int, 0, 2**63 - 1), default=0, metavar="N")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading tables").add_argument
    add("--columns", type=_names, metavar="A,B,3-8", help="the features, by name or by number from 1")
    add("--drop-incomplete", action="store_true", help="leave out rows with a missing value")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=_number(int, 0), default=0, metavar="N", help="lines to pass over at the top")
    add(
        "--delimiter", type=_delimiter, metavar="MARK", help="one character, tab, or space for runs of spaces"
    )
    add("--no-quotes", dest="quotes", action="store_false", help="quotation marks are ordinary text")
    add("--decimal", default=".", metavar="MARK")
    add("--thousands", metavar="MARK")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="default: UTF-8")
    add("--zero-based", action=argparse.BooleanOptionalAction, help="whether svmlight's indices count from 0")


def _add_text(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("reading text")
    group.add_argument("--text-column", metavar="NAME", help="the column of a table that holds the documents")
    group.add_argument(
        "--document", choices=["line", "file"], help="default: a file in a folder, and otherwise a line"
    )
    return group


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("jennrich", description="Hidden structure from third moments.")
    parser.add_argument("--version", action="version", version=f"jennrich {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        made = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        _add_common(made)
        return made

    mixture = command("mixture", "fit a mixture of Gaussian clusters")
    mixture.add_argument("data", nargs="+", metavar="DATA", help="tables, arrays, or saved moments")
    mixture.add_argument("-k", type=_SIZE, default="auto", help="the number of components (default: auto)")
    mixture.add_argument(
        "--covariance",
        choices=["auto", "spherical", "diag", "tied", "full"],
        default="auto",
        help="the clusters' shape (default: auto, which does not depend on the columns' units)",
    )
    mixture.add_argument(
        "--variance", choices=["per_component", "shared"], help="of spherical clusters, which it asks for"
    )
    _add_fitting(mixture, "the mixture in its leading plane")
    _add_reading(mixture)

    topics = command("topics", "fit a topic model")
    topics.add_argument(
        "data", nargs="+", metavar="CORPUS", help="text files, folders, tables, or matrices of counts"
    )
    topics.add_argument("-k", type=_SIZE, default=10, help="the number of topics, or auto (default: 10)")
    topics.add_argument(
        "--alpha0",
        type=_number(float, 0, 10**6, or_auto=True),
        default="auto",
        help="the sum of the prior (default: auto)",
    )
    topics.add_argument("--vocabulary", metavar="FILE", help="for a matrix of counts: its words, one a line")
    _add_fitting(topics, "each topic's top words")
    add = _add_text(topics).add_argument
    add(
        "--stop-words", default="english", metavar="WHICH", help="english (default), none, or a file of words"
    )
    add(
        "--max-words", type=_COUNT, default=50_000, metavar="N", help="the vocabulary's size (default: 50000)"
    )
    add(
        "--min-documents",
        type=_COUNT,
        default=2,
        metavar="N",
        help="a word must be in this many (default: 2)",
    )
    _add_reading(topics)

    decompose = command("decompose", "decompose a three-way tensor")
    decompose.add_argument("data", nargs=1, metavar="TENSOR", help="a .npy or .npz file; NaN is missing")
    decompose.add_argument("--rank", type=_SIZE, default="auto", metavar="R", help="default: auto")
    decompose.add_argument("--nonnegative", action="store_true")
    decompose.add_argument("--columns", type=_names, metavar="NAME", help="which array of a .npz file")
    _add_fitting(decompose, "the factors", least_steps=0)

    moments = command("moments", "accumulate moments up to order three")
    moments.add_argument("data", nargs="+", metavar="DATA", help="tables, arrays, or saved moments to merge")
    moments.add_argument("-o", "--output", required=True, metavar="FILE")
    _add_reading(moments)

    apply = command("apply", "write each row's label or topic shares")
    apply.add_argument("model", metavar="MODEL")
    apply.add_argument("data", nargs="+", metavar="DATA")
    apply.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help=".csv, .tsv, .csv.gz or .parquet (default: CSV on standard output)",
    )
    apply.add_argument("--keep", type=_names, default=(), metavar="A,B", help="columns to carry through")
    apply.add_argument("--probabilities", action="store_true", help="also write each component's probability")
    apply.add_argument("--log-density", action="store_true", help="also write the log density")
    _add_text(apply)
    _add_reading(apply)

    arguments = parser.parse_args(argv)
    given = {
        field.name: getattr(arguments, field.name) for field in fields(Options) if field.name in arguments
    }
    try:
        arguments.reading = Options(**given)
    except ValueError as error:
        parser.error(str(error))
    if arguments.command == "apply" and arguments.json and not arguments.output:
        parser.error("--json prints a summary, so the rows need a file: add -o")
    if (
        arguments.command == "mixture"
        and arguments.variance
        and arguments.covariance not in ("auto", "spherical")
    ):
        parser.error(
            f"--variance is that of spheres, so it cannot go with --covariance {arguments.covariance}"
        )
    return arguments
