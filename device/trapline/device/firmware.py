"""The whole trap: runs a station, and starts it again whenever its settings change."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

from trapline.device.clock import Clock
from trapline.device.courier import Courier
from trapline.device.faults import Faults
from trapline.device.hardware.board import Board, board_for
from trapline.device.hardware.button import Button
from trapline.device.hardware.errors import HardwareError
from trapline.device.keeper import Keeper
from trapline.device.orders import Orders
from trapline.device.parts import Parts, assemble
from trapline.device.releases import Releases
from trapline.device.station import Ending, Signals, Station
from trapline.device.store.store import Store
from trapline.device.watchdog import Watchdog
from trapline.shared.errors import UserError
from trapline.shared.health import GapReason
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.sync.credentials import Credentials


class Firmware:
    def __init__(
        self,
        config: Path,
        data: Path,
        clock: Clock,
        *,
        syncing: bool = True,
        fallback: Path | None = None,
        watchdog: Watchdog | None = None,
        releases: Releases | None = None,
        make_board: Callable[[TrapSettings, Clock, Path], Board] = board_for,
    ) -> None:
        """A trap with a `watchdog` is unattended: it reports a missing part, and keeps trying."""
        self._data, self._clock, self._syncing = data, clock, syncing
        self._keeper = Keeper(config, data, fallback)
        self._unattended, self._watchdog = watchdog is not None, watchdog or Watchdog()
        self._releases, self._make_board = releases, make_board
        self.signals = Signals()
        self.parts: Parts | None = None  # of the latest run

    def stop(self) -> None:
        """May be called from any thread."""
        self.signals.stop()

    def run(self, until: datetime | None = None, *, once: bool = False) -> Ending:
        """Until it is stopped, halts, needs a new process, or reaches `until`."""
        settings = self._keeper.load()
        excuse: GapReason = "off"
        with sole_use_of(self._data), closing(Store(self._data)) as store:
            while True:
                with self._assembled(settings, store) as self.parts:
                    ending = self._run_station(self.parts, excuse, until, once)
                if ending != "reload":
                    return ending
                settings, excuse = self._keeper.load(), "busy"

    @contextmanager
    def idle(self) -> Iterator[Parts]:
        """The trap's parts with no station running, for a self-test."""
        settings = self._keeper.load()
        with (
            sole_use_of(self._data),
            closing(Store(self._data)) as store,
            self._assembled(settings, store) as parts,
        ):
            yield parts

    @contextmanager
    def _assembled(self, settings: TrapSettings, store: Store) -> Iterator[Parts]:
        faults = Faults()
        faults.note("settings", self._keeper.problem)
        quota_mb = settings.storage.quota_mb
        store.quota.limit_bytes = quota_mb and quota_mb * 10**6
        with closing(self._make_board(settings, self._clock, self._data)) as board:
            board.lights.all_off()
            self._watchdog.ready()
            self._keep_settings(faults)
            yield assemble(settings, self._data, self._clock, board, store, faults)

    def _run_station(
        self, parts: Parts, excuse: GapReason, until: datetime | None, once: bool
    ) -> Ending:
        if not self._unattended and parts.settings.camera.is_real and self._keeper.trial is None:
            parts.board.camera.focus_range()  # opens it, so that a missing one is an error at once
        with ExitStack() as stack:
            self._watch_button(parts, stack)
            courier = Courier(parts, self._credentials(parts), self.signals.alarm)
            stack.callback(courier.close)
            orders = Orders(parts, self._keeper, self._releases)
            station = Station(parts, courier, orders, self.signals, self._watchdog, once=once)
            ending = station.run(excuse, until)
            if ending != "setup":
                return ending
            from trapline.device.setup.visit import Visit

            Visit(parts, self.signals, self._watchdog).hold(self._keeper, courier)
            return "reload"

    def _keep_settings(self, faults: Faults) -> None:
        try:
            self._keeper.save()
        except OSError as error:
            faults.note("disk", f"the settings could not be kept: {error}", part="settings")

    def _watch_button(self, parts: Parts, stack: ExitStack) -> None:
        wiring = parts.settings.wiring
        if wiring.button is not None:
            active_low, pins = wiring.button in wiring.active_low, parts.board.pins
            try:
                button = Button(pins, wiring.button, active_low, parts.clock, self.signals.button)
            except HardwareError as error:
                parts.faults.note("sensor", f"the button: {error}", part="button")
                return
            stack.callback(button.close)

    def _credentials(self, parts: Parts) -> Credentials | None:
        path = parts.settings.server.credentials
        try:
            return Credentials.load(path) if path and self._syncing else None
        except UserError as error:
            if not self._unattended:
                raise
            parts.faults.note("settings", str(error), part="credentials")
            return None


@contextmanager
def sole_use_of(data: Path) -> Iterator[None]:
    """Two firmwares on one store would give different captures the same numbers."""
    data.mkdir(parents=True, exist_ok=True)
    # SQLite's lock works on every system, ends with its process, and costs no import.
    with closing(sqlite3.connect(data / "in-use", timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise UserError(f"{data} cannot be used: {error}") from None
            raise UserError(
                f"a trap is already running in {data}; on a Pi, `sudo systemctl stop trapline`"
            ) from None
        yield
