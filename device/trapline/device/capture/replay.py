"""A folder in place of the camera: its photos, in order and with their own times, at full speed."""

import logging
from collections import deque
from pathlib import Path

from trapline.device.parts import Parts
from trapline.shared.errors import UserError
from trapline.shared.folders import list_photos
from trapline.shared.frames import Frame
from trapline.shared.vision.picture import DamagedPhotoError, Picture

_log = logging.getLogger(__name__)


class Replay:
    def __init__(self, parts: Parts, folder: Path) -> None:
        self._parts = parts
        listing = list_photos(folder, parts.settings.site.zone)
        for warning in listing.warnings:
            _log.warning("%s", warning)
        if not listing.photos:
            raise UserError(f"{folder} holds no photo to replay")
        by_trap = listing.by_trap()
        if len(by_trap) > 1:
            _log.warning(
                "%s has photos of %d traps: counted apart, then added up", folder, len(by_trap)
            )
        # Each photo, and whether it is the first of a trap that follows another.
        photos = [
            (photo, bool(order) and not place)
            for order, series in enumerate(by_trap.values())
            for place, photo in enumerate(series)
        ]
        names, last = [photo.name for photo, _ in photos], parts.memory.last_replayed
        self._photos = deque(photos[names.index(last) + 1 if last in names else 0 :])
        self.exhausted = False

    def work(self) -> float | None:
        recorder = self._parts.recorder
        if not self._photos:
            recorder.finish(resumable=True)  # the folder may yet grow
            self.exhausted = True
            return None
        photo, another_trap = self._photos.popleft()
        if another_trap:
            recorder.finish()
        self._parts.memory.last_replayed = photo.name
        try:
            frame = Frame(photo.time, Picture.open(photo.path), photo.time_source, photo.name)
        except DamagedPhotoError as error:
            _log.warning("%s: %s", photo.name, error)
        else:
            recorder.count(frame, keep_frame=True)
            recorder.commit()
        return 0

    def test_shot(self) -> None:
        raise UserError("a trap that replays a folder has no camera")

    def pause(self) -> None:
        """Nothing is held between photos."""
