"""The table of trap-days, which goes with every archive: no standard here can say "missing"."""

from collections.abc import Iterator

from trapline.server.exports.source import Day, Source

# With their types in a Frictionless table schema.
COLUMNS = {
    "event_id": "string",
    "deployment_id": "string",
    "trap": "string",
    "day": "date",
    "captures": "integer",
    "usable_captures": "integer",
    "trap_hours": "number",
    "individuals": "integer",
    "missing_reason": "string",
}


def effort_rows(source: Source) -> Iterator[dict[str, object]]:
    for stay in source.stays:
        yield from map(effort_row, source.days(stay, source.series(stay)))


def effort_row(day: Day) -> dict[str, object]:
    effort = day.effort
    return {
        "event_id": day.id,
        "deployment_id": day.stay.id,
        "trap": effort.trap,
        "day": effort.day.isoformat(),
        "captures": effort.captures,
        "usable_captures": effort.usable_captures,
        "trap_hours": round(effort.hours, 4),
        "individuals": effort.individuals,
        "missing_reason": effort.missing,
    }
