"""Mends the times of records that were made on an untrusted clock."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from trapline.device.timing.timekeeper import Correction
from trapline.shared.health import Health, Setup
from trapline.shared.records import Capture, Individual

Dated = Capture | Health | Setup


def redated(record: Dated, correction: Correction) -> Dated:
    time, source = correction.mended(record.time)
    if isinstance(record, Health) and record.next_contact is not None:
        record = replace(record, next_contact=record.next_contact + (time - record.time))
    return replace(record, time=time, time_source=source)


def redated_individuals(
    individuals: Iterable[Individual], first_capture: int, correction: Correction
) -> Iterator[Individual]:
    """Those that were seen in `first_capture` or later, from which on no time was trusted."""
    for individual in individuals:
        if individual.last_capture >= first_capture:
            first_seen = individual.first_seen
            if individual.first_capture >= first_capture:
                first_seen = correction.mended(first_seen)[0]
            last_seen = correction.mended(individual.last_seen)[0]
            yield replace(individual, first_seen=first_seen, last_seen=last_seen)
