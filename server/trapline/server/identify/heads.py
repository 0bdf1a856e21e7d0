"""Choosing what identifies a trap's catch. The worker notices each change and relabels."""

from collections.abc import Sequence

from sqlalchemy import update
from sqlmodel import Session, col, select

from trapline.server.context import Server
from trapline.server.identify.tables import ChecklistRow, HeadRow, TrapStages
from trapline.server.tables import Trap
from trapline.server.taxa import learn
from trapline.shared.errors import UserError
from trapline.shared.identification.classifier import unpack
from trapline.shared.taxonomy.checklist import Checklist
from trapline.shared.taxonomy.tree import Taxonomy


def ask_to_fit(server: Server, mode: str, by: str) -> HeadRow:
    with server.database.write() as session:
        query = select(HeadRow).filter_by(mode=mode, sha256=None, problem="")
        head = session.exec(query).first() or HeadRow(
            mode=mode, name=f"own-{mode}", by=by, at=server.clock()
        )
        session.add(head)
    return head


def add_bundle(server: Server, packed: bytes, mode: str, by: str) -> HeadRow:
    """Keep a zipped bundle, not yet in use."""
    name = unpack(packed).name.rpartition(" ")[0][:200]
    head = HeadRow(mode=mode, name=name, by=by, at=server.clock(), sha256=server.images.put(packed))
    with server.database.write() as session:
        session.add(head)
    return head


def switch(server: Server, head: HeadRow, in_use: bool) -> None:
    """A mode has one head of its own in use at most."""
    packed = server.images.get(head.sha256 or "") if in_use else None
    if in_use and packed is None:
        raise UserError("this head has not been fitted")
    taxa = unpack(packed).taxonomy if packed else Taxonomy()
    rivals = col(HeadRow.mode) == head.mode if in_use else col(HeadRow.id) == head.id
    with server.database.write() as session:
        learn(session, taxa)
        session.execute(update(HeadRow).where(rivals).values(in_use=False))
        session.execute(update(HeadRow).where(col(HeadRow.id) == head.id).values(in_use=in_use))


def set_checklist(
    session: Session, traps: Sequence[Trap], checklist: Checklist | None, name: str = ""
) -> None:
    """Only listed species will be named on these traps. None lifts that."""
    row = None
    if checklist:
        taxonomy = checklist.taxonomy()
        learn(session, taxonomy)
        names = {taxon.name for taxon in taxonomy if taxon.rank == "species"}
        row = ChecklistRow(name=name, names=sorted(names | taxonomy.synonyms.keys()))
        session.add(row)
        session.flush()
    for trap in traps:
        stages = session.get(TrapStages, trap.id) or TrapStages(trap_id=trap.id)
        stages.checklist_id = row.id if row else None
        session.add(stages)
