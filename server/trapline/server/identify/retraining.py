"""Fits a head on what people have confirmed, and scores it beside what is in use."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import BaseModel
from sqlmodel import col, or_, select

from trapline.server.context import Server
from trapline.server.identify.download import download_wanted
from trapline.server.identify.models import Models
from trapline.server.identify.resolve import BATCH
from trapline.server.identify.specimens import (
    best_crops,
    embed_and_keep,
    kept_embeddings,
    lengths_mm,
)
from trapline.server.identify.tables import HeadRow
from trapline.server.jobs import Step
from trapline.server.tables import IndividualRow
from trapline.server.taxa import lineage
from trapline.shared.errors import UserError
from trapline.shared.identification.classifier import (
    Classifier,
    Specimens,
    identify,
    save_head,
)
from trapline.shared.identification.encoder_weights import EncoderSpec, encoder_named
from trapline.shared.identification.fitting import Example
from trapline.shared.identification.labels import DEBRIS, Label
from trapline.shared.identification.training import (
    MAX_EXAMPLES,
    MIN_EXAMPLES,
    Score,
    Trained,
    groups_to_hold_back,
    scores,
    train,
)
from trapline.shared.vision.arrays import Floats

HELD_BACK_SHARE = 0.25
MAX_PER_TAXON = 500  # the latest ones


class TaxonReport(BaseModel):
    taxon: str
    confirmed: int
    held_back: int
    current: Score | None
    new: Score | None


class Report(BaseModel):
    method: str
    taxa: list[TaxonReport]


@dataclass(frozen=True)
class Confirmed:
    row: IndividualRow
    label: Label


def make_step(server: Server) -> Step:
    """The long work, which must not hold up identification."""
    models = Models(server)
    return lambda: download_wanted(server) + fit_wanted(server, models)


def fit_wanted(server: Server, models: Models) -> int:
    with server.database.read() as session:
        head = session.exec(select(HeadRow).filter_by(sha256=None, problem="")).first()
    if head is None:
        return 0
    try:
        _Retraining(server, models, head).run()
    except UserError as error:
        head.problem = str(error)
    with server.database.write() as session:
        session.merge(head)
    return 1


class _Retraining:
    def __init__(self, server: Server, models: Models, head: HeadRow) -> None:
        self.server, self.models, self.head = server, models, head
        self.spec = encoder_named(server.settings.identify.encoder)
        with server.database.read() as session:
            self.current = models.stages(session, head.mode)
            in_use = select(col(HeadRow.last_day)).filter_by(mode=head.mode, in_use=True)
            self.current_saw_until = session.exec(in_use).first()
        confirmed = self.confirmed()
        specs = {self.spec, *(stage.encoder for stage in self.current if stage.encoder)}
        self.embeddings = {spec: self.embedded(confirmed, spec) for spec in specs}
        self.usable = [c for c in confirmed if all(c.row.id in e for e in self.embeddings.values())]

    def run(self) -> None:
        """The head that is kept has seen everything; the one that is scored has not."""
        final = self.fit(self.usable)
        report = self.compare()
        card = (
            f"# {self.head.name}\n\nA head on {self.spec.name}, fitted on {len(self.usable)} "
            "individuals that this server's reviewers confirmed.\n"
        )
        with TemporaryDirectory() as folder:
            packed = Path(folder, f"{self.head.name}.zip")
            save_head(packed, final.settings, final.head, card)
            self.head.sha256 = self.server.images.put(packed.read_bytes())
        self.head.report = report.model_dump()
        self.head.last_day = max(one.row.day for one in self.usable)

    def confirmed(self) -> list[Confirmed]:
        """Newest first. Of merged individuals only one is taken, so none is tested on itself."""
        query = select(IndividualRow).where(
            IndividualRow.mode == self.head.mode,
            IndividualRow.identified_how == "person",
            ~col(IndividualRow.withdrawn),
            or_(~col(IndividualRow.dismissed), IndividualRow.given_name == DEBRIS),
            col(IndividualRow.crop_sha256).is_not(None),
        )
        query = query.order_by(col(IndividualRow.first_seen).desc())
        labels = {"": Label(DEBRIS)}
        counts: Counter[str] = Counter()
        found: list[Confirmed] = []
        with self.server.database.read() as session:
            for row in session.exec(query.execution_options(yield_per=BATCH)):
                if row.taxon not in labels and (known := lineage(session, row.taxon)):
                    labels[row.taxon] = Label.of(known[-1])
                counts[row.taxon] += 1
                if row.taxon in labels and counts[row.taxon] <= MAX_PER_TAXON:
                    found.append(Confirmed(row, labels[row.taxon]))
        return found[:MAX_EXAMPLES]

    def embedded(self, confirmed: list[Confirmed], spec: EncoderSpec) -> dict[int, Floats]:
        kept: dict[int, Floats] = {}
        for start in range(0, len(confirmed), BATCH):
            rows = [one.row for one in confirmed[start : start + BATCH]]
            with self.server.database.read() as session:
                kept |= kept_embeddings(session, [row.id for row in rows], spec)
            for row in rows:
                if row.id not in kept and (crops := best_crops(self.server, row)):
                    if not (encode := self.models.encoder(spec)):
                        raise UserError(f"the encoder {spec.name} is not installed yet")
                    kept |= embed_and_keep(self.server, {row.id: crops}, spec, encode)
        return kept

    def fit(self, confirmed: list[Confirmed]) -> Trained:
        counts = Counter(one.label.name for one in confirmed)
        enough = [one for one in confirmed if counts[one.label.name] >= MIN_EXAMPLES]
        groups = groups_to_hold_back([c.label.name for c in enough], [c.row.day for c in enough])
        examples = [
            Example(
                c.label.name, group, self.embeddings[self.spec][c.row.id][None], c.row.length_mm
            )
            for c, group in zip(enough, groups, strict=True)
        ]
        labels = {one.label.name: one.label for one in enough}
        return train(examples, [labels[name] for name in sorted(labels)], self.spec)

    def compare(self) -> Report:
        held, method = self.hold_back()
        held_ids = {one.row.id for one in held}
        try:
            trial = self.fit([one for one in self.usable if one.row.id not in held_ids])
        except UserError:
            return Report(method="Too few are confirmed to hold any back for scores.", taxa=[])
        stages = [*self.models.first_stages, Classifier("new", trial.settings, trial.head)]
        current, new = self.score(self.current, held), self.score(stages, held)
        totals = Counter(one.label.name for one in self.usable)
        tested = Counter(one.label.name for one in held)
        taxa = [
            TaxonReport(
                taxon=name,
                confirmed=total,
                held_back=tested[name],
                current=current.get(name),
                new=new.get(name),
            )
            for name, total in totals.most_common()
        ]
        if self.current_saw_until and self.current_saw_until >= min(c.row.day for c in held):
            method += " The head in use was fitted on some of these, which flatters it."
        return Report(method=method, taxa=taxa)

    def hold_back(self) -> tuple[list[Confirmed], str]:
        """The latest nights, as the head's real task is the nights to come."""
        days = sorted(one.row.day for one in self.usable)
        first = days[int(len(days) * (1 - HELD_BACK_SHARE))]
        held = [one for one in self.usable if one.row.day >= first]
        if len(held) <= 2 * HELD_BACK_SHARE * len(days):
            return held, f"Scored on the {len(held)} confirmed from {first} on, held back from it."
        held = sorted(self.usable, key=lambda one: one.label.name)[:: round(1 / HELD_BACK_SHARE)]
        return held, (
            f"Scored on {len(held)} held back at even steps, since most are from the same night. "
            "Expect it to do less well on other nights."
        )

    def score(self, stages: list[Classifier], held: list[Confirmed]) -> dict[str, Score]:
        rows = [one.row for one in held]
        blank = [np.zeros((1, 1, 3), np.uint8)]  # for a crop that has since been lost
        needs_crops = any(stage.encoder is None for stage in stages)
        specimens = Specimens(
            lengths_mm(rows),
            {spec: np.array([kept[r.id] for r in rows]) for spec, kept in self.embeddings.items()},
            [best_crops(self.server, row) or blank for row in rows] if needs_crops else (),
        )
        answers = [answer for answer, _ in identify(stages, specimens)]
        return scores([one.label for one in held], answers)
