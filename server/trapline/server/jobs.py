"""Background work. What is left to do is found in the database, so no job can be lost."""

import logging
import pkgutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from trapline.server.context import Server

# Does a bounded piece of the work, and gives something true if more may be waiting.
Step = Callable[[], object]

_PAUSE_AFTER_FAILURE_S = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    maker: str  # "module:function", which takes the Server and gives the Step; once in a process
    pause_s: float  # after a step that found nothing to do

    def prepare(self, server: Server) -> Step:
        step: Step | None = None

        def alone() -> object:
            """However many servers and workers there are, one takes a step at a time."""
            nonlocal step
            with server.database.sole(self.name) as ours:
                if not ours:
                    return False
                step = step or pkgutil.resolve_name(self.maker)(server)
                return step()

        return alone


JOBS: list[Job] = [
    Job("alerts", "trapline.server.fleet.watch:make_step", pause_s=30),
    Job("identify", "trapline.server.identify.resolve:make_step", pause_s=2),
    Job("notices", "trapline.server.fleet.notices:make_step", pause_s=5),
]


@contextmanager
def repeating(step: Step, pause_s: float) -> Iterator[None]:
    """In a thread: `step` again at once if it gives something true, otherwise after the pause."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                if not step():
                    stop.wait(pause_s)
            except Exception:
                log.exception("Background work failed, and will be tried again")
                stop.wait(max(pause_s, _PAUSE_AFTER_FAILURE_S))

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
