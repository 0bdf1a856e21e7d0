"""A Darwin Core Archive of occurrences, with an absence for each trap-day that caught nothing."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from trapline.server.exports import effort
from trapline.server.exports.source import Day, Individual, Source
from trapline.server.exports.streams import table_chunks, utc_text, zip_chunks

TERMS = (  # noqa: SIM905
    "occurrenceID basisOfRecord occurrenceStatus individualCount organismID eventID "
    "parentEventID eventDate samplingProtocol sampleSizeValue sampleSizeUnit samplingEffort "
    "locality decimalLatitude decimalLongitude geodeticDatum coordinateUncertaintyInMeters "
    "dataGeneralizations scientificName taxonRank verbatimIdentification kingdom class order "
    "family genus taxonID sex identifiedBy dateIdentified identificationVerificationStatus "
    "occurrenceRemarks dynamicProperties"
).split()
_DWC = "http://rs.tdwg.org/dwc/terms/"
_PROTOCOLS = {
    "sticky": "camera over a sticky card",
    "moth": "camera on a light screen",
    "duct": "camera over a duct",
}


def darwin_core_archive(source: Source) -> Iterator[bytes]:
    files = {
        "meta.xml": [_descriptor()],
        "eml.xml": [_metadata(source)],
        "occurrence.csv": table_chunks(TERMS, _occurrences(source)),
        "effort.csv": table_chunks(list(effort.COLUMNS), effort.effort_rows(source)),
    }
    return zip_chunks(files.items(), source.now)


def _occurrences(source: Source) -> Iterator[dict[str, object]]:
    for stay in source.stays:
        for day, caught in source.days_with_catch(stay):
            event = _event(day)
            if day.effort.individuals == 0:
                yield event | _absence(source, day)
            for individual, timed in caught:
                yield event | _presence(source, day, individual, timed)


def _event(day: Day) -> dict[str, object]:
    placement, position = day.stay.placement, day.stay.position
    blurred = position.uncertainty_m is not None
    return {
        "basisOfRecord": "MachineObservation",
        "eventID": day.id,
        "parentEventID": day.stay.id,
        "samplingProtocol": _PROTOCOLS[placement.mode],
        "sampleSizeValue": round(day.effort.hours, 4),
        "sampleSizeUnit": "trap-hour",
        "samplingEffort": f"{day.effort.usable_captures} usable captures",
        "locality": " ".join(position.place.split()),
        "decimalLatitude": position.latitude,
        "decimalLongitude": position.longitude,
        "geodeticDatum": None if position.latitude is None else "EPSG:4326",
        "coordinateUncertaintyInMeters": position.uncertainty_m,
        "dataGeneralizations": "moved to the centre of a grid cell" if blurred else None,
        "occurrenceRemarks": "simulated, not a real insect" if placement.trap.simulated else None,
    }


def _absence(source: Source, day: Day) -> dict[str, object]:
    return _taxon(source, source.options.taxon or "") | {
        "occurrenceID": f"{day.id}.absent" + (f".{name}" if (name := source.options.taxon) else ""),
        "occurrenceStatus": "absent",
        "individualCount": 0,
        "eventDate": "/".join(day.span),
    }


def _presence(source: Source, day: Day, row: Individual, timed: bool) -> dict[str, object]:
    identity = source.individual_id(day.stay, row)
    extras = {
        "identifiedHow": row.identified_how or None,
        "score": row.taxon_score and round(row.taxon_score, 4),
        "lengthMm": row.length_mm and round(row.length_mm, 2),
        "direction": row.direction,
        "inRate": timed,
    }
    known = {key: value for key, value in extras.items() if value is not None}
    return _taxon(source, row.taxon) | {
        "occurrenceID": identity,
        "organismID": identity,
        "occurrenceStatus": "present",
        "individualCount": 1,
        "eventDate": utc_text(row.first_seen),
        "verbatimIdentification": row.given_name or row.taxon,
        "sex": row.sex if row.sex in ("female", "male") else None,
        "identifiedBy": row.identified_by,
        "dateIdentified": row.identified_at and utc_text(row.identified_at),
        "identificationVerificationStatus": (
            "verified" if row.identified_how == "person" else "unverified"
        ),
        "dynamicProperties": msgspec.json.encode(known).decode(),
    }


def _taxon(source: Source, name: str) -> dict[str, object]:
    naming = source.naming(name)
    return {
        "scientificName": naming.scientific_name,
        "taxonRank": naming.scientific_rank,
        "taxonID": naming.gbif_url,
        "kingdom": "Animalia",
        **naming.higher,
    }


def _descriptor() -> bytes:
    archive = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    core = SubElement(
        archive,
        "core",
        rowType=f"{_DWC}Occurrence",
        encoding="UTF-8",
        fieldsTerminatedBy=",",
        fieldsEnclosedBy='"',
        linesTerminatedBy="\\r\\n",
        ignoreHeaderLines="1",
    )
    _nested(core, "files/location", "occurrence.csv")
    SubElement(core, "id", index="0")
    for index, term in enumerate(TERMS):
        SubElement(core, "field", index=str(index), term=_DWC + term)
    return _document(archive)


def _metadata(source: Source) -> bytes:
    identity = {"packageId": f"trapline-{utc_text(source.now)}", "system": "trapline"}
    eml = Element("eml:eml", {"xmlns:eml": "eml://ecoinformatics.org/eml-2.1.1"} | identity)
    dataset = SubElement(eml, "dataset")
    for path, text in {
        "title": source.options.title,
        "creator/organizationName": source.options.contact,
        "pubDate": source.now.date().isoformat(),
        "abstract/para": "Insects found and tracked by trapline camera traps, one record for "
        "each individual. An absence is a day or night on which a working trap caught nothing. "
        "effort.csv lists every day, with the reason for each that is missing.",
        "contact/organizationName": source.options.contact,
    }.items():
        _nested(dataset, path, text)
    return _document(eml)


def _nested(parent: Element, path: str, text: str) -> None:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text


def _document(root: Element) -> bytes:
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
