"""Which images go with a capture, and which of them go to the server unasked."""

import hashlib
from datetime import timedelta

from msgspec.structs import replace

from trapline.device.store.images import Attachment, Role
from trapline.device.store.store import Store
from trapline.shared.frames import Step
from trapline.shared.records import Capture, Record
from trapline.shared.settings.schedule import parse_duration
from trapline.shared.settings.server import ServerLink
from trapline.shared.vision.picture import EncodedPicture, Picture

PREVIEW_SIDE_PX = 1024
_PREVIEW_QUALITY = 55
_PREVIEW_EVERY = {"sticky": "6h", "moth": "1h", "duct": "1h"}
_EARLY_SHARE = 0.02  # captures jitter, and one that is a second early must not miss its turn


def attach(
    step: Step, picture: Picture | None, store: Store, settings: ServerLink, keep_frame: bool
) -> tuple[list[Record], list[Attachment]]:
    """The step's records, its newest capture now naming its images, and those images."""
    records = list(step.records)
    attachments = [Attachment(Role.CROP, crop) for crop in step.images.values()]
    captures = [record for record in records if isinstance(record, Capture)]
    capture = max(captures, key=lambda capture: capture.number, default=None)
    if picture is None or capture is None or capture.unusable in ("damaged", "failed"):
        return records, attachments

    preview_sha256 = frame_sha256 = None
    preview_every = settings.preview_every or _PREVIEW_EVERY[capture.mode]
    if capture.test or _due(store, Role.PREVIEW, capture, preview_every):
        preview = picture.jpeg(PREVIEW_SIDE_PX, _PREVIEW_QUALITY)
        attachments.append(Attachment(Role.PREVIEW, preview, capture.time))
        preview_sha256 = attachments[-1].sha256

    # A photo keeps its own bytes, so that an import of the same file is known for a repeat.
    original = picture.content if isinstance(picture, EncodedPicture) else None
    send = bool(settings.frame_every and _due(store, Role.FRAME, capture, settings.frame_every))
    if keep_frame or send:
        attachments.append(Attachment(Role.FRAME, original or picture.jpeg(), capture.time, send))
        frame_sha256 = attachments[-1].sha256
    elif original:
        frame_sha256 = hashlib.sha256(original).hexdigest()

    named = replace(capture, preview_sha256=preview_sha256, frame_sha256=frame_sha256)
    return [named if record is capture else record for record in records], attachments


def _due(store: Store, role: Role, capture: Capture, every: str) -> bool:
    if capture.unusable:
        return False
    last = store.images.last_queued(role)
    interval: timedelta = parse_duration(every) * (1 - _EARLY_SHARE)
    return last is None or abs(capture.time - last) >= interval
