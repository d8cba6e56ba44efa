"""How many threads the process was given, and Python threads that keep a call open to Ctrl-C."""

from __future__ import annotations

import os
import queue
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from . import _core

# A signal that lands on another thread does not wake this one, so a wait looks up this often, in seconds.
_SIGNAL_INTERVAL = 0.05
# SciPy takes about a tenth of a second over this many stored entries.
_LEAST_ABANDONED = 1 << 22

Result = TypeVar("Result")


def read_thread_limit() -> None:
    """Reads OMP_NUM_THREADS, once and for all."""
    _core.set_thread_limit(_own_environment().get("OMP_NUM_THREADS", ""))


def _own_environment() -> Mapping[str, str]:
    """A Dask cluster writes its workers' settings into the environment of the process that starts them."""
    if "distributed.nanny" not in sys.modules:
        return os.environ
    import multiprocessing

    for_workers = sys.modules["dask"].config.get("distributed.nanny.pre-spawn-environ", {})
    is_written = all(name in os.environ for name, value in for_workers.items() if value is not None)
    is_dasks = os.environ.get("OMP_NUM_THREADS") == str(for_workers.get("OMP_NUM_THREADS"))
    if not (is_written and is_dasks) or multiprocessing.parent_process() is not None:
        return os.environ
    psutil = sys.modules["psutil"]  # Dask's cluster has loaded it
    try:
        at_start: dict[str, str] = psutil.Process().environ()
    except psutil.Error:
        return os.environ
    return at_start


def abandonable(n_entries: int, call: Callable[[], Result]) -> Result:
    """For SciPy's sparse routines, which release the GIL but see no signals.

    A long call runs on another thread. After Ctrl-C it finishes alone, so it must change nothing shared.
    """
    if n_entries < _LEAST_ABANDONED:
        return call()
    results: list[Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(call())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, name="jennrich")
    try:
        thread.start()
    except RuntimeError:  # no thread to be had
        return call()
    while thread.is_alive():
        thread.join(_SIGNAL_INTERVAL)
    if errors:
        raise errors.pop()
    return results.pop()


class Helper:
    """Runs one call at a time on another thread. Leaving the `with` block cancels a call that is under way.

    `concurrent.futures` would refuse to work once the main thread has ended.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self._cancellation = _core.Cancellation()
        self._thread = threading.Thread(target=self._serve, name="jennrich", daemon=True)
        self._busy = False

    def __enter__(self) -> Helper:
        with suppress(RuntimeError):  # with no thread to be had, `start` makes the calls itself
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._cancellation.cancel()
        self._calls.put(None)
        if self._thread.is_alive():
            self._thread.join()

    def start(self, call: Callable[[], Any]) -> None:
        """Waits for the last call, and starts this one."""
        self.wait()
        if self._thread.is_alive():
            self._calls.put(call)
            self._busy = True
        else:
            call()

    def wait(self) -> None:
        """Returns when the last call has, or raises what it raised."""
        while self._busy:
            try:
                error = self._outcomes.get(timeout=_SIGNAL_INTERVAL)
            except queue.Empty:
                continue
            self._busy = False
            if error is not None:
                raise error

    def _serve(self) -> None:
        with self._cancellation:
            for call in iter(self._calls.get, None):
                try:
                    call()
                except BaseException as error:
                    self._outcomes.put(error)
                else:
                    self._outcomes.put(None)
