"""Pest thresholds: so many of a taxon at one trap within so many days."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlmodel import Session, col, func, or_, select

from trapline.server.fleet.conditions import Condition
from trapline.server.fleet.tables import Threshold
from trapline.server.tables import COUNTED, IndividualRow, Trap
from trapline.server.taxa import within
from trapline.server.wording import counted, number


def thresholds_reached(db: Session, now: datetime) -> Iterator[Condition]:
    for threshold in db.exec(select(Threshold)).all():
        caught = (
            select(Trap.id, func.count())
            .join(IndividualRow)
            .where(COUNTED, IndividualRow.first_seen > now - timedelta(days=threshold.days))
            .group_by(col(Trap.id))
            .having(func.count() >= threshold.count)
        )
        if threshold.taxon:
            caught = caught.where(col(IndividualRow.taxon).in_(within(db, threshold.taxon)))
        if threshold.traps:
            caught = caught.where(or_(Trap.name == threshold.traps, Trap.group == threshold.traps))
        for trap_id, count in db.exec(caught):
            detail = (
                f"{number(count)} {threshold.taxon or 'insects'} in"
                f" {counted(threshold.days, 'day')}; the threshold is {number(threshold.count)}."
            )
            yield Condition(trap_id, "threshold", detail, subject=str(threshold.id))
