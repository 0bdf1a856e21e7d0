"""What passed through a duct in a span of time, and how well it was watched."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, case
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from trapline.server.duct.tables import AuditAnswer
from trapline.server.tables import COUNTED, EFFORT, CaptureRow, IndividualRow
from trapline.shared.modes.duct.ratio import FemaleShare, female_share

MINUTE = timedelta(minutes=1)

SIGN = case((col(IndividualRow.direction) == "backward", -1), else_=1)


class Span(NamedTuple):
    trap_id: int
    start: datetime
    end: datetime

    @property
    def passages(self) -> ColumnElement[bool]:
        seen = col(IndividualRow.first_seen)
        return and_(
            col(IndividualRow.trap_id) == self.trap_id, seen >= self.start, seen < self.end, COUNTED
        )

    @property
    def minutes(self) -> ColumnElement[bool]:
        """Those whose middle lies in the span."""
        time, half = col(CaptureRow.time), MINUTE / 2
        own = col(CaptureRow.trap_id) == self.trap_id
        return and_(own, time >= self.start - half, time < self.end - half)


class AuditRow(BaseModel):
    trap_said: str
    female: int
    male: int
    unknown: int


class Totals(BaseModel):
    forward: int
    backward: int
    net: int
    female: int = Field(description="Net, as are male and unknown. A person's word stands.")
    male: int
    unknown: int
    female_share: FemaleShare | None = Field(description="With its 95% interval")
    audit: list[AuditRow] = Field(description="What people found in a random sample")


class Effort(BaseModel):
    minutes_filmed: int
    minutes_missed: int
    minutes_jammed: int
    frames: int
    dropped_frames: int
    most_dirt: float = Field(description="As a share of the duct")


def totals_of(db: Session, span: Span) -> Totals:
    keys = [
        col(c) for c in (IndividualRow.direction, IndividualRow.sex, IndividualRow.reviewed_sex)
    ]
    groups = select_columns(*keys, col(AuditAnswer.sex), func.count()).select_from(IndividualRow)
    groups = groups.outerjoin(AuditAnswer).where(span.passages).group_by(*keys, AuditAnswer.sex)
    ways: Counter[int] = Counter()
    net: Counter[str] = Counter()
    net_by_trap: Counter[str] = Counter()
    answers: Counter[tuple[str, str]] = Counter()
    for direction, traps, persons, answer, count in db.execute(groups):
        sign, traps = -1 if direction == "backward" else 1, traps or "unknown"
        ways[sign] += count
        net[persons or traps] += sign * count
        net_by_trap[traps] += sign * count
        if answer:
            answers[traps, answer] += count
    sexes = "female", "male", "unknown"
    audit = [
        AuditRow(trap_said=said, **{found: answers[said, found] for found in sexes})
        for said in sexes
        if any(answers[said, found] for found in sexes)
    ]
    # Other reviews are not random, so the correction starts from the trap's own answers.
    share = female_share(net_by_trap, {row.trap_said: (row.female, row.male) for row in audit})
    return Totals(
        forward=ways[1],
        backward=ways[-1],
        net=net.total(),
        female=net["female"],
        male=net["male"],
        unknown=net["unknown"],
        female_share=share if share and share.audited else female_share(net),
        audit=audit,
    )


def net_of(db: Session, span: Span) -> int:
    return int(db.exec(select(func.coalesce(func.sum(SIGN), 0)).where(span.passages)).one())


def effort_of(db: Session, span: Span, now: datetime) -> Effort:
    sums = select_columns(
        func.count().filter(EFFORT),
        func.count().filter(col(CaptureRow.jammed)),
        func.sum(CaptureRow.frames).filter(EFFORT),
        func.sum(CaptureRow.dropped_frames),
        func.max(CaptureRow.covered),
    )
    filmed, jammed, frames, dropped, dirt = db.execute(sums.where(span.minutes)).one()
    due = (min(span.end, reported_until(now)) - span.start) // MINUTE
    return Effort(
        minutes_filmed=filmed,
        minutes_missed=max(due - filmed, 0),
        minutes_jammed=jammed,
        frames=frames or 0,
        dropped_frames=dropped or 0,
        most_dirt=dirt or 0.0,
    )


def reported_until(now: datetime) -> datetime:
    """A minute is reported once it is over, so the latest are not missing."""
    return now - 2.5 * MINUTE
