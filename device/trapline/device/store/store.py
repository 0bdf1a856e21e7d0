"""The trap's memory. A checkpoint and the records that came with it commit together."""

import errno
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from trapline.device.store.database import DamagedStoreError, StoreDatabase
from trapline.device.store.images import Attachment, Images, Role
from trapline.device.store.inbox import Inbox
from trapline.device.store.outbox import Outbox
from trapline.device.store.quota import Dropped, Loss, Quota
from trapline.shared.sync.messages import KINDS, AnyRecord

OfKind = TypeVar("OfKind", bound=AnyRecord)

_ROWS_AT_ONCE = 500
_RANDOM_BITS = 37  # of a birth; the bits above them count the store's openings
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_ROOM_WHEN_FULL_BYTES = 8 * 10**6

_unpack = msgspec.msgpack.Decoder(AnyRecord).decode


class Store:
    """Safe to share between threads. Every method raises OSError if the disk fails."""

    def __init__(self, folder: Path, quota_bytes: int | None = None) -> None:
        self._database = StoreDatabase(folder / "store")
        self.images = Images(self._database)
        self.quota = Quota(self._database, self.images, quota_bytes)
        self.outbox = Outbox(self._database, self.images)
        self.inbox = Inbox(self._database, self.images)
        self._birth: int | None = None

    def commit(
        self,
        records: Iterable[AnyRecord] = (),
        attachments: Sequence[Attachment] = (),
        state: Mapping[str, bytes] | None = None,
    ) -> list[Dropped]:
        """Store all of it or none, except that images give way to counts when space runs out."""
        records, state = list(records), state or {}
        try:
            return self._commit(records, attachments, state)
        except DamagedStoreError:
            return self._commit(records, attachments, state)
        except OSError as error:
            if error.errno not in (*_FULL, errno.EIO):
                raise
            failure = error
        # Something else has eaten the reserve, or the card is failing. Give up no more than needed.
        dropped: list[Dropped] = []
        for loss in Loss:
            frames = [a for a in attachments if a.role is Role.FRAME and loss > Loss.NOTHING]
            try:
                if failure.errno in _FULL:
                    target_bytes = self.quota.used_bytes() - _ROOM_WHEN_FULL_BYTES
                    dropped += self.quota.shrink_to(target_bytes, loss)
                dropped += self._commit(records, [a for a in attachments if a not in frames], state)
            except OSError as error:
                if loss > Loss.NOTHING and error.errno not in _FULL:
                    raise
                failure = error
                continue
            for frame in frames:
                dropped.append(Dropped(frame.sha256, frame.role, on_server=False))
                self.quota.report(dropped[-1], was_queued=frame.send)
            return dropped
        raise failure

    def state(self, key: str) -> bytes | None:
        value: bytes | None = self._database.value("SELECT value FROM state WHERE key = ?", key)
        return value

    def get(self, kind: type[OfKind], number: int) -> OfKind | None:
        packed = self._database.value(
            "SELECT packed FROM record WHERE kind = ? AND number = ?", KINDS[kind], number
        )
        return None if packed is None else cast(OfKind, _unpack(packed))

    def records(self, kind: type[OfKind], since_number: int = 0) -> Iterator[OfKind]:
        while rows := self._database.run(
            "SELECT number, packed FROM record WHERE kind = ? AND number >= ?"
            " ORDER BY number LIMIT ?",
            *(KINDS[kind], since_number, _ROWS_AT_ONCE),
        ):
            yield from (cast(OfKind, _unpack(packed)) for _, packed in rows)
            since_number = rows[-1][0] + 1

    def untrusted(self) -> list[AnyRecord]:
        """The records that still wait for their true time, in the order they were written."""
        rows = self._database.run("SELECT packed FROM record WHERE untrusted ORDER BY revision")
        return [_unpack(packed) for (packed,) in rows]

    def next_number(self, kind: type[AnyRecord]) -> int:
        name = KINDS[kind]
        highest: int = self._database.value("SELECT max(number) FROM record WHERE kind = ?", name)
        return max(highest or 0, int(self._database.fact(f"forgot {name}", 0))) + 1

    @property
    def dropped_images(self) -> int:
        """How many images were given up for space while they waited to be sent."""
        return int(self._database.fact("dropped images", 0))

    def close(self) -> None:
        self._database.close()

    def _commit(
        self, records: list[AnyRecord], images: Sequence[Attachment], state: Mapping[str, bytes]
    ) -> list[Dropped]:
        database = self._database
        with database.transaction():
            allowed_bytes = self.quota.allowed_bytes()
            birth = self._birth or (
                database.add_to_fact("openings", 1) << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)
            )
            for record in records:
                self._write(record, birth)
            for image in images:
                self.images.add(image)
            for key, value in state.items():
                if self.state(key) != value:
                    database.run("REPLACE INTO state VALUES (?, ?)", key, value)
            dropped = self.quota.shrink_to(allowed_bytes)
        self._birth = birth
        return dropped

    def _write(self, record: AnyRecord, birth: int) -> None:
        database = self._database
        kind, packed = KINDS[type(record)], msgspec.msgpack.encode(record)
        if rows := database.run(
            "SELECT epoch, birth, packed FROM record WHERE kind = ? AND number = ?",
            *(kind, record.number),
        ):
            epoch, birth, before = rows[0]
            if before == packed:
                return
        else:
            epoch = database.fact("epoch")
            if record.number <= database.fact(f"forgot {kind}", -1):
                birth = 0
        database.run(
            "REPLACE INTO record (kind, number, epoch, birth, untrusted, packed)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(kind, record.number, epoch, birth),
            *(getattr(record, "time_source", None) == "untrusted", packed),
        )
