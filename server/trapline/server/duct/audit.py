"""A person sexes crickets that are chosen at random, without being told the trap's answer."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import BigInteger, cast
from sqlmodel import Session, col, select

from trapline.server.duct.tables import AuditAnswer
from trapline.server.duct.totals import Span
from trapline.server.identify.decisions import Review
from trapline.server.tables import IndividualRow
from trapline.shared.errors import UserError
from trapline.shared.records import Sex

OFFERED = 10
# A fixed shuffle, so that reloading cannot pass over a hard one. Their ratio is the golden one.
_MODULUS, _MULTIPLIER = 2**31 - 1, 1_327_217_885
_SHUFFLED = cast(IndividualRow.id, BigInteger) % _MODULUS * _MULTIPLIER % _MODULUS


def next_to_audit(db: Session, span: Span) -> Sequence[IndividualRow]:
    waiting = select(IndividualRow).outerjoin(AuditAnswer).where(span.passages)
    waiting = waiting.where(
        col(AuditAnswer.sex).is_(None), col(IndividualRow.crop_sha256).is_not(None)
    )
    return db.exec(waiting.order_by(_SHUFFLED).limit(OFFERED)).all()


def answer(db: Session, span: Span, individual_id: int, sex: Sex, by: str, now: datetime) -> None:
    """Give an answer, or change one."""
    answered = select(IndividualRow).join(AuditAnswer).where(span.passages)
    rows = [*db.exec(answered.where(IndividualRow.id == individual_id))]
    rows = rows or [row for row in next_to_audit(db, span) if row.id == individual_id]
    if not rows:
        raise UserError("this cricket is not among the next of the batch's random sample")
    db.merge(AuditAnswer(individual_id=individual_id, sex=sex, by=by, at=now))
    if sex != "unknown" or rows[0].reviewed_sex:
        Review(db, by, now).set_sex(rows, sex)
