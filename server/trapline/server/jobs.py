"""Background work. What is left to do is found in the database, so no job can be lost."""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from trapline.server.context import Server

# Does a bounded piece of the work, and gives something true if more may be waiting.
Step = Callable[[], object]
Turn = Callable[[threading.Event], None]

_BETWEEN_TURNS_S = 0.5
_PAUSE_AFTER_FAILURE_S = 10
_PATIENCE_AT_STOP_S = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    maker: str  # "module:function", which takes the Server and gives the Step; once in a process
    pause_s: float  # after a step that found nothing to do


JOBS: list[Job] = [
    Job("alerts", "trapline.server.fleet.watch:make_step", pause_s=30),
    Job("heads", "trapline.server.identify.retraining:make_step", pause_s=2),
    Job("identify", "trapline.server.identify.worker:make_step", pause_s=2),
    Job("notices", "trapline.server.fleet.notices:make_step", pause_s=5),
    Job("import", "trapline.server.imports.worker:Worker", pause_s=2),
]


class Runner:
    def __init__(self, server: Server, job: Job) -> None:
        self._server, self._job = server, job
        self._step: Step | None = None

    def work(self, should_stop: Callable[[], bool], rest: Callable[[], object]) -> None:
        """Take steps until none is left, then rest; or do neither, if another process has the job.

        It is held through the rest, so periodic work runs once however many servers there are.
        """
        with self._server.database.sole(self._job.name) as ours:
            if ours:
                self._step = self._step or pkgutil.resolve_name(self._job.maker)(self._server)
                while not should_stop() and self._step():
                    pass
                rest()


@contextmanager
def working(server: Server, jobs: Iterable[Job]) -> Iterator[None]:
    """Runs each job in a thread of this process."""

    def turn_at(job: Job) -> Turn:
        runner = Runner(server, job)
        return lambda stop: runner.work(stop.is_set, partial(stop.wait, job.pause_s))

    with repeating(map(turn_at, jobs), _BETWEEN_TURNS_S):
        yield


@contextmanager
def repeating(turns: Iterable[Turn], pause_s: float) -> Iterator[None]:
    """Calls each again and again in its own thread, giving it the event that says to stop."""
    stop = threading.Event()

    def repeat(turn: Turn) -> None:
        while not stop.is_set():
            try:
                turn(stop)
                stop.wait(pause_s)
            except Exception:
                log.exception("Background work failed, and will be tried again")
                stop.wait(_PAUSE_AFTER_FAILURE_S)

    threads = [threading.Thread(target=repeat, args=[turn], daemon=True) for turn in turns]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        # A long step is abandoned, as a power cut would leave it, and done again later.
        deadline = time.monotonic() + _PATIENCE_AT_STOP_S
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
