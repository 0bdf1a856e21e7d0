"""Envelopes that wait for ingest. Traps take turns, so a flood from one delays no other."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterator

# What does not fit is dropped, and its trap, having no receipt, sends it again.
_MAX_FROM_ONE_TRAP = 4  # it waits for each reply, so more are repeats
_MAX_BYTES = 256 * 10**6


class WaitingLine:
    def __init__(self) -> None:
        self._waiting: OrderedDict[str, deque[tuple[bytes, float]]] = OrderedDict()
        self._bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    def join(self, trap: str, envelope: bytes) -> None:
        with self._changed:
            if self._bytes + len(envelope) > _MAX_BYTES:
                return
            own = self._waiting.setdefault(trap, deque())
            if len(own) == _MAX_FROM_ONE_TRAP:
                self._bytes -= len(own.popleft()[0])
            own.append((envelope, time.monotonic()))
            self._bytes += len(envelope)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[tuple[str, bytes, float]]:
        """Each trap, its envelope and the seconds that it waited, until the line is closed."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                trap, own = self._waiting.popitem(last=False)
                envelope, joined = own.popleft()
                self._bytes -= len(envelope)
                if own:
                    self._waiting[trap] = own
            yield trap, envelope, time.monotonic() - joined
