"""A classifier's labels, and the answer that their probabilities give up the taxonomy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from trapline.shared.taxonomy.names import canonical_names
from trapline.shared.taxonomy.tree import INSECTA, RANKS, Rank, Taxon, Taxonomy, taxon_from
from trapline.shared.vision.arrays import Flags, Floats, Integers

CONFIDENT = 0.9
DEBRIS = "debris"
MAX_NAME_LENGTH = 200

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"\A[^\x00-\x1f]*\Z")]


class Label(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: Name
    lineage: dict[Rank, Name] = {}
    synonyms: tuple[Name, ...] = ()  # under which checklists may hold it

    @classmethod
    def of(cls, taxon: Taxon, name: str = "") -> Self:
        return cls(name or taxon.name, {t.rank: t.name for t in taxon.lineage if t != INSECTA})

    @property
    def taxon(self) -> Taxon | None:
        """None for debris."""
        return None if self.name == DEBRIS else taxon_from(self.lineage)

    def is_on(self, checklist: Taxonomy) -> bool:
        """Checklists are of species, so they rule out nothing above that rank."""
        species = self.lineage.get("species") or self.lineage.get("complex")
        names = [species, *canonical_names(species), *self.synonyms] if species else []
        return not names or any(name in checklist for name in names)


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """Turns evidence for each label into probabilities."""

    scale: Annotated[float, Meta(gt=0)] = 1.0
    unknown: float | None = None  # the evidence that "none of these" always has

    def probabilities(self, evidence: Floats) -> Floats:
        """What is missing from a row's sum is the chance that it is none of the labels."""
        rival = -1e30 if self.unknown is None else self.unknown
        top = evidence.max(axis=1, keepdims=True, initial=rival).astype(np.float64)
        odds = np.exp(self.scale * (evidence - top))
        shares: Floats = odds / (
            odds.sum(axis=1, keepdims=True) + np.exp(self.scale * (rival - top))
        )
        return shares


@dataclass(frozen=True)
class Answer:
    best: Label | None  # the likeliest, confident or not; None if a checklist rules out all
    best_score: float
    taxon: Taxon | None  # as deep as is confident; None for debris
    score: float
    named: bool = False  # whether `best` itself is confident

    @property
    def name(self) -> str:
        return self.taxon.name if self.taxon else DEBRIS

    def is_within(self, name: str) -> bool:
        return name in names_down_to(self.taxon)


def names_down_to(taxon: Taxon | None) -> list[str]:
    return [above.name for above in taxon.lineage] if taxon else [DEBRIS]


class Level:
    """The labels gathered at one rank. A label with no taxon of that rank stands alone."""

    def __init__(self, taxa: Sequence[Taxon | None], rank: Rank) -> None:
        above = [taxon.at(rank) if taxon else None for taxon in taxa]
        numbers: dict[Taxon | int, int] = {}
        self.node_of: Integers = np.array(
            [numbers.setdefault(taxon or alone, len(numbers)) for alone, taxon in enumerate(above)]
        )
        self.taxa = [node if isinstance(node, Taxon) else None for node in numbers]
        self._order = np.argsort(self.node_of, kind="stable")
        self._starts = np.flatnonzero(np.diff(self.node_of[self._order], prepend=-1))

    def sums(self, probabilities: Floats) -> Floats:
        return np.add.reduceat(probabilities[:, self._order], self._starts, axis=1)


class LabelTree:
    def __init__(self, labels: Sequence[Label]) -> None:
        self.labels = labels
        self.taxa = [label.taxon for label in labels]
        used = {above.rank for taxon in self.taxa if taxon for above in taxon.lineage}
        self.levels = {rank: Level(self.taxa, rank) for rank in RANKS if rank in used}

    def allowed_by(self, checklist: Taxonomy) -> Flags:
        return np.array([label.is_on(checklist) for label in self.labels])

    def answers(
        self, evidence: Floats, calibrations: Mapping[str, Calibration], root: Taxon = INSECTA
    ) -> list[Answer]:
        """One for each row of individuals × labels. `root` is the answer if nothing is confident.

        `calibrations` has one for "label", and may have one for each rank: an unknown species
        is still likely to be of a known family.
        """
        by_label = calibrations["label"].probabilities(evidence)
        is_debris = np.array([taxon is None for taxon in self.taxa])
        deepest = [(root, float(score)) for score in 1 - by_label[:, is_debris].sum(axis=1)]
        for rank, level in self.levels.items():
            calibration = calibrations.get(rank)
            sums = level.sums(calibration.probabilities(evidence) if calibration else by_label)
            for row, node in zip(*np.nonzero(sums >= CONFIDENT), strict=True):
                if (taxon := level.taxa[node]) and deepest[row][0] in taxon.lineage:
                    deepest[row] = taxon, float(sums[row, node])
        answers = []
        for shares, (found, score) in zip(by_label, deepest, strict=True):
            best = int(shares.argmax())
            label, share = self.labels[best] if shares[best] else None, float(shares[best])
            if share >= CONFIDENT:
                answers.append(Answer(label, share, self.taxa[best], share, named=True))
            else:
                answers.append(Answer(label, share, found, score))
        return answers
