"""Asking for a series to be counted."""

import json
from datetime import datetime

from sqlalchemy import delete
from sqlmodel import Session, col, select

from trapline.server.images import ImageStore
from trapline.server.imports.tables import Counting, Draft
from trapline.server.tables import SetupRow
from trapline.shared.bundle import Bundle
from trapline.shared.settings.counting import CountingSettings

LAST_NUMBER = 2**31 - 1
# A trap's model is a path on the trap, and its runtime suits the trap.
_PORTABLE = CountingSettings.model_fields.keys() - {"model", "runtime"}


def counting_of(session: Session, trap_id: int, series_id: int, mode: str) -> Counting:
    """Locked for writing. A new one starts from the settings that the trap last reported."""
    if counting := session.get(Counting, series_id, with_for_update=True):
        return counting
    setups = select(SetupRow.settings_json).where(SetupRow.trap_id == trap_id)
    latest = session.exec(setups.order_by(col(SetupRow.time).desc()).limit(1)).first()
    reported = json.loads(latest or "{}").get("counting", {})
    settings = json.dumps({key: reported[key] for key in _PORTABLE & reported.keys()})
    counting = Counting(series_id=series_id, trap_id=trap_id, mode=mode, settings_json=settings)
    session.add(counting)
    return counting


def adopt(counting: Counting, given: CountingSettings, images: ImageStore) -> None:
    """Lay what differs from the defaults over the series' settings, and copy the model in."""
    changes = given.model_dump(include=_PORTABLE, exclude_defaults=True)
    settings = CountingSettings.model_validate(json.loads(counting.settings_json) | changes)
    counting.settings_json = settings.model_dump_json(exclude_defaults=True)
    if given.model:
        counting.model_sha256 = images.put(Bundle.load(given.model, "detector").pack())


def ask(counting: Counting, due: datetime, numbers: tuple[int, int] | None = None) -> None:
    """Have the waiting photos counted and, with `numbers`, those captures again."""
    if numbers:
        counting.first = min(numbers[0], LAST_NUMBER if counting.first is None else counting.first)
        counting.last = max(numbers[1], counting.last or 0)
    counting.due, counting.problem = due, ""
    counting.version += 1


def close(session: Session, counting: Counting) -> None:
    """Nothing more is asked, and no progress is kept."""
    session.execute(delete(Draft).where(col(Draft.series_id) == counting.series_id))
    counting.due = counting.first = counting.last = None
    counting.done = counting.total = 0
    counting.checkpoint, counting.digest, counting.problem = b"", "", ""
    counting.version += 1
