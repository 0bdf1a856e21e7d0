"""The one place that writes what an individual is called and whether it counts.

Both follow from its identification and from the decisions that stand, so undoing a decision or
changing a model is only a matter of settling again. A person's word always outranks a model's.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy
from sqlalchemy import case, func, literal, update
from sqlmodel import Session, SQLModel, col, select

from trapline.server.database import insert_into
from trapline.server.identify.pieces import cut
from trapline.server.identify.tables import Action, Decision, Identification, Piece
from trapline.server.tables import IndividualRow
from trapline.server.taxa import accepted_name
from trapline.shared.identification.labels import DEBRIS

_STANDS = (col(Decision.action_id) == Action.id, col(Action.undone_at).is_(None))


class Mark(NamedTuple):
    decision: Decision
    action: Action


def settle(session: Session, ids: Collection[int], now: datetime) -> None:
    """Bring these individuals up to date, with their pieces and whatever they are merged with."""
    wholes = _related(session, ids)
    query = select(Decision, Action).where(col(Decision.holder_id).in_(wholes), *_STANDS)
    marks = [Mark(*pair) for pair in session.exec(query.order_by(col(Decision.id)))]
    pieces = _cut_where_split(session, wholes, marks)
    everyone = wholes | {piece for starts in pieces.values() for piece in starts.values()}
    _note_imported_names(session, everyone, now)

    marks_on = defaultdict(list)
    for mark in marks:
        holder = mark.decision.holder_id or 0
        starts = pieces.get(holder, {0: holder})
        marks_on[starts[max(at for at in starts if at <= mark.decision.capture)]].append(mark)
    rows = select(IndividualRow, Identification).where(
        col(IndividualRow.id).in_(everyone), Identification.individual_id == IndividualRow.id
    )
    rows = rows.order_by(col(IndividualRow.first_seen), col(IndividualRow.id))
    found = session.exec(rows.execution_options(populate_existing=True)).all()
    merged_with = _merged_groups([row.id for row, _ in found], marks_on)
    accepted = cache(lambda name: accepted_name(session, name))
    changes = []
    for row, identification in found:
        group = merged_with.get(row.id, [row.id])
        own = sorted((m for member in group for m in marks_on[member]), key=lambda m: m.decision.id)
        columns = _verdict(identification, own)
        name = columns["given_name"]
        columns["taxon"] = "" if name in ("", DEBRIS) else accepted(name)
        columns["dismissed"] = name == DEBRIS or row.id != group[0] or row.id in pieces
        if any(getattr(row, column) != value for column, value in columns.items()):
            changes.append(columns | {"id": row.id})
    if changes:
        session.execute(update(IndividualRow), changes)


def _verdict(identification: Identification, marks: Sequence[Mark]) -> dict[str, Any]:
    latest = {mark.action.kind: mark for mark in marks}
    name, score = identification.name, identification.score
    how, by, at = identification.how, identification.by, identification.at
    if named := latest.get("name"):
        name, score, how, by, at = (
            named.decision.value,
            None,
            "person",
            named.action.by,
            named.action.at,
        )
    elif marks and name == DEBRIS:  # whoever sexed, merged or split it took it for an insect
        name, score, how, by, at = "", None, "", "", None
    return {
        "given_name": name,
        "taxon_score": score,
        "guess_score": identification.best_score,
        "identified_how": how,
        "identified_by": by,
        "identified_at": at,
        "reviewed_sex": latest["sex"].decision.value if "sex" in latest else None,
    }


def _related(session: Session, ids: Collection[int]) -> set[int]:
    """The wholes of these individuals and all that merges link to them, locked for writing."""
    query = select(Piece.individual_id, Piece.whole_id).where(col(Piece.individual_id).in_(ids))
    whole_of = dict(session.exec(query).all())
    related: set[int] = set()
    fresh = {whole_of.get(one, one) for one in ids}
    while fresh:
        related |= fresh
        rows = select(IndividualRow.id).where(col(IndividualRow.id).in_(fresh))
        session.exec(rows.order_by(col(IndividualRow.id)).with_for_update()).all()
        merges = select(Action.id).where(
            col(Decision.holder_id).in_(fresh), Action.kind == "merge", *_STANDS
        )
        partners = select(Decision.holder_id).where(
            col(Decision.action_id).in_(session.exec(merges).all())
        )
        fresh = {holder for holder in session.exec(partners) if holder} - related
    return related


def _cut_where_split(
    session: Session, wholes: set[int], marks: Sequence[Mark]
) -> dict[int, dict[int, int]]:
    """A split has a mark on each side. It cuts only a track that still holds both."""
    sides = defaultdict(list)
    for decision, action in marks:
        if action.kind == "split":
            sides[decision.holder_id or 0, action.id].append(decision.capture)
    once_cut = session.exec(select(Piece.whole_id).where(col(Piece.whole_id).in_(wholes)))
    cuts: dict[int, list[int]] = {whole: [] for whole in once_cut}
    for (whole, _), captures in sides.items():
        if len(captures) == 2:
            cuts.setdefault(whole, []).append(max(captures))
    pieces = {w: cut(session, session.get_one(IndividualRow, w), at) for w, at in cuts.items()}
    return {whole: starts for whole, starts in pieces.items() if starts}


def _merged_groups(ids: Sequence[int], marks_on: dict[int, list[Mark]]) -> dict[int, list[int]]:
    """For each merged individual, all that are one with it, in the order of `ids`."""
    merges = defaultdict(set)
    for individual, marks in marks_on.items():
        for mark in marks:
            if mark.action.kind == "merge":
                merges[mark.action.id].add(individual)
    place = {individual: index for index, individual in enumerate(ids)}
    groups: dict[int, list[int]] = {}
    for members in merges.values():
        joined = {other for member in members for other in groups.get(member, [member])}
        groups |= dict.fromkeys(joined, sorted(joined, key=place.__getitem__))
    return groups


def _note_imported_names(session: Session, ids: set[int], now: datetime) -> None:
    """Give each its identification, starting from any name that it came with."""
    given, taxon = col(IndividualRow.given_name), col(IndividualRow.taxon)
    name = case((col(IndividualRow.dismissed), DEBRIS), (given != "", given), else_=taxon)
    columns = {
        "individual_id": col(IndividualRow.id),
        "noticed": literal(now, SQLModel.metadata.tables["identification"].c.noticed.type),
        "name": name,
        "score": col(IndividualRow.taxon_score),
        "how": col(IndividualRow.identified_how),
        "by": col(IndividualRow.identified_by),
        "at": col(IndividualRow.identified_at),
        "best": name,
        "best_score": func.coalesce(IndividualRow.taxon_score, 0.0),
    }
    rows = sqlalchemy.select(*columns.values()).where(col(IndividualRow.id).in_(ids))
    insert = insert_into(session, Identification).from_select(list(columns), rows)
    session.execute(insert.on_conflict_do_nothing())
