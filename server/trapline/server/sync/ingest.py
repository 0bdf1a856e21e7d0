"""From an envelope to its reply, by MQTT and USB alike. A receipt follows its commit."""

import secrets

from msgspec.structs import replace
from sqlalchemy import bindparam, case, text, update
from sqlmodel import Session, col, select

from trapline.server.context import Server
from trapline.server.sync.entries import take_records
from trapline.server.sync.greeting import welcome
from trapline.server.sync.set_aside import set_aside
from trapline.server.sync.tables import OrderRow, TrapSecret
from trapline.server.sync.uploads import take_pieces
from trapline.server.tables import Trap
from trapline.shared.sync.credentials import signing_key
from trapline.shared.sync.envelope import Envelope, EnvelopeError, seal
from trapline.shared.sync.messages import (
    Busy,
    Delivery,
    Down,
    Fetch,
    Hello,
    ImageReceipt,
    Images,
    Mark,
    Piece,
    Up,
)

# Turning a request away costs little, which keeps the wait within a trap's patience. Otherwise
# a crowd would have the server working only on requests whose traps had given up.
_LONGEST_QUEUED_S = 8

# Built once: SQLAlchemy takes longer to build a statement than the database takes to run it.
_SECRET = (
    select(Trap.id, TrapSecret.secret).outerjoin(TrapSecret).where(Trap.name == bindparam("name"))
)
# The lock keeps two ingest processes from working on one trap at once.
_TRAP = select(Trap).where(Trap.id == bindparam("id")).with_for_update(key_share=True)
_COUNT_COMMIT = text(
    "INSERT INTO ledger (trap_id, run, number) VALUES (:trap_id, :run, 1)"
    " ON CONFLICT (trap_id, run) DO UPDATE SET number = ledger.number + 1 RETURNING number"
)


class Ingest:
    """For one thread at a time."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._run = secrets.token_hex(8)
        self._last_fetched: tuple[str, bytes] | None = None

    def reply_to(
        self, sender: str, content: bytes, *, live: bool = True, queued_s: float = 0
    ) -> bytes:
        """`sender` is whom the topic or the stick's folder names; `live` is false for a stick.

        Raises EnvelopeError, having set the envelope aside, if there can be no reply.
        """
        with self._server.database.snapshot() as connection:
            found = connection.execute(_SECRET, {"name": sender}).first()
        trap_id, secret = found or (None, None)
        try:
            if secret is None:
                raise EnvelopeError(f"{sender} is not enrolled, or has been revoked")
            envelope = Envelope.parse(content)
            if envelope.trap != sender:
                raise EnvelopeError("it is written in another trap's name")
            key = signing_key(secret)
            request = envelope.open_up(key)
        except EnvelopeError as error:
            with self._server.database.write() as session:
                reason = f"an envelope was set aside: {error}"
                set_aside(session, trap_id, reason, self._server.clock(), content)
            raise
        assert trap_id is not None
        reply = Busy() if queued_s > _LONGEST_QUEUED_S else self._answer(trap_id, request, live)
        return seal(sender, key, replace(reply, nonce=request.nonce, queued_s=int(queued_s)))

    def _answer(self, trap_id: int, request: Up, live: bool) -> Down:
        if isinstance(request, Fetch):
            return Delivery(piece=self._piece_for(trap_id, request))
        if isinstance(request, Images):
            return self._take_images(trap_id, request)
        with self._server.database.write() as session:
            trap, now = session.exec(_TRAP, params={"id": trap_id}).one(), self._server.clock()
            reply: Down
            if isinstance(request, Hello):
                reply = welcome(session, trap, request, now, live=live)
            else:
                reply = take_records(session, trap, request, self._mark(session, trap_id), now)
                trap.backlog_records = max(0, trap.backlog_records - len(reply.stored))
            if live:
                trap.last_contact = now
        return reply

    def _take_images(self, trap_id: int, request: Images) -> ImageReceipt:
        taken = take_pieces(self._server, trap_id, request.pieces)
        refused = tuple(sha256 for sha256, held in taken.items() if held is None)
        with self._server.database.write() as session:
            left = col(Trap.backlog_bytes) - sum(len(piece.content) for piece in request.pieces)
            backlog = update(Trap).values(backlog_bytes=case((left > 0, left), else_=0))
            session.execute(backlog.where(col(Trap.id) == trap_id))
            if refused:
                reason = "an image was set aside: it is too large, or does not match its hash"
                set_aside(session, trap_id, reason, self._server.clock())
            mark = self._mark(session, trap_id)
        return ImageReceipt(mark=mark, held=tuple(filter(None, taken.values())), refused=refused)

    def _piece_for(self, trap_id: int, fetch: Fetch) -> Piece | None:
        """A trap may read only the files that its own orders name."""
        with self._server.database.read() as session:
            query = select(OrderRow.id).where(
                OrderRow.trap_id == trap_id, OrderRow.sha256 == fetch.sha256, OrderRow.size > 0
            )
            if session.exec(query).first() is None:
                return None
        if self._last_fetched is None or self._last_fetched[0] != fetch.sha256:
            if (stored := self._server.images.get(fetch.sha256)) is None:
                return None
            self._last_fetched = fetch.sha256, stored
        whole = self._last_fetched[1]
        content = whole[fetch.offset : fetch.offset + fetch.length]
        return Piece(fetch.sha256, len(whole), fetch.offset, content) if content else None

    def _mark(self, session: Session, trap_id: int) -> Mark:
        counted = session.connection().execute(
            _COUNT_COMMIT, {"trap_id": trap_id, "run": self._run}
        )
        return Mark(self._run, counted.scalar_one())
