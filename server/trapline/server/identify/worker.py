"""The work of identification. All of it is derived from the tables, so none can be lost."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import update
from sqlmodel import col, select

from trapline.server.context import Server
from trapline.server.identify.models import Models
from trapline.server.identify.resolve import BATCH, resolve_batch
from trapline.server.identify.settle import settle
from trapline.server.identify.specimens import (
    best_crops,
    embed_and_keep,
    kept_embeddings,
    lengths_mm,
)
from trapline.server.identify.tables import HeadRow, Identification, TrapStages
from trapline.server.jobs import Step
from trapline.server.tables import IndividualRow, Trap
from trapline.server.taxa import learn
from trapline.shared.identification.classifier import Classifier, Specimens, identify
from trapline.shared.identification.encoder import VIEWS
from trapline.shared.identification.labels import Answer, names_down_to
from trapline.shared.taxonomy.tree import Taxonomy
from trapline.shared.vision.arrays import Image

PICTURE_BATCH = 16  # a few seconds of one core, after which other work gets its turn
# Crops arrive after their record. This long is spent waiting for the rest once one has come.
CROPS_PATIENCE = timedelta(minutes=10)
_RETRY_WITHIN = timedelta(seconds=10), timedelta(hours=1)
# One key makes a guess a person's word, so one that is nearly sure to be wrong is not offered.
_LEAST_GUESS = 0.1

Due = tuple[IndividualRow, Identification]


def make_step(server: Server) -> Step:
    return Identifier(server).work_once


class Identifier:
    def __init__(self, server: Server, models: Models | None = None) -> None:
        self._server = server
        self._models = models or Models(server)
        with server.database.write() as session:
            for stage in self._models.first_stages:
                learn(session, stage.taxonomy)

    def work_once(self) -> int:
        """Do a batch of whatever waits. Gives 0 when nothing more can be done for now."""
        done = resolve_batch(self._server)
        self._queue_where_stages_changed()
        return done + self._identify_due()

    def _queue_where_stages_changed(self) -> None:
        with self._server.database.read() as session:
            own = session.exec(select(HeadRow.mode, HeadRow.id).where(col(HeadRow.in_use))).all()
            traps = session.exec(select(Trap.id, Trap.mode, TrapStages).outerjoin(TrapStages)).all()
        first = [stage.name for stage in self._models.first_stages]
        for trap_id, mode, stages in traps:
            wanted = repr((first, dict(own).get(mode or ""), stages and stages.checklist_id))
            if stages and stages.applied == wanted:
                continue
            of_trap = select(IndividualRow.id).where(
                IndividualRow.trap_id == trap_id,
                col(IndividualRow.crop_sha256).is_not(None),
                IndividualRow.mode != "duct",
                ~col(IndividualRow.withdrawn),
            )
            answered = update(Identification).where(
                col(Identification.individual_id).in_(of_trap), col(Identification.how) == "model"
            )
            with self._server.database.write() as session:
                session.execute(answered.values(due=self._server.clock()))
                row = session.get(TrapStages, trap_id) or TrapStages(trap_id=trap_id)
                row.applied = wanted
                session.add(row)

    def _identify_due(self) -> int:
        query = (
            select(IndividualRow, Identification, TrapStages.checklist_id)
            .select_from(Identification)
            .join(IndividualRow)
            .outerjoin(TrapStages, col(TrapStages.trap_id) == IndividualRow.trap_id)
            .where(col(Identification.due) <= self._server.clock())
            .order_by(col(Identification.due))
        )
        alike = defaultdict(list)
        with self._server.database.read() as session:
            # With no encoder, the same rows would be read again at every turn.
            needed = [stage.encoder for stage in self._models.first_stages if stage.encoder]
            if not session.exec(query.limit(1)).first() or not all(
                map(self._models.encoder, needed)
            ):
                return 0
            for row, identification, checklist_id in session.exec(query.limit(BATCH)):
                alike[row.mode, checklist_id].append((row, identification))
            batches = [
                (due, self._models.stages(session, mode), self._models.checklist(session, listed))
                for (mode, listed), due in alike.items()
            ]
        return sum(self._identify(*batch) for batch in batches)

    def _identify(
        self, due: list[Due], stages: list[Classifier], checklist: Taxonomy | None
    ) -> int:
        specs = {stage.encoder for stage in stages if stage.encoder}
        with self._server.database.read() as session:
            kept = {spec: kept_embeddings(session, [r.id for r, _ in due], spec) for spec in specs}
        needs_crops = any(stage.encoder is None for stage in stages)
        ready = {
            row.id: row
            for row, _ in due
            if not needs_crops and all(row.id in kept[spec] for spec in specs)
        }
        crops, late = self._gather_crops([pair for pair in due if pair[0].id not in ready])
        for spec in specs:
            if encode := self._models.encoder(spec):
                lacking = {one: own for one, own in crops.items() if one not in kept[spec]}
                kept[spec] |= embed_and_keep(self._server, lacking, spec, encode)
        for row, identification in due:
            if row.id in crops and all(row.id in kept[spec] for spec in specs):
                ready[row.id] = row
            elif row.id in crops:  # an own head's encoder is not here yet
                late.append(identification)
        changes = [self._postponed(identification) for identification in late]
        if ready:
            specimens = Specimens(
                lengths_mm(list(ready.values())),
                {spec: np.array([kept[spec][one] for one in ready]) for spec in specs},
                [crops[one] for one in ready] if needs_crops else (),
            )
            changes += self._answered(list(ready), identify(stages, specimens, checklist))
        if changes:
            with self._server.database.write() as session:
                session.execute(update(Identification), changes)
                settle(session, ready, self._server.clock())
        return len(changes)

    def _gather_crops(self, due: list[Due]) -> tuple[dict[int, list[Image]], list[Identification]]:
        """The crops of the first few that have theirs, and those passed over for lack of them."""
        crops: dict[int, list[Image]] = {}
        late = []
        for row, identification in due:
            if len(crops) == PICTURE_BATCH:
                break
            own = best_crops(self._server, row)
            patient = self._server.clock() - identification.noticed < CROPS_PATIENCE
            if own and not (patient and len(own) < len(row.record.crops[:VIEWS])):
                crops[row.id] = own
            else:
                late.append(identification)
        return crops, late

    def _postponed(self, identification: Identification) -> dict[str, Any]:
        now, (soonest, latest) = self._server.clock(), _RETRY_WITHIN
        wait = min(max((now - identification.noticed) / 2, soonest), latest)
        return {"individual_id": identification.individual_id, "due": now + wait}

    def _answered(
        self, ids: Sequence[int], answers: Sequence[tuple[Answer, Classifier]]
    ) -> list[dict[str, Any]]:
        return [
            {
                "individual_id": one,
                "due": None,
                "name": answer.name,
                "score": answer.score,
                "how": "model",
                "by": stage.name,
                "at": self._server.clock(),
                "best": _guess(answer),
                "best_score": answer.best_score,
            }
            for one, (answer, stage) in zip(ids, answers, strict=True)
        ]


def _guess(answer: Answer) -> str:
    if answer.best is None or answer.best_score < _LEAST_GUESS:
        return ""
    return names_down_to(answer.best.taxon)[-1]
