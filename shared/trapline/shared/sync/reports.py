"""The trap's own records: health, sensor readings, its schedule and its site."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from trapline.shared.records import Count, Instant, ModeName, TimeSource

SITE = "site"


class Report(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="report"):
    """Sync carries `fields` without reading them; whoever names a `kind` defines them."""

    kind: Annotated[str, Meta(pattern=r"\A[a-z_]{1,32}\Z")]
    time: Instant
    time_source: TimeSource
    fields: dict[str, Any]  # JSON values only
    number: Count = 0  # given by the trap's store


class SiteFields(Struct, frozen=True):
    """The fields of a report of kind `SITE`: what the trap's settings say it is."""

    mode: ModeName
    simulated: bool
    timezone: Annotated[str, Meta(max_length=64)]
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
