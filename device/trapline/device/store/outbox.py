"""What the server does not have yet. Only its receipt takes anything off that list."""

import logging
import secrets
from collections.abc import Iterator

from msgspec import Raw

from trapline.device.store.database import StoreDatabase
from trapline.device.store.images import Images, Role
from trapline.shared.sync import messages
from trapline.shared.sync.envelope import digest_of
from trapline.shared.sync.messages import MAX_ENTRIES, MAX_MARKS, Entry, Mark, Piece, Records

_PIECE_OVERHEAD_BYTES = 100
_MAX_PIECES = 200  # the server flushes each image to its disk before it replies

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, database: StoreDatabase, images: Images) -> None:
        self._database = database
        self._images = images

    def belong_to(self, trap: str) -> None:
        """A card that is enrolled under a new name must not send its old name's history again."""
        database = self._database
        with database.transaction():
            if database.fact("trap", trap) != trap:
                database.run("DELETE FROM mark")
            database.set_fact("trap", trap)

    def hello(self) -> messages.Hello:
        database = self._database
        marks = database.run("SELECT run, number FROM mark ORDER BY id DESC LIMIT ?", MAX_MARKS)
        return messages.Hello(
            store=database.fact("store"),
            marks=tuple(Mark(*mark) for mark in marks),
            backlog_records=database.value("SELECT count(*) FROM record WHERE run IS NULL"),
            backlog_bytes=database.value(
                "SELECT coalesce(sum(size - held), 0) FROM image"
                " WHERE role IN (0, 1, 2) AND send = 1 AND (run IS NULL) = 1"
            ),
            dropped_images=database.fact("dropped images", 0),
        )

    def record_batches(self, max_bytes: int) -> Iterator[Records]:
        """The waiting records, oldest first. A batch has at least one, however large."""
        after = 0
        while rows := self._database.run(
            "SELECT revision, birth, packed, epoch FROM record"
            " WHERE run IS NULL AND refused IS NULL AND revision > ? AND length(packed) <= ?"
            " ORDER BY revision LIMIT ?",
            *(after, messages.MAX_LOAD_BYTES, MAX_ENTRIES),
        ):
            epoch, room = rows[0][3], max_bytes
            entries: list[Entry] = []
            for revision, birth, packed, its_epoch in rows:
                room -= len(packed)
                if entries and (room < 0 or its_epoch != epoch):
                    break
                entries.append(Entry(revision, birth, Raw(packed)))
            yield Records(epoch=epoch, entries=tuple(entries))
            after = entries[-1].revision

    def image_batches(self, max_bytes: int) -> Iterator[messages.Images]:
        """Crops, then previews, then frames, each from where the server's copy ends."""
        for role in Role:
            pieces: list[Piece] = []
            room = max_bytes
            for sha256, size, offset in self._waiting_images(role):
                while offset < size:
                    # An image that would fit in a message is not cut in two.
                    if pieces and (size - offset > room or len(pieces) == _MAX_PIECES):
                        yield messages.Images(pieces=tuple(pieces))
                        pieces, room = [], max_bytes
                    content = self._images.read(sha256, offset, min(room, size - offset))
                    if not content:
                        log.warning("The image %s is missing from the card.", sha256)
                        with self._database.transaction():
                            self._images.delete(sha256)
                            self._database.add_to_fact("dropped images", 1)
                        break
                    pieces.append(Piece(sha256, size, offset, content))
                    offset += len(content)
                    room -= len(content) + _PIECE_OVERHEAD_BYTES
            if pieces:
                yield messages.Images(pieces=tuple(pieces))

    def take_receipt(self, receipt: messages.Receipt) -> None:
        database = self._database
        with database.transaction():
            if receipt.diverged is not None:
                self._fork(receipt.epoch, receipt.diverged)
                return
            self._note(receipt.mark)
            for stored in receipt.stored:
                packed = database.value(
                    "SELECT packed FROM record"
                    " WHERE revision = ? AND epoch = ? AND kind = ? AND number = ?",
                    *(stored.revision, receipt.epoch, stored.kind, stored.number),
                )
                if packed is not None and digest_of(packed) == stored.digest:
                    database.run(
                        "UPDATE record SET run = ?, mark = ?, refused = NULL WHERE revision = ?",
                        *(receipt.mark.run, receipt.mark.number, stored.revision),
                    )
            for refused in receipt.refused:
                log.warning("The server set a record aside: %s", refused.reason)
                database.run(
                    "UPDATE record SET refused = ? WHERE revision = ? AND epoch = ?",
                    *(refused.reason, refused.revision, receipt.epoch),
                )

    def take_image_receipt(self, receipt: messages.ImageReceipt) -> None:
        database, mark = self._database, receipt.mark
        with database.transaction():
            self._note(mark)
            for held in receipt.held:
                database.run(
                    "UPDATE image SET held = ?1, run = iif(size = ?1, ?2, NULL), mark = ?3"
                    " WHERE sha256 = ?4 AND run IS NULL",
                    *(min(held.size, 2**30), mark.run, mark.number, held.sha256),
                )
            for sha256 in receipt.refused:
                log.warning("The server refused the image %s.", sha256)
                database.run("UPDATE image SET refused = 1, held = 0 WHERE sha256 = ?", sha256)

    def send_again(self, lost: Mark) -> None:
        """The server has been restored to a time before its later commits of that run."""
        database = self._database
        with database.transaction():
            since = "run = NULL, mark = NULL WHERE run = ? AND mark > ?"
            database.run(f"UPDATE record SET {since}", lost.run, lost.number)
            database.run(f"UPDATE image SET held = 0, {since}", lost.run, lost.number)
            database.run(
                "UPDATE mark SET number = min(number, ?) WHERE run = ?", lost.number, lost.run
            )
            database.run("DELETE FROM mark WHERE number = 0")

    def retry_refused(self) -> None:
        """The server may have been upgraded since."""
        with self._database.transaction():
            self._database.run(
                "UPDATE record SET refused = NULL WHERE run IS NULL AND refused NOTNULL"
            )
            self._database.run("UPDATE image SET refused = 0 WHERE refused")

    def _waiting_images(self, role: Role) -> Iterator[tuple[str, int, int]]:
        after = 0
        while rows := self._database.run(
            "SELECT id, sha256, size, held FROM image WHERE role = ? AND send = 1"
            " AND (run IS NULL) = 1 AND id > ? AND NOT refused AND size <= ? ORDER BY id LIMIT ?",
            *(role, after, messages.MAX_IMAGE_BYTES, _MAX_PIECES),
        ):
            yield from (row[1:] for row in rows)
            after = rows[-1][0]

    def _note(self, mark: Mark) -> None:
        known = self._database.value("SELECT number FROM mark WHERE run = ?", mark.run) or 0
        self._database.run(
            "REPLACE INTO mark (run, number) VALUES (?, ?)", mark.run, max(known, mark.number)
        )

    def _fork(self, epoch: str, birth: int) -> None:
        """Another copy of this card has used our numbers: ours move to an epoch of their own."""
        database = self._database
        if not database.run("SELECT 1 FROM record WHERE epoch = ? AND birth = ?", epoch, birth):
            return
        fresh = secrets.token_hex(8)
        log.warning("This card is a copy of another. Its records continue as series %s.", fresh)
        database.run(
            "UPDATE record SET epoch = ? WHERE epoch = ? AND birth >= ?", fresh, epoch, birth
        )
        if database.fact("epoch") == epoch:
            database.set_fact("epoch", fresh)
            database.set_fact("store", fresh)
