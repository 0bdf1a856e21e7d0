"""Work that may outlast a request: it goes on in a thread while the page shows its progress."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from fastapi import HTTPException

Result = TypeVar("Result")
Report = Callable[[int, int], None]  # steps done, and how many there are

MAX_WAITING = 8
_MAX_KEPT = 16
_KEPT_FOR = timedelta(minutes=5)


@dataclass
class Job(Generic[Result]):
    future: Future[Result] = field(init=False)
    share_done: float = 0.0
    finished: datetime | None = None
    slow: bool = False


class SlowWork(Generic[Result]):
    """A slow result is kept for a few minutes, for the page that waits and for its CSV links.

    A quick one is never kept, so it is always up to date.
    """

    def __init__(self, clock: Callable[[], datetime], patience_s: float = 1.0) -> None:
        self._clock = clock
        self.patience_s = patience_s
        self._pool = ThreadPoolExecutor(2, "slow-work")
        self._lock = threading.Lock()
        self._jobs: dict[Hashable, Job[Result]] = {}

    def get(self, key: Hashable, work: Callable[[Report], Result]) -> Job[Result]:
        """Start the work unless it is known, and give it a moment to finish."""
        with self._lock:
            self._forget_old()
            job = self._jobs.get(key) or self._start(key, work)
        wait([job.future], self.patience_s)
        with self._lock:
            if not job.future.done():
                job.slow = True
            elif not job.slow or job.future.exception():
                self._jobs.pop(key, None)
        return job

    def _start(self, key: Hashable, work: Callable[[Report], Result]) -> Job[Result]:
        if sum(job.finished is None for job in self._jobs.values()) >= MAX_WAITING:
            raise HTTPException(429, "too many analyses are waiting; try again in a minute")
        job: Job[Result] = Job()

        def report(done: int, steps: int) -> None:
            job.share_done = done / steps

        def run() -> Result:
            try:
                return work(report)
            finally:
                job.finished = self._clock()

        job.future = self._pool.submit(run)
        self._jobs[key] = job
        return job

    def _forget_old(self) -> None:
        finished = [(key, job.finished) for key, job in self._jobs.items() if job.finished]
        for age, (key, time) in enumerate(reversed(finished)):
            if age >= _MAX_KEPT or self._clock() - time > _KEPT_FOR:
                del self._jobs[key]
