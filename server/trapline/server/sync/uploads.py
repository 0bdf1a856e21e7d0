"""Images from traps, whole or in pieces. Only content that matches its hash is stored."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete
from sqlmodel import Session, col, func, select

from trapline.server.context import Server
from trapline.server.database import insert_into
from trapline.server.sync.tables import PieceRow
from trapline.shared.sync.messages import MAX_IMAGE_BYTES, Held, Piece

_MAX_UNFINISHED_BYTES = 2 * MAX_IMAGE_BYTES  # for each trap
_ABANDONED_AFTER = timedelta(days=60)


def take_pieces(server: Server, trap_id: int, pieces: Sequence[Piece]) -> dict[str, Held | None]:
    """How much of each image the server now holds, durably; None for one that is refused."""
    taken: dict[str, Held | None] = {}
    whole = []
    for piece in pieces:
        if len(piece.content) == piece.size and _matches(piece, piece.content):
            whole.append(piece.content)
            taken[piece.sha256] = Held(piece.sha256, piece.size)
        else:
            taken[piece.sha256] = _take_part(server, trap_id, piece)
    server.images.put_all(whole)
    return taken


def _take_part(server: Server, trap_id: int, piece: Piece) -> Held | None:
    if piece.size > MAX_IMAGE_BYTES or piece.offset + len(piece.content) > piece.size:
        return None
    if piece.sha256 in server.images:
        return Held(piece.sha256, piece.size)
    of_image = col(PieceRow.trap_id) == trap_id, col(PieceRow.sha256) == piece.sha256
    with server.database.write() as session:
        _keep(server, session, trap_id, piece)
        held = 0
        spans = select(PieceRow.start, PieceRow.stop).where(*of_image)
        for start, stop in session.exec(spans.order_by(col(PieceRow.start))):
            if start <= held:
                held = max(held, stop)
        if held < piece.size:
            return Held(piece.sha256, held)
        content = bytearray(piece.size)
        for start, part in session.exec(select(PieceRow.start, PieceRow.content).where(*of_image)):
            content[start : start + len(part)] = part
        session.execute(delete(PieceRow).where(*of_image))
        if not _matches(piece, content):
            return None
        return Held(server.images.put(bytes(content)), piece.size)


def _matches(piece: Piece, content: bytes | bytearray) -> bool:
    return hashlib.sha256(content).hexdigest() == piece.sha256


def _keep(server: Server, session: Session, trap_id: int, piece: Piece) -> None:
    of_trap, now = col(PieceRow.trap_id) == trap_id, server.clock()
    unfinished = select(func.sum(col(PieceRow.stop) - col(PieceRow.start))).where(of_trap)
    too_much = (session.exec(unfinished).one() or 0) > _MAX_UNFINISHED_BYTES
    old = col(PieceRow.received_at) < now - _ABANDONED_AFTER
    session.execute(delete(PieceRow).where(of_trap if too_much else of_trap & old))
    insert = insert_into(session, PieceRow)
    row = {"stop": piece.offset + len(piece.content), "content": piece.content, "received_at": now}
    session.execute(
        insert.on_conflict_do_update(
            index_elements=["trap_id", "sha256", "start"],
            set_={name: insert.excluded[name] for name in row},
            where=insert.excluded.stop > col(PieceRow.stop),
        ),
        row | {"trap_id": trap_id, "sha256": piece.sha256, "start": piece.offset},
    )
