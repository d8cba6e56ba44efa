"""CP decomposition, beside TensorLy's default `parafac`.

Name .npy files as PATH:RANK to time those too, or as PATH:RANK+ for a non-negative fit.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from tensorly import cp_to_tensor
from tensorly.decomposition import non_negative_parafac, non_negative_parafac_hals, parafac

import jennrich as jr
from tests import planted

from .timing import geometric_mean, heading, in_new_process, megabytes, reset_peak, run, show, timed

PLANTED = [
    ((30, 30, 30), 6, 0.01, 0.9),
    ((90, 110, 100), 15, 0.1, 0.0),
    ((90, 110, 100), 15, 0.01, 0.8),
    ((90, 110, 100), 45, 0.05, 0.5),
    ((16, 250, 450), 8, 0.3, 0.3),
]


def with_tensorly(T: np.ndarray, rank: int, nonnegative: bool) -> Callable[[], Any]:
    if np.isnan(T).any():
        fit = non_negative_parafac if nonnegative else parafac
        return partial(fit, np.nan_to_num(T), rank, mask=np.isfinite(T).astype(float), random_state=0)
    return partial(non_negative_parafac_hals if nonnegative else parafac, T, rank, random_state=0)


def race(problems: dict[str, tuple[np.ndarray, int, bool]]) -> None:
    heading("tensor", "rank", "ms", "times TensorLy", "relative error", "TensorLy's")
    ratios = []
    for name, (T, rank, nonnegative) in problems.items():
        ours, seconds = timed(partial(jr.decompose, T, rank, nonnegative=nonnegative))
        peer, peer_seconds = timed(with_tensorly(T, rank, nonnegative))
        ratios.append(peer_seconds / seconds)
        show(
            name,
            rank,
            seconds * 1e3,
            ratios[-1],
            ours.report.relative_error,
            planted.error(cp_to_tensor(peer), T),
        )
    show("geometric mean", "", "", geometric_mean(ratios), "", "")


def speed() -> None:
    race(
        {
            f"{case[0]}, noise {case[2]}, collinearity {case[3]}": (planted.tensor(*case)[0], case[1], False)
            for case in PLANTED
        }
    )
    if given := [argument.rsplit(":", 1) for argument in sys.argv[1:] if ":" in argument]:
        race({f"{path}:{rank}": (np.load(path), int(rank.rstrip("+")), "+" in rank) for path, rank in given})


def fit_large(missing: float) -> tuple[float, float]:
    T, random = planted.tensor((500, 500, 500), 20, 0.1)[0], np.random.default_rng(1)
    for part in T:
        part[random.random(part.shape) < missing] = np.nan
    before = reset_peak()
    return timed(partial(jr.decompose, T, 20), 0)[1], (megabytes("VmHWM") - before) * 2**20 / T.nbytes


def memory() -> None:
    heading("500 x 500 x 500, rank 20", "seconds", "peak extra memory over the tensor's size")
    for missing in 0, 0.5:
        show(f"{missing:.0%} missing", *in_new_process(fit_large, missing))


if __name__ == "__main__":
    run(speed, memory)
