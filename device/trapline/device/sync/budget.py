"""The day's allowance of bytes on a mobile link."""

import math
from datetime import date

import msgspec

from trapline.device.store.store import Store

# Estimates of what MQTT, TLS and TCP add, which the trap cannot see.
CONNECTION_BYTES = 4000
_MESSAGE_BYTES = 160
_FRAMING = 1.06

_FILES_SHARE = 0.8  # the rest is saved for counts that are made later in the day
# A trap that has spent all still calls now and then: its clock may be stuck on one day.
_CALLS_SKIPPED = 20
_KEY = "data budget"


class _Spending(msgspec.Struct):
    day: date
    spent_bytes: int = 0
    calls_skipped: int = 0


class Budget:
    def __init__(self, store: Store, daily_mb: float | None, today: date) -> None:
        self._store = store
        self._limit_bytes = math.inf if daily_mb is None else daily_mb * 1e6
        saved = store.state(_KEY)
        spending = None if saved is None else msgspec.json.decode(saved, type=_Spending)
        self.new_day = spending is None or spending.day != today
        self._spending = _Spending(today) if spending is None or self.new_day else spending

    def allows_call(self) -> bool:
        spending = self._spending
        if spending.spent_bytes + CONNECTION_BYTES < self._limit_bytes:
            return True
        spending.calls_skipped = (spending.calls_skipped + 1) % (_CALLS_SKIPPED + 1)
        return spending.calls_skipped == 0

    def room_for_records(self) -> float:
        return self._room(self._limit_bytes)

    def room_for_files(self) -> float:
        return self._room(self._limit_bytes * _FILES_SHARE)

    def spend(self, envelope_bytes: int) -> None:
        self._spending.spent_bytes += round(envelope_bytes * _FRAMING) + _MESSAGE_BYTES

    def save(self) -> None:
        # With no limit, the card is spared a write at every call.
        if self.new_day or self._limit_bytes < math.inf:
            self._store.commit(state={_KEY: msgspec.json.encode(self._spending)})

    def _room(self, limit_bytes: float) -> float:
        return (limit_bytes - self._spending.spent_bytes - 2 * _MESSAGE_BYTES) / _FRAMING
