"""Sends alerts through Apprise. A notice waits in the database until its channel has taken it."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlmodel import Session, col, delete, or_, select

from trapline.server.context import Server
from trapline.server.fleet.tables import Channel, Notice
from trapline.shared.errors import UserError

RETRY_AFTER = timedelta(minutes=5)
_NOTICES_AT_ONCE = 500
_LINES_IN_MESSAGE = 30


def new_channel(label: str, url: str) -> Channel:
    from apprise import Apprise  # it loads over a hundred plug-ins, so only when needed

    service = Apprise.instantiate(url)
    if service is None:
        raise UserError(
            "that is no address that Apprise knows; write one like ntfys://ntfy.sh/TOPIC"
            " or mailtos://USER:PASSWORD@example.org"
        )
    return Channel(
        label=label or str(service.service_name), url=url, service=str(service.service_name)
    )


def send(channel: Channel, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat

    services = Apprise()
    services.add(channel.url)
    # Declared as text, it is escaped for the services that take HTML.
    return bool(services.notify(body, title, body_format=NotifyFormat.TEXT))


def announce(db: Session, news: Sequence[tuple[str, str]]) -> None:
    """Queue each heading and detail for every channel."""
    for channel_id in db.exec(select(Channel.id)).all():
        db.add_all(Notice(channel_id=channel_id, heading=h, detail=d) for h, d in news)


def make_step(server: Server) -> Callable[[], None]:
    return lambda: deliver(server)


def deliver(server: Server) -> None:
    """Send each channel what waits for it as one message, so that a storm is not a flood."""
    now = server.clock()
    due = select(Channel).where(
        col(Channel.id).in_(select(Notice.channel_id)),
        or_(col(Channel.next_try).is_(None), col(Channel.next_try) <= now),
    )
    with server.database.read() as db:
        channels = db.exec(due).all()
    for channel in channels:
        with server.database.read() as db:
            waiting = select(Notice).filter_by(channel_id=channel.id).order_by(col(Notice.id))
            notices = db.exec(waiting.limit(_NOTICES_AT_ONCE)).all()
        taken = not notices or send(channel, *_message(notices))
        with server.database.write() as db:
            if (stored := db.get(Channel, channel.id)) is None:
                continue
            if taken:
                db.exec(delete(Notice).where(col(Notice.id).in_([n.id for n in notices])))
                stored.failing_since = stored.next_try = None
            else:
                stored.failing_since = stored.failing_since or now
                stored.next_try = now + RETRY_AFTER


def _message(notices: Sequence[Notice]) -> tuple[str, str]:
    if len(notices) == 1:
        return notices[0].heading, notices[0].detail
    lines = [f"{notice.heading}. {notice.detail}" for notice in notices[:_LINES_IN_MESSAGE]]
    if len(notices) > len(lines):
        lines.append(f"And {len(notices) - len(lines)} more, on the dashboard.")
    return f"trapline: {len(notices)} alerts have opened or closed", "\n".join(lines)
