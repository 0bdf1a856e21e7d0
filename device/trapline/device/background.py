"""Calls that may never return: a camera, a sensor or a network can each hang for good."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike a pool's thread, this one cannot hold up the program's exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within(timeout_s: float, work: Callable[[], Result]) -> Result:
    """Raise TimeoutError, leaving `work` behind, if it has not returned in time."""
    return in_background(work).result(timeout_s)
