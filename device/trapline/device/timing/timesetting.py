"""Takes up a new time: the trap's own clock, its records and its ledger all move together."""

import contextlib
from datetime import datetime, timedelta
from time import monotonic
from typing import TYPE_CHECKING

from trapline.device.hardware.errors import HardwareError
from trapline.device.parts import Parts
from trapline.device.timing.timekeeper import Correction
from trapline.shared.records import TimeSource
from trapline.shared.sync.credentials import Credentials

if TYPE_CHECKING:
    from trapline.device.sync.link import Outcome

_WORTH_SETTING = timedelta(seconds=2)


def follow_system_clock(parts: Parts) -> None:
    _mend(parts, parts.timekeeper.check())


def take_time(parts: Parts, time: datetime, monotonic_s: float, source: TimeSource) -> None:
    _mend(parts, parts.timekeeper.told(time, monotonic_s, source))
    if abs(parts.timekeeper.now() - parts.clock.now()) > _WORTH_SETTING:
        # This is for the clock chip and the logs. The trap's own time does not depend on it.
        with contextlib.suppress(HardwareError):
            parts.board.host.set_clock(parts.timekeeper.now())


def take_servers_time(parts: Parts, credentials: Credentials, outcome: "Outcome") -> None:
    # A server on the Pi itself can only repeat the clock that is in doubt.
    shares_clock = credentials.host == "127.0.0.1" and parts.settings.camera.is_real
    if outcome.server_time is not None and not shares_clock:
        age_s = monotonic() - outcome.server_time_at if parts.clock.runs_by_itself else 0
        take_time(parts, outcome.server_time, parts.clock.monotonic_s() - age_s, "server")


def _mend(parts: Parts, correction: Correction | None) -> None:
    if correction is not None:
        captures = parts.recorder.redate(correction)
        booted = parts.timekeeper.state.booted if correction.sure else None
        if parts.settings.camera.folder is None:  # a replay follows no schedule
            parts.recorder.report(parts.ledger.redated(captures, booted))
        parts.recorder.commit()
