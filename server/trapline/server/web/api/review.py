"""Reviewing individuals: the grid, decisions, and their record."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, Field
from sqlmodel import col, select

from trapline.server.identify import grid, naming
from trapline.server.identify.decisions import Review, Rows, history
from trapline.server.identify.tables import Action
from trapline.server.tables import IndividualRow
from trapline.server.web.dependencies import Db, Id, Now, Reviewer, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Line, RowId
from trapline.shared.errors import UserError
from trapline.shared.records import Sex
from trapline.shared.taxonomy.tree import Rank

router = APIRouter(prefix="/review", tags=["Review"])

MAX_AT_ONCE = 1000


class _Of(BaseModel):
    ids: list[BigId] = Field(min_length=1, max_length=MAX_AT_ONCE)


class Confirm(_Of):
    """Confirm each one's name, or with "guess" take the model's likeliest label."""

    do: Literal["confirm", "guess"]
    seen: list[Line] | None = Field(None, description="Refuse if the names are no longer these")

    def apply(self, review: Review, rows: Rows) -> Action:
        tiles = grid.tiles(review.session, self.ids)
        names = [tile.name if self.do == "confirm" else tile.guess for tile in tiles]
        if self.seen is not None and self.seen != names:
            raise UserError("some names have changed since they were shown; look again")
        return review.confirm(rows) if self.do == "confirm" else review.accept_guess(rows)


class Name(_Of):
    do: Literal["name"]
    name: Line = Field(description='A taxon, a synonym, or "debris"')
    new_rank: Rank | None = Field(None, description="Adds the name if it is not known")
    parent: Line = Field("", description="The taxon that a new name belongs to")

    def apply(self, review: Review, rows: Rows) -> Action:
        name = self.name
        if self.new_rank:
            name = naming.add_taxon(review.session, name, self.new_rank, self.parent)
        return review.name(rows, name)


class StopAt(_Of):
    do: Literal["rank"]
    rank: Rank

    def apply(self, review: Review, rows: Rows) -> Action:
        return review.stop_at(rows, self.rank)


class SetSex(_Of):
    do: Literal["sex"]
    sex: Sex

    def apply(self, review: Review, rows: Rows) -> Action:
        return review.set_sex(rows, self.sex)


class Merge(_Of):
    do: Literal["merge"]

    def apply(self, review: Review, rows: Rows) -> Action:
        return review.merge(rows)


class Split(_Of):
    do: Literal["split"]
    ids: list[BigId] = Field(min_length=1, max_length=1)
    capture: RowId = Field(description="The number of the second insect's first capture")

    def apply(self, review: Review, rows: Rows) -> Action:
        return review.split(rows[0], self.capture)


Wish = Confirm | Name | StopAt | SetSex | Merge | Split


class Done(BaseModel, from_attributes=True):
    id: int
    summary: str
    by: str
    at: datetime
    undone_by: str | None
    undone_at: datetime | None


class DoneTo(Done):
    value: str = ""  # the name or sex that it gave this individual


class Match(BaseModel):
    name: str
    rank: Rank
    above: list[str]


@router.get("")
def list_for_review(db: Db, filters: Annotated[grid.GridFilters, Query()]) -> grid.Grid:
    """A page of individuals, by doubt, likeness or arrival."""
    return grid.grid(db, filters)


@router.get("/tiles")
def tiles(db: Db, ids: Annotated[list[BigId], Query(max_length=MAX_AT_ONCE)]) -> list[grid.Tile]:
    """These individuals as they now stand."""
    return grid.tiles(db, ids)


@router.get("/taxa")
def search_taxa(db: Db, text: Line) -> list[Match]:
    """Taxa whose words, or whose synonyms' words, start as typed: `noc pro`."""
    return [
        Match(name=taxon.name, rank=taxon.rank, above=[t.name for t in taxon.lineage[:-1]])
        for taxon in naming.search(db, text)
    ]


@router.post("/actions", status_code=201)
def decide(
    server: TheServer, now: Now, reviewer: Reviewer, wish: Annotated[Wish, Body(discriminator="do")]
) -> Done:
    """Decide about one individual or many. No model will overrule it."""
    with server.database.write() as db:
        review = Review(db, reviewer.name, now)
        return Done.model_validate(wish.apply(review, review.rows(wish.ids)))


@router.post("/actions/{action_id}/undo")
def undo(server: TheServer, now: Now, reviewer: Reviewer, action_id: Id) -> Done:
    with server.database.write() as db:
        action = found(db.get(Action, action_id), "action")
        return Done.model_validate(Review(db, reviewer.name, now).undo(action))


@router.get("/actions")
def list_actions(db: Db, by: Line | None = None, before: RowId | None = None) -> list[Done]:
    """Who did what: the latest hundred, or those before an id."""
    query = select(Action).order_by(col(Action.id).desc()).limit(100)
    if by:
        query = query.where(Action.by == by)
    if before:
        query = query.where(Action.id < before)
    return [Done.model_validate(action) for action in db.exec(query)]


@router.get("/individuals/{individual_id}/actions")
def actions_on(db: Db, individual_id: Annotated[BigId, Path()]) -> list[DoneTo]:
    found(db.get(IndividualRow, individual_id), "individual")
    return [DoneTo(**dict(action), value=value) for action, value in history(db, individual_id)]
