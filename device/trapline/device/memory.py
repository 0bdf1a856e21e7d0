"""What the station must know when it starts again. It is committed with the records."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from trapline.device.capture.photographer import Metering
from trapline.device.store.store import Store
from trapline.device.timing.ledger import LedgerState
from trapline.device.timing.timekeeper import TimeState

KEY = "station-1"  # the number is the format's


class Memory(Struct):
    time: TimeState | None = None
    ledger: LedgerState = field(default_factory=LedgerState)
    metering: Metering = field(default_factory=Metering)
    battery_empty: bool = False
    asleep_until: datetime | None = None
    captured_in_boot: str = ""  # a timer board's trap captures once each time that it is woken
    camera_restarted: bool = False  # the firmware has been restarted since its last good frame
    captures_begun: int = 0  # since one was last stored
    counting_failures: int = 0  # in a row
    hotspot_open: bool = False
    rolled_back: tuple[datetime, str] | None = None  # when a pushed change was undone, and why
    setup_digest: str = ""  # of the last Setup sent
    last_replayed: str = ""  # the name of a folder camera's photo


def recall(store: Store) -> Memory:
    saved = store.state(KEY)
    return msgspec.msgpack.decode(saved, type=Memory) if saved else Memory()
