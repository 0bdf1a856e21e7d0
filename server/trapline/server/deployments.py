"""Where a trap stood and when. Moving a trap starts a deployment and leaves its past alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from typing import Self

from pydantic import AwareDatetime, Field, model_validator
from sqlmodel import Session, col, select

from trapline.server.days import Calendar
from trapline.server.tables import Deployment, SetupRow, Trap
from trapline.shared.errors import UserError
from trapline.shared.settings.site import Site
from trapline.shared.sync.setups import read_setup

# About 50 m: a phone gives one spot a little differently each time.
_SAME_PLACE_DEGREES = 0.0005


class Stay(Site):
    """A deployment as a person gives it."""

    start: AwareDatetime
    end: AwareDatetime | None = None
    place: str = Field("", max_length=200, pattern=r"^[^\x00]*$")
    lure: str = Field("", max_length=200, pattern=r"^[^\x00]*$")
    height_m: float | None = Field(None, ge=-100, le=1000)
    notes: str = Field("", max_length=4000, pattern=r"^[^\x00]*$")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not all(1900 < time.year < 2200 for time in (self.start, self.end or self.start)):
            raise ValueError("dates must lie between 1900 and 2200")
        if self.end is not None and self.end <= self.start:
            raise ValueError("a deployment must end after it starts")
        return self


def deployments_of(session: Session, trap_id: int) -> list[Deployment]:
    query = select(Deployment).where(Deployment.trap_id == trap_id)
    return list(session.exec(query.order_by(col(Deployment.start))))


def save_deployment(
    session: Session, trap: Trap, stay: Stay, deployment_id: int | None = None
) -> Deployment:
    """Add a deployment, which ends the one before it, or change the one with that id."""
    known = deployments_of(session, trap.id)
    if any(other.start == stay.start and other.id != deployment_id for other in known):
        raise UserError(f"{trap.name} has a deployment that starts at that time already")
    with _changing(session, trap):
        if deployment_id is None:
            deployment = Deployment(trap_id=trap.id, start=stay.start)
        else:
            deployment = _with_id(known, deployment_id)
        session.add(deployment.sqlmodel_update(stay.model_dump() | {"edited": True}))
    return deployment


def delete_deployment(session: Session, trap: Trap, deployment_id: int) -> None:
    """Its records fall to the deployment before it."""
    known = deployments_of(session, trap.id)
    with _changing(session, trap):
        _remove(session, _with_id(known, deployment_id), known)


def follow_setups(session: Session, trap: Trap) -> None:
    """Take the trap's mode from its latest settings, and start a deployment at each move."""
    query = select(SetupRow).where(SetupRow.trap_id == trap.id)
    setups = session.exec(query.order_by(col(SetupRow.time), col(SetupRow.number))).all()
    with _changing(session, trap):
        known = deployments_of(session, trap.id)
        edited = [deployment for deployment in known if deployment.edited]
        moves: dict[datetime, tuple[int, Site]] = {}
        last_site = None
        for setup in setups:
            trap.mode, site = read_setup(setup.settings_json)
            trap.simulated = setup.simulated
            if last_site is None or not _same_place(site, last_site):
                last_site = site
                if not _described(setup, site, edited):
                    moves[setup.time] = setup.id, site
        for deployment in list(known):
            if deployment.edited:
                continue
            if deployment.start in moves:
                setup_id, site = moves.pop(deployment.start)
                deployment.sqlmodel_update(site.model_dump() | {"setup_id": setup_id})
            else:
                _remove(session, deployment, known)
        for start, (setup_id, site) in moves.items():
            session.add(
                Deployment(trap_id=trap.id, start=start, setup_id=setup_id, **site.model_dump())
            )


def _described(setup: SetupRow, site: Site, edited: list[Deployment]) -> bool:
    """Whether a person's deployment says already what this setup says, or more."""
    if any(d.setup_id == setup.id or d.start == setup.time for d in edited):
        return True
    earlier = [d for d in edited if d.start < setup.time] or edited[:1]
    return bool(earlier) and (site.latitude is None or _same_place(site, earlier[-1]))


def _same_place(site: Site, other: Site | Deployment) -> bool:
    pairs = (site.latitude, other.latitude), (site.longitude, other.longitude)
    return site.timezone == other.timezone and all(
        a == b if a is None or b is None else abs(a - b) < _SAME_PLACE_DEGREES for a, b in pairs
    )


def _with_id(known: list[Deployment], deployment_id: int) -> Deployment:
    for deployment in known:
        if deployment.id == deployment_id:
            return deployment
    raise UserError("this trap has no such deployment")


def _remove(session: Session, deployment: Deployment, known: list[Deployment]) -> None:
    known.remove(deployment)
    for earlier in known:
        if earlier.end == deployment.start:
            earlier.end = deployment.end
    session.delete(deployment)


@contextmanager
def _changing(session: Session, trap: Trap) -> Iterator[None]:
    """Afterwards, make the ends, the trap's position and its records' days agree again."""
    before = Calendar(session, trap)
    yield
    deployments = deployments_of(session, trap.id)
    for earlier, later in pairwise(deployments):
        earlier.end = min(earlier.end or later.start, later.start)
    if deployments:
        latest = deployments[-1]
        trap.latitude, trap.longitude = latest.latitude, latest.longitude
        trap.timezone = latest.timezone
    session.add(trap)
    session.flush()
    after = Calendar(session, trap)
    if not after.same_as(before):
        after.rewrite_days(session, trap.id)
