"""One CSV: a row for each individual, and one for each trap-day that has none."""

from collections.abc import Iterator

from trapline.server.exports.effort import effort_row
from trapline.server.exports.source import Individual, Source, Stay
from trapline.server.exports.streams import clock_text, utc_text
from trapline.shared.spreadsheets import csv_chunks

COLUMNS = (  # noqa: SIM905
    "individual_id trap mode day status count taxon rank given_name class order family genus "
    "gbif_key identified_how identified_by identified_at taxon_score first_seen last_seen "
    "first_seen_local timezone already_there in_rate card length_mm direction sex "
    "detection_score crop_sha256 event_id captures usable_captures trap_hours missing_reason "
    "deployment_id place latitude longitude coordinate_uncertainty_m simulated"
).split()


def table_file(source: Source) -> Iterator[bytes]:
    return csv_chunks(COLUMNS, (map(row.get, COLUMNS) for row in _rows(source)))


def _rows(source: Source) -> Iterator[dict[str, object]]:
    for stay in source.stays:
        where = _where(stay)
        for day, caught in source.days_with_catch(stay):
            common = where | effort_row(day)
            if not day.effort.individuals:
                status = "missing" if day.effort.individuals is None else "zero"
                yield common | {"status": status, "count": day.effort.individuals}
            for individual, timed in caught:
                yield common | _individual(source, stay, individual, timed)


def _where(stay: Stay) -> dict[str, object]:
    return {
        "mode": stay.placement.mode,
        "timezone": stay.placement.site.timezone,
        "place": stay.position.place,
        "latitude": stay.position.latitude,
        "longitude": stay.position.longitude,
        "coordinate_uncertainty_m": stay.position.uncertainty_m,
        "simulated": _flag(stay.placement.trap.simulated),
    }


def _individual(source: Source, stay: Stay, row: Individual, timed: bool) -> dict[str, object]:
    naming = source.naming(row.taxon)
    local = clock_text(row.first_seen, stay.placement.site.zone)
    return {
        "individual_id": source.individual_id(stay, row),
        "status": "caught",
        "count": 1,
        "taxon": row.taxon,
        "rank": naming.rank,
        "given_name": row.given_name,
        **naming.higher,
        "gbif_key": naming.gbif_key if naming.scientific_name == row.taxon else None,
        "identified_how": row.identified_how,
        "identified_by": row.identified_by,
        "identified_at": row.identified_at and utc_text(row.identified_at),
        "taxon_score": row.taxon_score and round(row.taxon_score, 4),
        "first_seen": utc_text(row.first_seen),
        "last_seen": utc_text(row.last_seen),
        "first_seen_local": local.replace("T", " "),  # as Excel reads a time
        "already_there": _flag(row.already_there),
        "in_rate": _flag(timed),
        "card": row.card,
        "length_mm": row.length_mm and round(row.length_mm, 2),
        "direction": row.direction,
        "sex": row.sex,
        "detection_score": round(row.score, 4),
        "crop_sha256": row.crop_sha256,
    }


def _flag(value: bool) -> str:
    return "TRUE" if value else "FALSE"  # as both Excel and R spell them
