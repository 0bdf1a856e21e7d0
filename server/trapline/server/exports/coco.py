"""COCO JSON with one annotation for each individual, on the frame of its best crop."""

from collections.abc import Iterator
from itertools import count

from sqlalchemy import select
from sqlmodel import col

from trapline.server.exports.effort import effort_rows
from trapline.server.exports.source import Individual, Source, Stay
from trapline.server.exports.streams import json_chunks, utc_text
from trapline.server.tables import CaptureRow, unpack_individual
from trapline.shared.records import Box

UNNAMED = "insect"
_CAPTURES_AT_ONCE = 500


def coco_file(source: Source) -> Iterator[bytes]:
    categories = {name: number for number, name in enumerate(source.names(), 1)}
    return json_chunks(
        {
            "info": info(source),
            "categories": [category(number, name) for name, number in categories.items()],
            "images": (image for stay in source.stays for image in _images(source, stay)),
            "annotations": _annotations(source, categories),
            "effort": effort_rows(source),
        }
    )


def info(source: Source) -> dict[str, str]:
    options = source.options
    created = utc_text(source.now)
    return {"description": options.title, "contributor": options.contact, "date_created": created}


def category(number: int, name: str) -> dict[str, object]:
    return {"id": number, "name": name or UNNAMED, "supercategory": UNNAMED}


def image_id(series_id: int, capture: int) -> int:
    return series_id << 31 | capture


def boxed(box: Box) -> dict[str, object]:
    return {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}


def _view(packed: bytes) -> tuple[int, Box, tuple[int, ...]]:
    """The capture that shows it best, with its box and outline there."""
    record = unpack_individual(packed)
    if record.crops:
        return record.crops[0].capture, record.crops[0].box, record.outline
    if record.track:
        return record.track[0].capture, record.track[0].box, ()
    return record.first_capture, (0, 0, 0, 0), ()


def _images(source: Source, stay: Stay) -> Iterator[dict[str, object]]:
    shown: dict[int, set[int]] = {}
    for series_id, packed in source.columns(stay, "series_id", "packed"):
        shown.setdefault(series_id, set()).add(_view(packed)[0])
    names = "number", "name", "width", "height", "time", "frame_sha256"
    query = select(*(getattr(CaptureRow, name) for name in names))
    for series_id, numbers in shown.items():
        ordered = sorted(numbers)
        for start in range(0, len(ordered), _CAPTURES_AT_ONCE):
            batch = ordered[start : start + _CAPTURES_AT_ONCE]
            wanted = col(CaptureRow.series_id) == series_id, col(CaptureRow.number).in_(batch)
            captures = {row.number: row for row in source.session.execute(query.where(*wanted))}
            for number in batch:
                identity = source.record_id(stay, "c", series_id, number)
                capture = captures.get(number)  # an individual can arrive before its capture
                named = capture and not source.options.blur_km and capture.name
                yield {
                    "id": image_id(series_id, number),
                    "file_name": named or f"{identity}.jpg",
                    "width": capture.width if capture else 0,
                    "height": capture.height if capture else 0,
                    "date_captured": capture and utc_text(capture.time),
                    "sha256": capture and capture.frame_sha256,
                    "deployment_id": stay.id,
                }


def _annotations(source: Source, categories: dict[str, int]) -> Iterator[dict[str, object]]:
    numbers = count(1)
    for stay in source.stays:
        for *cells, packed in source.columns(stay, *Individual._fields, "packed"):
            row = Individual._make(cells)
            capture, box, outline = _view(packed)
            yield {
                "id": next(numbers),
                "image_id": image_id(row.series_id, capture),
                "category_id": categories[row.taxon],
                **boxed(box),
                "segmentation": [outline] if outline else [],
                "score": round(row.score, 4),
                "individual_id": source.individual_id(stay, row),
                "event_id": f"{stay.id}.{row.day}",
                "given_name": row.given_name,
                "identified_how": row.identified_how,
                "identified_by": row.identified_by,
            }
