"""Orders from the server, the files that come with them, and the trap's answers."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from trapline.device.store.database import StoreDatabase
from trapline.device.store.images import Images
from trapline.shared.sync.messages import (
    MAX_ORDERS,
    STANDING_ORDERS,
    Answer,
    Order,
    OrderState,
    Piece,
)

_unpack = msgspec.msgpack.Decoder(Order).decode


class Inbox:
    def __init__(self, database: StoreDatabase, images: Images) -> None:
        self._database = database
        self._images = images
        self._files = database.folder / "inbox"

    def pending(self) -> list[Order]:
        """What the station has yet to act on, oldest first. Any file is whole and checked."""
        return [order for order in self._open() if not order.size or self.file(order).exists()]

    def file(self, order: Order) -> Path:
        """It stays at least until the order is answered."""
        return self._files / str(order.sha256)

    def answer(self, order_id: str, state: OrderState, detail: str = "") -> None:
        self._database.run(
            "UPDATE inbox SET state = ?, detail = ?, noted = 0 WHERE id = ?",
            *(state, detail[:1000], order_id),
        )

    def receive(self, orders: Iterable[Order]) -> None:
        with self._database.transaction():
            for order in orders:
                # An id is obeyed once. Coming again, it shows that our answer was lost.
                if not self._database.run(
                    "UPDATE inbox SET noted = 0 WHERE id = ? RETURNING 1", order.id
                ):
                    self._admit(order)

    def answers(self) -> tuple[Answer, ...]:
        """Those that the server has not noted."""
        rows = self._database.run(
            "SELECT id, state, detail FROM inbox WHERE NOT noted LIMIT ?", 2 * MAX_ORDERS
        )
        return tuple(Answer(*row) for row in rows)

    def mark_noted(self, answers: Iterable[Answer]) -> None:
        with self._database.transaction():
            for answer in answers:
                self._database.run(
                    "UPDATE inbox SET noted = 1 WHERE id = ? AND state = ?",
                    *(answer.order, answer.state),
                )

    def missing(self) -> list[tuple[Order, int]]:
        """Each order whose file is still to be fetched, with how much of it is here."""
        return [
            (order, partial.stat().st_size if (partial := self._partial(order)).exists() else 0)
            for order in self._open()
            if order.size and not self.file(order).exists()
        ]

    def take_piece(self, piece: Piece) -> None:
        for order, have in self.missing():
            if order.sha256 != piece.sha256 or piece.offset > have:
                continue
            self._files.mkdir(exist_ok=True)
            partial = self._partial(order)
            with partial.open("a+b") as file:
                file.write(piece.content[have - piece.offset :])
                file.flush()
                os.fsync(file.fileno())
                if file.tell() < order.size:
                    return
                file.seek(0)
                sound = hashlib.file_digest(file, "sha256").hexdigest() == order.sha256
            if sound:
                partial.replace(self.file(order))
            else:
                partial.unlink()
                self._count_failure(order)
            return

    def _count_failure(self, order: Order) -> None:
        # A power cut can spoil one copy; fetching a bad file for ever would eat the data budget.
        if self._database.add_to_fact(f"spoilt {order.id}", 1) > 1:
            self.answer(order.id, "refused", "its file failed its checksum twice")

    def _admit(self, order: Order) -> None:
        database = self._database
        issued = order.issued.timestamp()
        database.run(
            "INSERT INTO inbox VALUES (?, ?, ?, ?, 'received', '', 0)",
            *(order.id, order.kind, issued, msgspec.msgpack.encode(order)),
        )
        if order.kind == "send_frame":
            if self._images.queue(str(order.sha256)):
                self.answer(order.id, "applied")
            else:
                self.answer(order.id, "refused", "the trap no longer holds that frame")
        elif order.kind in STANDING_ORDERS:
            database.run(
                "UPDATE inbox SET state = 'refused', detail = 'a later one replaced it', noted = 0"
                " WHERE kind = ?1 AND state = 'received'"
                " AND issued < (SELECT max(issued) FROM inbox WHERE kind = ?1)",
                order.kind,
            )
            wanted = {waiting.sha256 for waiting in self._open()}
            for path in self._files.glob("*"):
                if path.stem not in wanted:
                    path.unlink()

    def _open(self) -> list[Order]:
        rows = self._database.run(
            "SELECT packed FROM inbox WHERE state = 'received' ORDER BY issued"
        )
        return [_unpack(packed) for (packed,) in rows]

    def _partial(self, order: Order) -> Path:
        return self.file(order).with_suffix(".partial")
