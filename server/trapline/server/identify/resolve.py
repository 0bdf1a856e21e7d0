"""Takes up individuals that are new or changed: lays decisions on them and queues them."""

from datetime import timedelta

from sqlalchemy import update
from sqlmodel import col, select

from trapline.server.context import Server
from trapline.server.identify.anchors import reattach
from trapline.server.identify.settle import settle
from trapline.server.identify.tables import UNRESOLVED, Identification
from trapline.server.tables import IndividualRow

BATCH = 1000
# An individual is embedded only once, so one that is still in view gets time to show its best.
SETTLING = timedelta(minutes=10)


def resolve_changed(server: Server) -> int:
    """All of them. Gives their number."""
    return sum(iter(lambda: resolve_batch(server), 0))


def resolve_batch(server: Server) -> int:
    query = select(IndividualRow).where(UNRESOLVED).order_by(col(IndividualRow.id))
    with server.database.read() as session:  # an idle server takes no writer's lock
        if not session.exec(query.limit(1)).first():
            return 0
    now = server.clock()
    with server.database.write() as session:
        rows = {row.id: row for row in session.exec(query.limit(BATCH))}
        seen = [{"id": row.id, "resolved_revision": row.revision} for row in rows.values()]
        settle(session, rows.keys() | reattach(session, list(rows.values())), now)
        unanswered = select(Identification).where(
            col(Identification.individual_id).in_(rows), Identification.how == ""
        )
        for identification in session.exec(unanswered):
            row = rows[identification.individual_id]
            settled = min(row.first_seen, identification.noticed) + SETTLING if row.present else now
            identification.due = settled if row.crop_sha256 and not row.withdrawn else None
        if seen:
            session.execute(update(IndividualRow), seen)
    return len(rows)
