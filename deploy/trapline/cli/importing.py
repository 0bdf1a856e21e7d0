"""The work of `trapline import`, with its progress on the terminal."""

import re
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from trapline.cli.output import warn, with_progress
from trapline.server.context import Server
from trapline.server.imports.cameras import check_one_camera
from trapline.server.imports.intake import Intake, holder_of, note_skipped, take_in
from trapline.server.imports.orders import count_now, remove_photos
from trapline.server.imports.status import CountingStatus, statuses, totals_of
from trapline.server.imports.targets import known_zone, open_target
from trapline.server.imports.worker import Worker
from trapline.shared.errors import UserError
from trapline.shared.folders import DatedPhoto, Listing, files_within, frame_names, list_photos
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site

_JOB = "import"  # as in `server.jobs`, so that a running server and this command take turns


def import_folder(
    server: Server,
    source: Path,
    trap: str | None,
    mode: str | None,
    site: Site,
    counting: CountingSettings,
) -> dict[str, Any]:
    if unread := source.is_dir() and files_within(source, {".heic", ".heif"}):
        warn(f"{len(unread):,} HEIC photos cannot be read: export them as JPEG, with their dates")
    if not frame_names(source):
        raise UserError(f"no JPEG, PNG or TIFF photos in {source}")
    listing = list_photos(source, site.zone)
    for warning in listing.warnings:
        warn(warning)
    intake, traps = Intake(), {}
    note_skipped(server, source, listing, intake)
    for name, photos in _by_trap(server, source, listing, trap).items():
        if "timezone" not in site.model_fields_set:
            photos = _in_zone(source, photos, known_zone(server, name), name)
        target = open_target(server, name, mode, site, counting)
        for _ in with_progress(take_in(server, target, photos, intake), "Reading", len(photos)):
            pass
        count_now(server, target)
        count_series(server, target.series_id)
        with server.database.read() as session:
            totals = totals_of(session, target.trap_id)
        if totals["captures"]:
            traps[target.trap] = totals
        else:  # every photo was another trap's, or damaged
            remove_photos(server, target.trap)
    return {
        "new": intake.new,
        "repeats": intake.repeats,
        "skipped": [asdict(skipped) for skipped in intake.skipped],
        "traps": traps,
    }


def count_series(server: Server, series_id: int) -> CountingStatus:
    """Work on it, or watch while a running server does, until it is done."""
    worker = Worker(server, series_id)

    def step() -> CountingStatus:
        with server.database.sole(_JOB) as ours:
            worked = ours and worker()
        if not worked:
            time.sleep(0.2)
        with server.database.read() as session:
            return statuses(session, server.clock(), series_id)[0]

    status = step()

    def frames() -> Iterator[int]:
        nonlocal status
        for shown in count():
            while status.frames_done <= shown:
                if status.state in ("done", "failed"):
                    return
                status = step()
            yield shown

    for _ in with_progress(frames(), "Counting", status.frames or None):
        pass
    if status.problem:
        raise UserError(status.problem)
    return status


def describe(report: dict[str, Any]) -> None:
    print(f"{report['new']:,} new photos, {len(report['skipped']):,} skipped")
    for trap, photos in report["repeats"].items():
        print(f"{photos:,} were known already, as captures of {trap}")
    for trap, totals in report["traps"].items():
        line = "{individuals:,} individuals in {captures:,} captures ({unusable:,} unusable)"
        print(f"{trap} now has {line.format(**totals)}")


def _by_trap(
    server: Server, source: Path, listing: Listing, trap: str | None
) -> dict[str, list[DatedPhoto]]:
    if trap and listing.photos:
        check_one_camera(listing.photos)
        return {trap: listing.photos}
    folder = source.resolve() if source.is_dir() else source.resolve().parent
    by_trap: dict[str, list[DatedPhoto]] = {}
    for camera, photos in listing.by_trap().items():
        # A folder that has grown or been renamed since it was imported is still that trap's.
        holder = holder_of(server, photos[0].path) or holder_of(server, photos[-1].path)
        by_trap.setdefault(holder or _trap_name(camera or folder.name), []).extend(photos)
    return by_trap


def _trap_name(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    if name := re.sub(r"\W+", "-", plain).strip("-_")[:48]:
        return name
    raise UserError(f"{text!r} cannot name a trap: give --trap")


def _in_zone(
    source: Path, photos: list[DatedPhoto], zone: ZoneInfo | None, trap: str
) -> list[DatedPhoto]:
    """They were listed as UTC, before it was known whose they are."""
    if zone is None:
        warn(f"{trap} is taken to be in UTC; if it is not, run this again with --timezone")
    if zone is None or zone.key == "UTC":
        return photos
    paths = {photo.path for photo in photos}
    return [photo for photo in list_photos(source, zone).photos if photo.path in paths]
