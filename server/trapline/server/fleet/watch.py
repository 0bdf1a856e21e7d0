"""The round that a running server makes every half minute."""

from collections.abc import Callable

from sqlmodel import Session, col, select

from trapline.server.context import Server
from trapline.server.fleet.conditions import conditions_of, messages_set_aside
from trapline.server.fleet.kinds import KINDS
from trapline.server.fleet.notices import announce
from trapline.server.fleet.observations import observe
from trapline.server.fleet.tables import Alert
from trapline.server.fleet.thresholds import thresholds_reached
from trapline.server.tables import Trap
from trapline.server.tallies.clades import catch_up
from trapline.server.wording import sentence


def make_step(server: Server) -> Callable[[], None]:
    def step() -> None:
        update_alerts(server)
        catch_up(server.database)  # so that the next visitor finds little left to add up

    return step


def update_alerts(server: Server) -> None:
    """Open an alert for each condition that holds, and close the rest."""
    now = server.clock()
    with server.database.read() as db:
        traps = observe(db, db.exec(select(Trap.id)).all(), now)
        conditions = [found for seen in traps for found in conditions_of(db, seen, now)]
        conditions += [*messages_set_aside(db, now), *thresholds_reached(db, now)]
    holding = {(c.trap_id, c.kind, c.subject): sentence(c.detail) for c in conditions}
    with server.database.write() as db:
        news = []
        for alert in db.exec(select(Alert).where(col(Alert.closed_at).is_(None))).all():
            if detail := holding.pop((alert.trap_id, alert.kind, alert.subject), None):
                alert.detail = detail
            else:
                alert.closed_at = now
                news.append((f"{_heading(db, alert)} (over)", "This alert has closed."))
        for (trap_id, kind, subject), detail in holding.items():
            alert = Alert(trap_id=trap_id, kind=kind, subject=subject, detail=detail, opened_at=now)
            db.add(alert)
            news.append((_heading(db, alert), f"{detail} {KINDS[kind].advice}".strip()))
        announce(db, news)


def _heading(db: Session, alert: Alert) -> str:
    return f"{db.get_one(Trap, alert.trap_id).name}: {KINDS[alert.kind].heading}"
