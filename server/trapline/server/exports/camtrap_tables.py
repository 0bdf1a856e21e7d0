"""The three tables of Camtrap DP 1.0.2, which wants every column, filled or not."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import select
from sqlmodel import col

from trapline.server.exports.source import STREAMED, Day, Individual, Source, Stay
from trapline.server.exports.streams import utc_text
from trapline.server.tables import CaptureRow

DEPLOYMENTS = (  # noqa: SIM905
    "deploymentID locationID locationName latitude longitude coordinateUncertainty "
    "deploymentStart deploymentEnd setupBy cameraID cameraModel cameraDelay cameraHeight "
    "cameraDepth cameraTilt cameraHeading detectionDistance timestampIssues baitUse featureType "
    "habitat deploymentGroups deploymentTags deploymentComments"
).split()
MEDIA = (  # noqa: SIM905
    "mediaID deploymentID captureMethod timestamp filePath filePublic fileName fileMediatype "
    "exifData favorite mediaComments"
).split()
OBSERVATIONS = (  # noqa: SIM905
    "observationID deploymentID mediaID eventID eventStart eventEnd observationLevel "
    "observationType cameraSetupType scientificName count lifeStage sex behavior individualID "
    "individualPositionRadius individualPositionAngle individualSpeed bboxX bboxY bboxWidth "
    "bboxHeight classificationMethod classifiedBy classificationTimestamp "
    "classificationProbability observationTags observationComments"
).split()

_MEDIA_TYPES = {"png": "image/png", "tif": "image/tiff", "tiff": "image/tiff"}
# The standard demands a position, and this circle is the only true one for a trap that has none.
_ANYWHERE = {
    "latitude": 0,
    "longitude": 0,
    "coordinateUncertainty": 20_037_509,
    "deploymentComments": "position not recorded",
}


def deployment_row(
    stay: Stay, start: datetime, end: datetime, doubtful_times: bool
) -> dict[str, object]:
    trap, deployment, position = stay.placement.trap, stay.placement.deployment, stay.position
    lure = deployment.lure if deployment else ""
    height_m = deployment.height_m if deployment else None
    tags: dict[str, object] = {
        "mode": stay.placement.mode,
        "lure": lure,
        "simulated": trap.simulated and "true",
    }
    row: dict[str, object] = {
        "deploymentID": stay.id,
        "locationName": position.place,
        "latitude": position.latitude,
        "longitude": position.longitude,
        "coordinateUncertainty": position.uncertainty_m,
        "deploymentStart": utc_text(start),
        "deploymentEnd": utc_text(end),
        "cameraID": trap.name,
        "cameraHeight": height_m if height_m is not None and height_m >= 0 else None,
        "timestampIssues": "true" if doubtful_times else "false",
        "baitUse": "true" if lure or stay.placement.mode == "moth" else None,
        "deploymentGroups": trap.group,
        "deploymentTags": _tags(tags),
    }
    return row | _ANYWHERE if position.latitude is None else row


def media_rows(source: Source) -> Iterator[dict[str, object]]:
    """Every capture, since they are the effort. The files themselves stay on the server."""
    names = "series_id", "number", "time", "name", "unusable", "frame_sha256", "preview_sha256"
    query = select(*(getattr(CaptureRow, name) for name in names)).order_by(col(CaptureRow.time))
    for stay in source.stays:
        of_stay = query.where(source.captured(stay))
        rows = source.session.connection().execute(of_stay, execution_options=STREAMED)
        for series_id, number, time, name, unusable, frame, preview in rows:
            identity = source.record_id(stay, "c", series_id, number)
            yield {
                "mediaID": identity,
                "deploymentID": stay.id,
                "captureMethod": "timeLapse",
                "timestamp": utc_text(time),
                "filePath": f"images/{frame or preview}"
                if frame or preview
                else f"not-kept/{identity}",
                "filePublic": "false",
                "fileName": None if source.options.blur_km else name,  # often named for the place
                "fileMediatype": _media_type(name),
                "mediaComments": unusable and f"unusable: {unusable}",
            }


def observation_rows(source: Source) -> Iterator[dict[str, object]]:
    for stay in source.stays:
        for day, caught in source.days_with_catch(stay):
            # "Blank" means no animal at all, so one taxon's zeros are only in effort.csv.
            if day.effort.individuals == 0 and not source.options.taxon:
                yield _blank(day)
            for individual, timed in caught:
                yield _observation(source, day, individual, timed)


def _blank(day: Day) -> dict[str, object]:
    start, end = day.span
    return {
        "observationID": f"{day.id}.absent",
        "deploymentID": day.stay.id,
        "eventID": day.id,
        "eventStart": start,
        "eventEnd": end,
        "observationLevel": "event",
        "observationType": "blank",
        "classificationMethod": "machine",
        "observationComments": "no new insect",
    }


def _observation(source: Source, day: Day, row: Individual, timed: bool) -> dict[str, object]:
    identity, naming = source.individual_id(day.stay, row), source.naming(row.taxon)
    by_person = row.identified_how == "person"
    given = row.given_name or row.taxon
    tags: dict[str, object] = {
        "trapDay": day.id,
        "inRate": "true" if timed else "false",
        "givenName": given != naming.scientific_name and given,
        "direction": row.direction,
        "lengthMm": row.length_mm and round(row.length_mm, 2),
    }
    return {
        "observationID": identity,
        "deploymentID": day.stay.id,
        "eventID": identity,
        "eventStart": utc_text(row.first_seen),
        "eventEnd": utc_text(row.last_seen),
        "observationLevel": "event",
        "observationType": "animal",
        "scientificName": naming.scientific_name,
        "count": 1,
        "sex": row.sex if row.sex in ("female", "male") else None,
        "individualID": identity,
        "classificationMethod": "human" if by_person else "machine",
        "classifiedBy": row.identified_by or "trapline detector",
        "classificationTimestamp": row.identified_at and utc_text(row.identified_at),
        "classificationProbability": (
            None if by_person else row.taxon_score and round(row.taxon_score, 4)
        ),
        "observationTags": _tags(tags),
    }


def _tags(tags: dict[str, object]) -> str:
    return " | ".join(f"{key}:{value}".replace("|", "/") for key, value in tags.items() if value)


def _media_type(name: str) -> str:
    return _MEDIA_TYPES.get(name.lower().rpartition(".")[2], "image/jpeg")
