"""The trap that imported photos go to, and where it stood."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from sqlmodel import Session, col, func, select

from trapline.server.context import Server
from trapline.server.deployments import Stay, deployments_of, save_deployment
from trapline.server.imports.countings import adopt, counting_of
from trapline.server.imports.tables import Counting
from trapline.server.tables import CaptureRow, Series, Trap
from trapline.server.traps import add_trap, series_id_of, trap_named
from trapline.shared.errors import UserError
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site

StillMode = Literal["sticky", "moth"]
EPOCH = "import"  # of the one series that holds a trap's imported photos


@dataclass(frozen=True)
class Target:
    trap: str
    trap_id: int
    series_id: int
    zone: ZoneInfo  # of the times in names and EXIF data
    zone_given: bool  # if so, it also corrects photos that were imported in another zone


def open_target(
    server: Server, name: str, mode: str | None, site: Site, settings: CountingSettings
) -> Target:
    """The trap is added if it is new. Of `site` and `settings`, only what was set is used."""
    with server.database.write() as session:
        trap = _in_any_case(session, name) or add_trap(session, name, server.clock(), imported=True)
        mode = _mode_for(trap, mode)
        if site.model_fields_set and not trap.imported:
            raise UserError(f"{trap.name} reports its own site; change that on its page")
        if trap.imported:
            trap.mode = mode
        series_id = series_id_of(session, trap.id, EPOCH, server.clock())
        counting = counting_of(session, trap.id, series_id, mode)
        counting.mode = mode
        said = json.loads(counting.site_json) | site.model_dump(exclude_unset=True)
        counting.site_json = json.dumps(said)
        adopt(counting, settings, server.images)
        counting.version += 1
        return _target(trap, counting)


def known_zone(server: Server, name: str) -> ZoneInfo | None:
    """The zone that a trap's photos are read in, unless the trap is new."""
    with server.database.read() as session:
        trap = _in_any_case(session, name)
        if trap is None:
            return None
        return zone_said(_import_of(session, trap)) or ZoneInfo(trap.timezone)


def zone_said(counting: Counting | None) -> ZoneInfo | None:
    """The zone that was given for photos that have yet to be counted."""
    name = json.loads(counting.site_json).get("timezone") if counting else None
    return ZoneInfo(name) if name else None


def target_named(session: Session, name: str) -> Target:
    trap = trap_named(session, name)
    counting = _import_of(session, trap)
    if counting is None:
        raise UserError(f"no import has been opened for {name}")
    return _target(trap, counting)


def place_trap(session: Session, counting: Counting, earliest: datetime | None) -> None:
    """Apply what was said of the site. Photos later than all others, from elsewhere, are a move."""
    said, counting.site_json = json.loads(counting.site_json), "{}"
    trap = session.get_one(Trap, counting.trap_id)
    deployments = deployments_of(session, trap.id)
    if not (trap.imported and deployments):
        if trap.imported and earliest:
            save_deployment(session, trap, Stay(start=earliest, **said))
        return
    earliest = earliest or deployments[-1].start
    then = next((d for d in reversed(deployments) if d.start <= earliest), deployments[0])
    was = Stay.model_validate(then, from_attributes=True)
    now = was.model_copy(update=said | {"start": min(was.start, earliest)})
    latest = select(func.max(CaptureRow.time)).where(CaptureRow.trap_id == trap.id)
    elsewhere = was.latitude is not None and was.latitude != now.latitude
    elsewhere |= was.longitude is not None and was.longitude != now.longitude
    if elsewhere and (session.exec(latest).one() or earliest) < earliest:
        moved = now.model_copy(update={"start": earliest, "end": None, "place": ""})
        save_deployment(session, trap, moved)
    elif now != was:
        save_deployment(session, trap, now, then.id)


def _in_any_case(session: Session, name: str) -> Trap | None:
    return session.exec(select(Trap).where(func.lower(Trap.name) == name.lower())).first()


def _import_of(session: Session, trap: Trap) -> Counting | None:
    of_trap = select(Series.id).where(Series.trap_id == trap.id, Series.epoch == EPOCH)
    return session.exec(select(Counting).where(col(Counting.series_id).in_(of_trap))).first()


def _mode_for(trap: Trap, given: str | None) -> str:
    mode = given or trap.mode
    if mode is None:
        raise UserError(f"{trap.name} is new here, so give its mode: sticky or moth")
    if mode not in ("sticky", "moth"):
        raise UserError("only photos of sticky cards and moth screens can be imported")
    if trap.mode not in (None, mode):
        raise UserError(f"{trap.name} is a {trap.mode} trap; give these photos another trap's name")
    return mode


def _target(trap: Trap, counting: Counting) -> Target:
    said = zone_said(counting)
    return Target(
        trap.name, trap.id, counting.series_id, said or ZoneInfo(trap.timezone), bool(said)
    )
