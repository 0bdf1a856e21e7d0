"""A zip of frames with a COCO box on every insect, to unpack for `trapline train detector`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from sqlmodel import col, or_, select

from trapline.server.exports.coco import UNNAMED, boxed, category, image_id, info
from trapline.server.exports.source import Source
from trapline.server.exports.streams import json_chunks, zip_chunks
from trapline.server.images import ImageStore
from trapline.server.tables import EFFORT, CaptureRow, IndividualRow
from trapline.shared.errors import UserError
from trapline.shared.records import Box
from trapline.shared.vision.picture import EncodedPicture


@dataclass(frozen=True)
class _Mark:
    individual: IndividualRow
    box: Box
    sure: bool  # if not, a detection here is neither right nor wrong


def training_set(source: Source, images: ImageStore) -> Iterator[bytes]:
    frames = list(_chosen_frames(source, images))
    if not frames:
        wanted = "confirmed" if source.options.confirmed else "counted"
        raise UserError(
            f"the server holds no full frame with a {wanted} insect; "
            "import the photos, or ask the trap for its frames"
        )
    numbers = count(1)
    document: dict[str, object] = {
        "info": info(source),
        "categories": [category(1, UNNAMED)],
        "images": (
            {
                "id": _id(frame),
                "file_name": _file(frame),
                "width": frame.width,
                "height": frame.height,
            }
            for frame in frames
        ),
        "annotations": (
            {"id": next(numbers), "image_id": _id(frame), "category_id": 1, **boxed(mark.box)}
            | {"iscrowd": int(not mark.sure), "taxon": mark.individual.taxon}
            for frame in frames
            for mark in _marks(source, frame)
        ),
    }

    def files() -> Iterator[tuple[str, Iterator[bytes] | list[bytes]]]:
        yield "annotations.json", json_chunks(document)
        for frame in frames:
            # Encoded afresh, so that it is upright and carries no GPS tag.
            content = images.get(frame.frame_sha256 or "") or b""
            yield _file(frame), [EncodedPicture(content).jpeg(quality=95)]

    return zip_chunks(files(), source.now)


def _chosen_frames(source: Source, images: ImageStore) -> Iterator[CaptureRow]:
    """Those that are held and teach something: a card looks the same until an insect lands."""
    kept = select(CaptureRow).where(EFFORT, col(CaptureRow.frame_sha256).is_not(None))
    for stay in source.stays:
        shown: set[int] = set()
        query = kept.where(source.captured(stay)).order_by(col(CaptureRow.time))
        for frame in source.session.exec(query.execution_options(yield_per=100)):
            if (frame.frame_sha256 or "") in images:
                sure = {mark.individual.id for mark in _marks(source, frame) if mark.sure}
                if sure - shown:
                    shown = sure
                    yield frame


def _marks(source: Source, frame: CaptureRow) -> Iterator[_Mark]:
    query = select(IndividualRow).where(
        IndividualRow.series_id == frame.series_id,
        IndividualRow.first_capture <= frame.number,
        or_(col(IndividualRow.present), IndividualRow.last_capture >= frame.number),
        ~col(IndividualRow.withdrawn),
    )
    for row in source.session.exec(query.order_by(col(IndividualRow.id))).all():
        by_person = row.identified_how == "person"
        box = row.record.box_at(frame.number)
        if box and not (row.dismissed and by_person):
            trusted = by_person or not source.options.confirmed
            yield _Mark(row, box, trusted and not row.dismissed and source.wants(row.taxon))


def _id(frame: CaptureRow) -> int:
    return image_id(frame.series_id, frame.number)


def _file(frame: CaptureRow) -> str:
    return f"{frame.series_id}-{frame.number:06}.jpg"
