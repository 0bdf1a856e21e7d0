"""The whole trap: runs a station, and starts it again whenever its settings change."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

from trapline.device.clock import Clock
from trapline.device.hardware.board import Board, board_for
from trapline.device.hardware.button import Button
from trapline.device.hardware.errors import HardwareError
from trapline.device.health.faults import Faults
from trapline.device.health.watchdog import Watchdog
from trapline.device.parts import Parts, assemble
from trapline.device.setup.hotspot import close_hotspot
from trapline.device.station import Ending, Signals, Station
from trapline.device.store.premises import own_store
from trapline.device.store.store import Store
from trapline.device.sync.courier import Courier
from trapline.device.timing.timesetting import follow_system_clock
from trapline.device.updates.keeper import Keeper
from trapline.device.updates.orders import Orders
from trapline.device.updates.releases import Releases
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
        self._radio_started_s = 0.0  # at boot, or as the hotspot last closed
        self.signals = Signals()
        self.parts: Parts | None = None  # of the latest run

    def stop(self) -> None:
        """May be called from any thread."""
        self.signals.stop()

    def run(self, until: datetime | None = None, *, once: bool = False) -> Ending:
        """Until it is stopped, halts, needs a new process, or reaches `until`."""
        self._keeper.load()  # so that a mistyped name leaves no data folder behind
        excuse: GapReason = "off"
        with own_store(self._data) as store:
            while True:
                with self._assembled(self._keeper.load_to_run(), store) as self.parts:
                    ending = self._run_station(self.parts, excuse, until, once)
                if ending != "reload":
                    return ending
                excuse, self.parts = "busy", None
                gc.collect()  # a Zero 2 W has no room for two detectors

    @contextmanager
    def idle(self) -> Iterator[Parts]:
        """The trap's parts with no station running, for a self-test."""
        settings = self._keeper.load()
        with own_store(self._data) as store, self._assembled(settings, store) as parts:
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
            parts = assemble(settings, self._data, self._clock, board, store, faults)
            follow_system_clock(parts)
            yield parts

    def _run_station(
        self, parts: Parts, excuse: GapReason, until: datetime | None, once: bool
    ) -> Ending:
        if not self._unattended and parts.settings.camera.is_real and self._keeper.trial is None:
            parts.board.camera.lock(parts.photographer.lock)
            parts.board.camera.focus_range()  # opens it, so that a missing one is an error at once
        close_hotspot(parts)  # if the firmware was killed during a visit
        with ExitStack() as stack:
            self._watch_button(parts, stack, starting=excuse == "off")
            credentials = self._credentials(parts)
            courier = Courier(parts, credentials, self.signals.alarm, self._radio_started_s)
            stack.callback(courier.close)
            orders = Orders(parts, self._keeper, self._releases)
            station = Station(
                parts,
                courier,
                orders,
                self.signals,
                self._watchdog,
                once=once,
                capture_now=once and excuse == "off",
            )
            ending = station.run(excuse, until)
            if ending != "setup":
                return ending
            from trapline.device.setup.visit import Visit

            Visit(parts, self.signals, self._watchdog).hold(self._keeper, courier)
            self._radio_started_s = parts.clock.monotonic_s()
            return "reload"

    def _keep_settings(self, faults: Faults) -> None:
        try:
            self._keeper.save()
        except OSError as error:
            faults.note("disk", f"the settings could not be kept: {error}", part="settings")

    def _watch_button(self, parts: Parts, stack: ExitStack, *, starting: bool) -> None:
        wiring = parts.settings.wiring
        if wiring.button is not None:
            active_low, pins = wiring.button in wiring.active_low, parts.board.pins
            try:
                button = Button(pins, wiring.button, active_low, parts.clock, self.signals.button)
            except HardwareError as error:
                parts.faults.note("sensor", f"the button: {error}", part="button")
                return
            stack.callback(button.close)
            if starting and button.is_down():  # the only way to catch a trap that soon halts
                self.signals.button("press")

    def _credentials(self, parts: Parts) -> Credentials | None:
        path = parts.settings.server.credentials
        try:
            return Credentials.load(path) if path and self._syncing else None
        except UserError as error:
            if not self._unattended:
                raise
            parts.faults.note("settings", str(error), part="credentials")
            return None
