"""What is wrong with a trap now. An alert is open for exactly as long as its condition holds."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from trapline.server.fleet.observations import Observation, horizon
from trapline.server.fleet.status import status_of
from trapline.server.sync.tables import SetAside
from trapline.server.tables import CaptureRow, Trap
from trapline.server.wording import local, percent
from trapline.shared.modes.sticky import CARD_FULL_SHARE

SILENT_AFTER = timedelta(hours=1)  # past the time when the trap should have called
SET_ASIDE_FOR = timedelta(days=1)
DUCT_DIRTY_SHARE = 0.08
DROPPED_FRAMES_SHARE = 0.05
# A passing mist or a hand spoils a frame or two, and calls for no visit.
_SPOILT_CAPTURES = 3
_SPOILT_FOR = timedelta(minutes=20)
_LOOK_BACK_CAPTURES = 150  # a moth screen that captures on motion takes 120 in that time
_KIND_OF_FLAW = {"fogged": "fogged", "dark": "lamp"}


class Condition(NamedTuple):
    trap_id: int
    kind: str
    detail: str
    subject: str = ""


_RECENT = (
    select(CaptureRow)
    .where(CaptureRow.trap_id == bindparam("trap_id"), CaptureRow.time <= bindparam("horizon"))
    .where(~col(CaptureRow.test))
    .order_by(col(CaptureRow.time).desc())
    .limit(bindparam("count"))
)


def conditions_of(db: Session, seen: Observation, now: datetime) -> list[Condition]:
    trap, status = seen.trap, status_of(seen, now)
    if status.state in ("imported", "revoked", "waiting", "taken_in"):
        return []

    def recent(count: int) -> Sequence[CaptureRow]:
        return db.exec(_RECENT, params={"trap_id": trap.id, "count": count} | horizon(now)).all()

    captures = recent(_SPOILT_CAPTURES)
    if all(capture.unusable for capture in captures):
        captures = recent(_LOOK_BACK_CAPTURES)
    details = dict(_in_pictures(captures)) | seen.faults
    if status.state == "stopped" and seen.health:
        details["stopped"] = f"It stopped on {local(seen.health.time, trap.timezone)}."
    if status.due and now - status.due > SILENT_AFTER:
        details["silent"] = f"Last heard on {local(trap.last_contact, trap.timezone)}."
    # Judged as at its last call, so that falling silent does not count as a recovery.
    if status_of(seen, trap.last_contact or now).state == "not_capturing":
        last = local(seen.last_capture, trap.timezone) if seen.last_capture else "none"
        details["not_capturing"] = f"It calls, but misses its captures. The last: {last}."
    return [Condition(trap.id, kind, detail) for kind, detail in details.items()]


def messages_set_aside(db: Session, now: datetime) -> list[Condition]:
    fresh = (
        select(SetAside.trap_id, SetAside.reason).join(Trap).where(col(Trap.revoked_at).is_(None))
    )
    fresh = fresh.where(SetAside.last_at > now - SET_ASIDE_FOR).order_by(col(SetAside.last_at))
    latest = dict(db.exec(fresh).all())
    return [Condition(trap_id, "set_aside", why) for trap_id, why in latest.items() if trap_id]


def _in_pictures(newest_first: Sequence[CaptureRow]) -> Iterator[tuple[str, str]]:
    spoilt: list[CaptureRow] = []
    for capture in newest_first:
        if capture.unusable is None:
            yield from _in_usable(capture, newest_first)
            break
        if capture.unusable != "failed":
            spoilt.append(capture)
    if len(spoilt) >= _SPOILT_CAPTURES and spoilt[0].time - spoilt[-1].time >= _SPOILT_FOR:
        flaws = [str(capture.unusable) for capture in spoilt]
        flaw = max(flaws, key=flaws.count)
        yield _KIND_OF_FLAW.get(flaw, "view"), f"Its latest pictures are {flaw}."


def _in_usable(capture: CaptureRow, recent: Sequence[CaptureRow]) -> Iterator[tuple[str, str]]:
    if capture.mode == "sticky" and capture.covered >= CARD_FULL_SHARE:
        yield "card_full", f"Insects and dirt cover {percent(capture.covered)} of the card."
    if capture.mode != "duct":
        return
    if capture.jammed:
        yield "jam", "Something has blocked the duct."
    if capture.covered >= DUCT_DIRTY_SHARE:
        yield "dirty", f"Dirt covers {percent(capture.covered)} of the duct."
    dropped = sum(minute.dropped_frames for minute in recent)
    due = dropped + sum(minute.frames for minute in recent)
    if dropped > DROPPED_FRAMES_SHARE * due:
        yield "dropped_frames", f"It drops {percent(dropped / due)} of its frames."
