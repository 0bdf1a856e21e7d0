"""One of the demo's traps: the real firmware, on a clock that hurries through the past."""

import threading
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import tomlkit

from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.health.reporter import HEARTBEAT
from trapline.device.store.store import Store
from trapline.device.sync.courier import CALL_S
from trapline.device.sync.link import Link
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.records import Capture, Individual
from trapline.shared.settings.server import ServerLink
from trapline.shared.settings.trap import load_trap_settings, read_table
from trapline.shared.summary import summarise
from trapline.shared.sync.credentials import Credentials

HISTORY = timedelta(days=3)

_FRUITLESS_CALLS = 5  # on a busy machine, the server may put a trap off
_CHECK_IN = timedelta(seconds=10)


class _PacedClock(SimulatedClock):
    """Waiting takes no time until the present is reached, and real time from then on."""

    def wait(self, seconds: float, alarm: threading.Event | None = None) -> None:
        alarm = alarm or threading.Event()
        ahead_s = (self.true_time - datetime.now(UTC)).total_seconds() + seconds
        if ahead_s > 0 and alarm.wait(ahead_s):
            self.true_time = max(self.true_time, datetime.now(UTC))
        super().wait(seconds, alarm)


class DemoTrap:
    def __init__(
        self, folder: Path, table: dict[str, Any], credentials: Credentials, opened: datetime
    ) -> None:
        """`opened` is when this demo first ran, which fixes its history however often it stops."""
        self.name, self._credentials = credentials.trap, credentials
        self._config, self._data = folder / "trap.toml", folder / "data"
        if not self._config.exists():
            write_atomically(self._config, tomlkit.dumps(table).encode())
        kept = read_table(self._config)
        if (kept.get("mode"), kept.get("camera")) != (table["mode"], table["camera"]):
            raise UserError(f"{folder} holds a demo of other photos or another mode; change --data")
        write_atomically(folder / "key.json", credentials.to_json(), permissions=0o600)
        self._replays = "folder" in table["camera"]
        noon = opened.replace(hour=12, minute=0, second=0, microsecond=0)
        self._clock = _PacedClock(opened if self._replays else noon - HISTORY)
        self._firmware: Firmware | None = None
        self._stopped = threading.Event()
        self.caught_up = threading.Event()

    def catch_up(self, until: datetime) -> None:
        """Live through the time up to `until`, and hand all of it to the server."""
        # In a demo that is opened again after weeks, the traps were off for most of them.
        self._skip_to(until if self._replays else until - 2 * HISTORY)
        if not self._replays:
            self._run(until, syncing=False)  # one call at the end is much quicker than hundreds
        backlogs: Counter[int] = Counter()
        while max(backlogs.values(), default=0) < _FRUITLESS_CALLS:
            self._run(None if self._replays else until)
            if self._stopped.is_set() or not (backlog := self._backlog()):
                self.caught_up.set()
                return
            backlogs[backlog] += 1
        raise UserError(f"the trap {self.name} could not sync; the warning above says why")

    def live(self) -> None:
        self.catch_up(datetime.now(UTC))
        while not self._stopped.is_set():
            if self._replays:  # its firmware has returned, having no more photos
                self._keep_in_touch()
                self._skip_to(datetime.now(UTC))
            self._run(None)

    def stop(self) -> None:
        self._stopped.set()
        if self._firmware is not None:
            self._firmware.stop()

    def summary(self) -> dict[str, Any]:
        settings = load_trap_settings(self._config)
        with closing(Store(self._data)) as store:
            records = store.records(Capture), store.records(Individual)
            return summarise(settings.mode, *records, settings.site.zone)

    def _run(self, until: datetime | None, *, syncing: bool = True) -> None:
        self._firmware = Firmware(self._config, self._data, self._clock, syncing=syncing)
        if not self._stopped.is_set():
            self._firmware.run(until)

    def _skip_to(self, time: datetime) -> None:
        self._clock.wait((time - self._clock.now()).total_seconds())

    def _keep_in_touch(self) -> None:
        """Until the next heartbeat is due, so that frames come when they are asked for."""
        with (
            closing(Store(self._data)) as store,
            closing(Link(store, self._credentials, ServerLink(), self._clock.now)) as link,
        ):
            for _ in range(HEARTBEAT // _CHECK_IN - 1):
                if self._stopped.wait(_CHECK_IN.total_seconds()):
                    return
                link.sync_once(CALL_S)

    def _backlog(self) -> int:
        with closing(Store(self._data)) as store:
            hello = store.outbox.hello()
        return hello.backlog_records + hello.backlog_bytes
