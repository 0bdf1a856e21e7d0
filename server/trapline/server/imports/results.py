"""A finished count takes the place of the one before it, in one transaction."""

from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import replace
from sqlalchemy import delete, update
from sqlmodel import Session, col, func, select

from trapline.server.identify.pieces import PIECE_NUMBERS
from trapline.server.identify.tables import Decision
from trapline.server.imports.heirs import heirs_of, together
from trapline.server.imports.plan import Plan
from trapline.server.imports.renumbering import renumbered, results_of
from trapline.server.imports.tables import Counting, ImportedPhoto
from trapline.server.records import Revised, store_records
from trapline.server.tables import COUNTED, CaptureRow, IndividualRow, Trap
from trapline.shared.records import Capture, Individual, Record

# A trap may go on revising an individual that the server has withdrawn, and must not revive it.
_BEYOND_ANY_TRAP = 2**48


def store_results(
    session: Session, counting: Counting, plan: Plan, found: Iterable[Record]
) -> None:
    trap = session.get_one(Trap, counting.trap_id)
    captures, individuals = results_of(plan, found)
    moved = {f.was: f.capture.number for f in plan.own if f.was is not None}
    counting.individuals_before = _total(session, counting, moved)
    effort = list(_revised_captures(session, counting, captures, moved))
    catch = list(_revised_individuals(session, counting, individuals, moved, plan.imported))
    store_records(session, trap, counting.series_id, effort + catch)
    _release_decisions(session, counting, moved, {revised.record.number for revised in catch})
    counting.individuals_after = _total(session, counting, [c.number for c in captures])


def stop_waiting(session: Session, counting: Counting) -> None:
    photos = update(ImportedPhoto).filter_by(series_id=counting.series_id, waiting=True)
    session.execute(photos.values(waiting=False))


def _revised_captures(
    session: Session, counting: Counting, captures: list[Capture], moved: dict[int, int]
) -> Iterator[Revised]:
    of_series, number = col(CaptureRow.series_id) == counting.series_id, col(CaptureRow.number)
    numbers = {capture.number for capture in captures}
    query = select(number, CaptureRow.revision, CaptureRow.birth).where(of_series)
    rows = session.exec(query.where(number.between(min(numbers), max(numbers))))
    known = {its_number: (revision, birth) for its_number, revision, birth in rows}
    for vacated in moved.keys() - numbers:
        session.execute(delete(CaptureRow).where(of_series, number == vacated))
    for capture in captures:
        revision, birth = known.get(capture.number, (0, 0))
        yield Revised(capture, revision + 1, birth)


def _revised_individuals(
    session: Session,
    counting: Counting,
    found: list[Individual],
    moved: dict[int, int],
    imported: bool,
) -> Iterator[Revised]:
    """One that is found again keeps its number. One that a person judged stays in any case."""
    rows = {row.number: row for row in _earlier_rows(session, counting, moved, imported)}
    old = [renumbered(row.record, lambda n: moved.get(n, n)) for row in rows.values()]
    heirs = heirs_of(old, found)
    forebears: dict[int, Individual] = {}
    for one in old:
        if one.number in heirs and one.merged_into is None:
            forebears.setdefault(heirs[one.number], one)

    free = count(_highest_number(session, counting, imported) + 1)
    numbers = {n.number: f.number if (f := forebears.get(n.number)) else next(free) for n in found}
    records = {numbers[one.number]: replace(one, number=numbers[one.number]) for one in found}
    holders = select(Decision.holder_id).where(Decision.series_id == counting.series_id)
    judged = set(session.exec(holders))
    for one in old:
        heir = heirs.get(one.number, 0)
        apart = not heir or (heir in forebears and together(one, forebears[heir]))
        gone = replace(one, withdrawn=True, present=False, merged_into=numbers.get(heir))
        records.setdefault(one.number, one if apart and rows[one.number].id in judged else gone)

    for number, record in records.items():
        row = rows.get(number)
        revision = max(row.revision if row else 0, _BEYOND_ANY_TRAP * record.withdrawn)
        yield Revised(record, revision + 1, row.birth if row else 0)


def _earlier_rows(
    session: Session, counting: Counting, moved: dict[int, int], imported: bool
) -> list[IndividualRow]:
    """Those first seen in the captures that were counted again, the living first."""
    query = select(IndividualRow).where(
        IndividualRow.series_id == counting.series_id,
        col(IndividualRow.first_capture).between(min(moved, default=1), max(moved, default=0)),
        ~col(IndividualRow.number).between(PIECE_NUMBERS[0], PIECE_NUMBERS[-1]),
    )
    if imported:  # their captures are gone, and others may have those numbers now
        query = query.where(~col(IndividualRow.superseded))
    order = col(IndividualRow.withdrawn), col(IndividualRow.first_capture), col(IndividualRow.id)
    return list(session.exec(query.order_by(*order)))


def _highest_number(session: Session, counting: Counting, imported: bool) -> int:
    """In a trap's own series, the server's numbers lie above all that the trap will use."""
    number = col(IndividualRow.number)
    ours = number < PIECE_NUMBERS.start if imported else number >= PIECE_NUMBERS.stop
    query = select(func.max(number)).where(IndividualRow.series_id == counting.series_id, ours)
    return session.exec(query).one() or (0 if imported else PIECE_NUMBERS.stop)


def _release_decisions(
    session: Session, counting: Counting, moved: dict[int, int], recounted: set[int]
) -> None:
    """Each follows its capture, and will be taken by whichever individual is now in its box."""
    query = select(Decision, col(IndividualRow.number)).outerjoin(IndividualRow)
    for decision, holder in session.exec(
        query.where(Decision.series_id == counting.series_id)
    ).all():
        decision.capture = moved.get(decision.capture, decision.capture)
        if holder in recounted:
            decision.holder_id = None


def _total(session: Session, counting: Counting, captures: Iterable[int]) -> int:
    numbers = sorted(captures) or [-1]
    first_seen_there = col(IndividualRow.first_capture).between(numbers[0], numbers[-1])
    query = select(func.count()).where(IndividualRow.series_id == counting.series_id, COUNTED)
    return session.exec(query.where(first_seen_there)).one()
