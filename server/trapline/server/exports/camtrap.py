"""A Camera Trap Data Package: one flat zip."""

from collections.abc import Iterator
from datetime import datetime
from importlib.metadata import version

import msgspec
from sqlalchemy import func, select
from sqlmodel import col

from trapline.server.exports import camtrap_tables as tables
from trapline.server.exports import effort
from trapline.server.exports.source import Source, Stay
from trapline.server.exports.streams import table_chunks, utc_text, zip_chunks
from trapline.server.tables import CaptureRow, IndividualRow
from trapline.shared.errors import UserError

_STANDARD = "https://raw.githubusercontent.com/tdwg/camtrap-dp/1.0.2"
_CSV = {
    "profile": "tabular-data-resource",
    "format": "csv",
    "mediatype": "text/csv",
    "encoding": "utf-8",
}
_RANKS_ALLOWED = ("class", "order", "family", "genus", "species")


def camtrap_package(source: Source) -> Iterator[bytes]:
    deployments = [row for stay in source.stays if (row := _deployment(source, stay))]
    if not deployments:
        raise UserError("there are no captures on those days, and Camtrap DP cannot be empty")
    descriptor = msgspec.json.format(msgspec.json.encode(_descriptor(source, deployments)))
    files = {
        "datapackage.json": [descriptor],
        "deployments.csv": table_chunks(tables.DEPLOYMENTS, deployments),
        "media.csv": table_chunks(tables.MEDIA, tables.media_rows(source)),
        "observations.csv": table_chunks(tables.OBSERVATIONS, tables.observation_rows(source)),
        "effort.csv": table_chunks(list(effort.COLUMNS), effort.effort_rows(source)),
    }
    return zip_chunks(files.items(), source.now)


def _deployment(source: Source, stay: Stay) -> dict[str, object] | None:
    """It runs from its first record in the export to its last."""
    doubtful = col(CaptureRow.time_source).in_(["untrusted", "undated"])
    taken = col(CaptureRow.time)
    *captured, doubts = source.session.execute(
        select(func.min(taken), func.max(taken), func.count().filter(doubtful)).where(
            source.captured(stay)
        )
    ).one()
    first_seen, last_seen = col(IndividualRow.first_seen), col(IndividualRow.last_seen)
    seen = source.session.execute(
        select(func.min(first_seen), func.max(last_seen)).where(source.counted(stay))
    ).one()
    times = [time for time in (*captured, *seen) if isinstance(time, datetime)]
    return tables.deployment_row(stay, min(times), max(times), bool(doubts)) if times else None


def _descriptor(source: Source, deployments: list[dict[str, object]]) -> dict[str, object]:
    resources: list[dict[str, object]] = [
        {"name": name, "path": f"{name}.csv", "schema": f"{_STANDARD}/{name}-table-schema.json"}
        for name in ("deployments", "media", "observations")
    ]
    fields = [{"name": name, "type": kind} for name, kind in effort.COLUMNS.items()]
    resources.append({"name": "effort", "path": "effort.csv", "schema": {"fields": fields}})
    points = [[row["longitude"], row["latitude"]] for row in deployments]
    return {
        "profile": f"{_STANDARD}/camtrap-dp-profile.json",
        "name": "trapline-export",
        "title": source.options.title,
        "created": utc_text(source.now),
        "contributors": [{"title": source.options.contact, "role": "contact"}],
        "sources": [{"title": "trapline", "version": version("trapline")}],
        "project": {
            "title": source.options.title,
            "samplingDesign": "opportunistic",  # the least that can be claimed
            "captureMethod": ["timeLapse"],
            "individualAnimals": True,
            "observationLevel": ["event"],
        },
        "spatial": {"type": "MultiPoint", "coordinates": points},
        "temporal": {
            "start": min(str(row["deploymentStart"]) for row in deployments)[:10],
            "end": max(str(row["deploymentEnd"]) for row in deployments)[:10],
        },
        "taxonomic": _taxa(source),
        "resources": [resource | _CSV for resource in resources],
    }


def _taxa(source: Source) -> list[dict[str, str]]:
    namings = {naming.scientific_name: naming for naming in map(source.naming, source.names())}
    taxa = []
    for name, naming in sorted(namings.items()):
        rank = naming.scientific_rank if naming.scientific_rank in _RANKS_ALLOWED else None
        taxon = {"scientificName": name, "taxonRank": rank, "taxonID": naming.gbif_url}
        taxa.append({key: value for key, value in taxon.items() if value} | naming.higher)
    return taxa
