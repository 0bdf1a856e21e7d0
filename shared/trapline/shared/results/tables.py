"""A count's individuals and frames as tables, with times in the site's zone."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, tzinfo

from trapline.shared.nights import night_of
from trapline.shared.records import Capture, Individual
from trapline.shared.spreadsheets import csv_chunks


def individuals_csv(
    individuals: Sequence[Individual], captures: Mapping[int, Capture], zone: tzinfo
) -> Iterator[bytes]:
    header = (
        "individual", "first_seen", "last_seen", "stay_s", "already_there", "card", "night",
        "direction", "sex", "length_mm", "score", "first_file", "left", "top", "width", "height",
    )  # fmt: skip
    cards = _card_numbers(captures)
    rows = (
        (
            one.number,
            _local(one.first_seen, zone),
            _local(one.last_seen, zone),
            round((one.last_seen - one.first_seen).total_seconds(), 1),
            one.already_there,
            cards.get(one.card),
            night_of(one.first_seen, zone) if one.mode == "moth" else None,
            one.direction,
            one.sex,
            one.length_mm,
            one.score,
            captures[one.first_capture].name if one.first_capture in captures else None,
            *(one.track[0].box if one.track else [None] * 4),
        )
        for one in individuals
    )
    return csv_chunks(header, rows)


def captures_csv(captures: Mapping[int, Capture], zone: tzinfo) -> Iterator[bytes]:
    cards = _card_numbers(captures)
    rows = (
        (c.number, c.name, _local(c.time, zone), c.unusable, None if c.unusable else c.in_view,
         cards.get(c.card))
        for c in captures.values()
    )  # fmt: skip
    return csv_chunks(("capture", "file", "time", "unusable", "in_view", "card"), rows)


def _card_numbers(captures: Mapping[int, Capture]) -> dict[int | None, int]:
    """People number cards 1, 2, 3; records know a card by its first capture."""
    cards = sorted({c.card for c in captures.values() if c.card is not None and not c.unusable})
    return {card: place for place, card in enumerate(cards, 1)}


def _local(time: datetime, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat()
