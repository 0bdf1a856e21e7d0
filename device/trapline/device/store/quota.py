"""What is given up when the disk fills, least precious first. An unsent record never is."""

import logging
import shutil
from enum import IntEnum
from typing import NamedTuple

from trapline.device.store.database import LOG_BYTES, StoreDatabase
from trapline.device.store.images import Images, Role

_MAX_RESERVE_BYTES = 200 * 10**6  # left free for the system, or a twentieth of a small disk
_RECORDS_AT_ONCE = 100
_RECORDS_ALWAYS_KEPT = 1000  # the newest, which the station may still revise

log = logging.getLogger(__name__)


class _Class(NamedTuple):
    role: Role
    send: bool
    waiting: bool  # the server does not have it


class Loss(IntEnum):
    """What the server will never get."""

    NOTHING = 0
    FRAMES = 1
    CROPS = 2


# After these, and before any unsent crop, go the records that the server has.
_UNSENT_PREVIEWS = _Class(Role.PREVIEW, send=True, waiting=True)
_ORDER = (
    (Loss.NOTHING, _Class(Role.FRAME, send=True, waiting=False)),
    (Loss.NOTHING, _Class(Role.PREVIEW, send=True, waiting=False)),
    (Loss.NOTHING, _Class(Role.CROP, send=True, waiting=False)),
    (Loss.FRAMES, _Class(Role.FRAME, send=False, waiting=True)),
    (Loss.FRAMES, _Class(Role.FRAME, send=True, waiting=True)),
    (Loss.FRAMES, _UNSENT_PREVIEWS),
    (Loss.CROPS, _Class(Role.CROP, send=True, waiting=True)),
)


class Dropped(NamedTuple):
    sha256: str
    role: Role
    on_server: bool


class Quota:
    def __init__(self, database: StoreDatabase, images: Images, limit_bytes: int | None) -> None:
        self._database = database
        self._images = images
        self.limit_bytes = limit_bytes

    def used_bytes(self) -> int:
        pages: int = self._database.value(
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return pages + int(self._database.fact("frame bytes", 0))

    def allowed_bytes(self) -> int:
        disk = shutil.disk_usage(self._database.folder)
        room = self.used_bytes() + disk.free - min(_MAX_RESERVE_BYTES, disk.total // 20)
        if self.limit_bytes is None:
            return room
        return min(room, self.limit_bytes - min(2 * LOG_BYTES, self.limit_bytes // 8))

    def shrink_to(self, target_bytes: int, at_worst: Loss = Loss.CROPS) -> list[Dropped]:
        dropped: list[Dropped] = []
        with self._database.transaction():
            for loss, of in _ORDER:
                if loss > at_worst or self.used_bytes() <= target_bytes:
                    break
                while self.used_bytes() > target_bytes:
                    if image := self._drop_oldest(of):
                        dropped.append(image)
                    elif not (of is _UNSENT_PREVIEWS and self._forget_sent_records()):
                        break
        return dropped

    def report(self, image: Dropped, *, was_queued: bool) -> None:
        if was_queued:
            self._database.add_to_fact("dropped images", 1)
        log.log(
            logging.INFO if image.on_server else logging.WARNING,
            "For space, dropped the %s %s, which the server %s.",
            *(image.role.name.lower(), image.sha256, "has" if image.on_server else "never got"),
        )

    def _drop_oldest(self, of: _Class) -> Dropped | None:
        sha256 = self._database.value(
            "SELECT sha256 FROM image WHERE role = ? AND send = ? AND (run IS NULL) = ?"
            " ORDER BY id LIMIT 1",
            *of,
        )
        if sha256 is None:
            return None
        self._images.delete(sha256)
        image = Dropped(sha256, of.role, on_server=not of.waiting)
        self.report(image, was_queued=of.send and of.waiting)
        return image

    def _forget_sent_records(self) -> bool:
        database = self._database
        forgotten = database.run(
            """DELETE FROM record WHERE revision IN (
                SELECT revision FROM record
                WHERE run IS NOT NULL AND NOT untrusted AND kind != 'setup'
                    AND revision <= (SELECT max(revision) FROM record) - ?
                ORDER BY revision LIMIT ?
            ) RETURNING kind, number""",
            *(_RECORDS_ALWAYS_KEPT, _RECORDS_AT_ONCE),
        )
        for kind, number in dict(sorted(forgotten)).items():
            name = f"forgot {kind}"
            database.set_fact(name, max(number, database.fact(name, 0)))
        return bool(forgotten)
