"""A bounded list of what went wrong, one line for each reason."""

from datetime import datetime

from sqlmodel import Session, col, select

from trapline.server.sync.tables import SetAside

_MAX_REASONS = 50  # for each trap, and for all strangers together
_SAMPLE_BYTES = 4096


def set_aside(
    session: Session,
    trap_id: int | None,
    reason: str,
    now: datetime,
    sample: bytes = b"",
    total: int | None = None,
) -> None:
    """Count one more for this reason or, given `total`, that many in all."""
    reason = "".join(c if c.isprintable() else " " for c in reason[:300])
    query = select(SetAside).where(SetAside.trap_id == trap_id)
    row = session.exec(query.where(SetAside.reason == reason)).first()
    if row is None:
        for old in session.exec(
            query.order_by(col(SetAside.last_at).desc()).offset(_MAX_REASONS - 1)
        ):
            session.delete(old)
        row = SetAside(trap_id=trap_id, reason=reason, last_at=now)
    if row.count != total:
        row.count = row.count + 1 if total is None else total
        row.last_at, row.sample = now, sample[:_SAMPLE_BYTES]
        session.add(row)
