"""Timing, memory and printing. Run a benchmark from the project's root, as `python -m bench.tensors`."""

import multiprocessing
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import jennrich as jr


def timed(call: Callable[[], Any], budget: float = 1.0, repeats: int = 1) -> tuple[Any, float]:
    """The result, and the shortest time of `repeats` calls, or as many as start within `budget` seconds."""
    time.sleep(0.15)  # the last library's threads may still be spinning
    times, deadline = [], time.perf_counter() + budget
    while len(times) < repeats or time.perf_counter() < deadline:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return result, min(times)


def megabytes(field: str) -> float:
    """VmRSS is what this process holds now, and VmHWM its peak. Linux only."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak() -> float:
    Path("/proc/self/clear_refs").write_text("5")
    return megabytes("VmRSS")


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that memory freed earlier cannot hide a peak."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def show(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def heading(*names: str) -> None:
    print()
    show(*names)
    show(*["---"] * len(names))


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def run(*parts: Callable[[], None]) -> None:
    """Runs the parts that the command line names, or all."""
    warnings.simplefilter("ignore")
    print(f"jennrich {jr.__version__}, {jr.instruction_set()} kernels")
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()
