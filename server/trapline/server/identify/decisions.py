"""What a person can decide about individuals, and undo."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, select

from trapline.server.identify.anchors import anchor_of
from trapline.server.identify.settle import settle
from trapline.server.identify.tables import Action, Decision, Identification, Piece
from trapline.server.tables import CaptureRow, IndividualRow
from trapline.server.taxa import lineage
from trapline.shared.errors import UserError
from trapline.shared.identification.labels import DEBRIS
from trapline.shared.records import Sex, Waypoint
from trapline.shared.taxonomy.tree import Rank

Rows = Sequence[IndividualRow]


@dataclass(frozen=True)
class Review:
    """One person's decisions, inside a transaction. Each call is one action."""

    session: Session
    by: str
    now: datetime

    def rows(self, ids: Sequence[int]) -> list[IndividualRow]:
        query = select(IndividualRow).where(col(IndividualRow.id).in_(ids))
        found = {row.id: row for row in self.session.exec(query) if not row.withdrawn}
        if missing := set(ids) - found.keys():
            raise UserError(f"individual {min(missing)} is no longer there; reload the page")
        return [found[one] for one in dict.fromkeys(ids)]

    def name(self, rows: Rows, name: str) -> Action:
        """`name` is a known taxon, or "debris"."""
        if name != DEBRIS:
            if not (known := lineage(self.session, name)):
                raise UserError(f"no taxon named {name} is known here; add it with its rank")
            name = known[-1].name
        return self._name_each(rows, [name] * len(rows))

    def confirm(self, rows: Rows) -> Action:
        """Make their present names a person's or, as a duct's crickets have none, their sexes."""
        if all(row.mode == "duct" and not row.given_name for row in rows):
            marks = [(r, anchor_of(r.record), r.reviewed_sex or r.sex or "unknown") for r in rows]
            return self._act("sex", f"Confirmed the sex of {len(rows)}", marks)
        names = [DEBRIS if row.given_name == DEBRIS else row.taxon for row in rows]
        if not all(names):
            raise UserError("there is no name to confirm on some of these yet; name them instead")
        return self._name_each(rows, names)

    def accept_guess(self, rows: Rows) -> Action:
        """Give each the model's likeliest label, which it was not sure enough of."""
        names = [self._guess(row) for row in rows]
        if not all(names):
            raise UserError("the model has no guess for some of these")
        return self._name_each(rows, names)

    def stop_at(self, rows: Rows, rank: Rank) -> Action:
        """Name each only as far as `rank`, going by its name or else by the model's guess."""
        names = []
        for row in rows:
            above = (
                t for name in (row.taxon, self._guess(row)) for t in lineage(self.session, name)
            )
            if not (taxon := next((t for t in above if t.rank == rank), None)):
                raise UserError(f"no {rank} is known for {row.taxon or 'some of these'}; name it")
            names.append(taxon.name)
        return self._name_each(rows, names)

    def set_sex(self, rows: Rows, sex: Sex) -> Action:
        marks = [(row, anchor_of(row.record), sex) for row in rows]
        return self._act("sex", f"Sexed {len(rows)} as {sex}", marks)

    def merge(self, rows: Rows) -> Action:
        """They are one insect, which is counted where it was first seen."""
        if len(rows) < 2:
            raise UserError("select two individuals or more to merge")
        if len({(row.trap_id, row.mode, row.direction) for row in rows}) > 1:
            raise UserError("only individuals of one trap, going the same way, can be merged")
        marks = [(row, anchor_of(row.record), "") for row in rows]
        return self._act("merge", f"Merged {len(rows)} into one", marks)

    def split(self, row: IndividualRow, capture: int) -> Action:
        """From `capture` on, the track is another insect."""
        record = row.record
        before, after = record.box_at(capture - 1), record.box_at(capture)
        if not (before and after and record.first_capture < capture <= record.last_capture):
            raise UserError("a track can be split only between two of its captures")
        marks = [(row, Waypoint(capture - 1, before), ""), (row, Waypoint(capture, after), "")]
        return self._act("split", "Split 1 in two", marks)

    def undo(self, action: Action) -> Action:
        if action.undone_at is None:
            action.undone_by, action.undone_at = self.by, self.now
            holders = select(Decision.holder_id).where(Decision.action_id == action.id)
            settle(self.session, {one for one in self.session.exec(holders) if one}, self.now)
        return action

    def _guess(self, row: IndividualRow) -> str:
        identification = self.session.get(Identification, row.id)
        return identification.best if identification else ""

    def _name_each(self, rows: Rows, names: Sequence[str]) -> Action:
        what = names[0] if len(set(names)) == 1 else f"{len(set(names))} taxa"
        marks = [(row, anchor_of(row.record), name) for row, name in zip(rows, names, strict=True)]
        return self._act("name", f"Named {len(rows)} as {what}", marks)

    def _act(
        self, kind: str, summary: str, marks: Sequence[tuple[IndividualRow, Waypoint, str]]
    ) -> Action:
        session, ids = self.session, [row.id for row, _, _ in marks]
        action = Action(kind=kind, summary=summary, by=self.by, at=self.now)
        session.add(action)
        session.flush()
        pieces = select(Piece.individual_id, Piece.whole_id).where(
            col(Piece.individual_id).in_(ids)
        )
        whole_of = dict(session.exec(pieces).all())
        frames = select(CaptureRow.series_id, CaptureRow.number, CaptureRow.frame_sha256).where(
            col(CaptureRow.series_id).in_({row.series_id for row, _, _ in marks}),
            col(CaptureRow.number).in_({place.capture for _, place, _ in marks}),
        )
        frame_of = {(series, number): sha256 for series, number, sha256 in session.exec(frames)}
        session.add_all(
            Decision(
                action_id=action.id,
                value=value,
                series_id=row.series_id,
                capture=place.capture,
                frame_sha256=frame_of.get((row.series_id, place.capture)),
                holder_id=whole_of.get(row.id, row.id),
                **dict(zip(("left", "top", "width", "height"), place.box, strict=True)),
            )
            for row, place, value in marks
        )
        settle(session, ids, self.now)
        return action


def history(session: Session, individual_id: int) -> list[tuple[Action, str]]:
    """Every action on an individual, undone or not, newest first, with the value that it gave."""
    piece = session.get(Piece, individual_id)
    query = select(Action, Decision.value).where(
        Decision.holder_id == (piece.whole_id if piece else individual_id),
        Decision.action_id == Action.id,
    )
    return list(session.exec(query.distinct().order_by(col(Action.id).desc())))
