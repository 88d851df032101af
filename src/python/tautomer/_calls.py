"""Calls into native code: their common arguments, and Ctrl-C."""

import operator
import os
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import SupportsIndex, TypeAlias, TypeVar

from . import _native
from ._errors import Error

Path: TypeAlias = str | os.PathLike[str]
T = TypeVar("T")

MOST_THREADS = 1024
_SIGNAL_POLL_SECONDS = 0.05


def names(given: str | Iterable[str]) -> list[str]:
    """A lone string is one name, not its letters."""
    return [given] if isinstance(given, str) else list(given)


def whole(place: str, value: SupportsIndex) -> int:
    number = operator.index(value)
    if not 0 <= number < 2**63:
        raise Error(f"{place}: {number} is not a whole number from 0 up that fits in 64 bits")
    return number


def warn_of(outcome: _native.Outcome) -> None:
    """Issues the warnings at the caller of the public function that calls this."""
    for warning in outcome.warnings:
        warnings.warn(warning, stacklevel=3)


def interruptible(work: Callable[[], T], cancel: Callable[[], None] | None = None) -> T:
    """Runs `work`, which releases the GIL, on another thread, since Python handles signals only between its own steps.

    On Ctrl-C, this calls `cancel` and raises at once. The thread is left to end, and the interpreter waits for it at
    exit, so native code never outlives its library.
    """
    result: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    try:
        threading.Thread(target=run, name="tautomer", daemon=False).start()
        # A wait without end would miss a signal that the system gives to another thread.
        while not futures.wait([result], _SIGNAL_POLL_SECONDS).done:
            pass
    except BaseException:
        if cancel:
            cancel()
        raise
    return result.result()


def search(work: Callable[[_native.Search], T], threads: int | None, time_limit: float | None) -> T:
    """Runs a search that Ctrl-C stops."""
    count = whole("threads", threads or 0) or os.cpu_count() or 1
    if count > MOST_THREADS:
        raise Error(f"threads: at most {MOST_THREADS} threads")
    if time_limit is not None and not time_limit >= 0:
        raise Error(f"time_limit: {time_limit} is not a number from 0 up")
    limits = _native.Search(count, time_limit)
    return interruptible(lambda: work(limits), limits.cancel)
