"""A classifier as a bundle, and stages of them: each refines the answer of those before it."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from trapline.shared.bundle import CARD, MANIFEST, Bundle, write_bundle
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.identification.encoder import RECIPE, embedding_width
from trapline.shared.identification.encoder_weights import EncoderSpec, encoder_named
from trapline.shared.identification.head import Head
from trapline.shared.identification.labels import Answer, Calibration, Label, LabelTree
from trapline.shared.identification.own_network import NetworkSettings, OwnNetwork
from trapline.shared.taxonomy.tree import INSECTA, Taxonomy
from trapline.shared.vision.arrays import Flags, Floats, Image

KIND = "classifier"
GROUPS = "insect-groups"
MOTH_SPECIES = "moth-species"
HEAD_FILE = "head.npz"
NETWORK_FILE = "model.onnx"
MAX_LABELS = 10_000


class ClassifierSettings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Has either `encoder`, for a head, or `network`."""

    labels: Annotated[tuple[Label, ...], Meta(min_length=2, max_length=MAX_LABELS)]
    calibrations: dict[str, Calibration] = {}  # for "label", and for any rank
    encoder: str = ""
    recipe: int = 0
    network: NetworkSettings | None = None
    scope: str = ""  # the taxon that it takes every insect to be in; `insect-groups` checks that


@dataclass(frozen=True)
class Specimens:
    """What classifiers may look at, for several individuals in the same order."""

    lengths_mm: Floats  # NaN where unknown
    embeddings: Mapping[EncoderSpec, Floats] = field(default_factory=dict)
    crops: Sequence[Sequence[Image]] = ()


class Classifier:
    def __init__(self, name: str, settings: ClassifierSettings, model: Head | OwnNetwork) -> None:
        self.name = name
        self.settings = settings
        self.model = model
        self.tree = LabelTree(settings.labels)
        self.encoder = encoder_named(settings.encoder) if isinstance(model, Head) else None
        self.taxonomy = Taxonomy(taxon for taxon in self.tree.taxa if taxon)
        self._masks: dict[Taxonomy, Flags] = {}

    @classmethod
    def load(cls, source: str | Path, threads: int = 1) -> "Classifier":
        """From a bundled head's name, a bundle's folder, or its zip."""
        if source not in (GROUPS, MOTH_SPECIES) and Path(source).is_file():
            return unpack(Path(source).read_bytes(), threads)
        if source not in (GROUPS, MOTH_SPECIES) and not Path(source).exists():
            raise UserError(f"no model {source}: give {MOTH_SPECIES}, {GROUPS} or a bundle's path")
        bundle = Bundle.load(source, KIND)
        settings = bundle.settings(ClassifierSettings)
        model: Head | OwnNetwork
        if settings.network:
            network = bundle.read(NETWORK_FILE)
            model = OwnNetwork(network, settings.network, len(settings.labels), threads)
        else:
            model = _checked_head(bundle, settings)
        return cls(f"{bundle.manifest.name} {bundle.checksum[:8]}", settings, model)

    def evidence(self, specimens: Specimens) -> Floats:
        if isinstance(self.model, OwnNetwork):
            return self.model.evidence(specimens.crops)
        assert self.encoder is not None
        return self.model.evidence(specimens.embeddings[self.encoder], specimens.lengths_mm)

    def answers(self, specimens: Specimens, checklist: Taxonomy | None = None) -> list[Answer]:
        evidence = self.evidence(specimens)
        if checklist is not None:
            if checklist not in self._masks:
                self._masks[checklist] = self.tree.allowed_by(checklist)
            evidence = np.where(self._masks[checklist], evidence, -np.inf)
        calibrations = {"label": Calibration()} | self.settings.calibrations
        root = self.taxonomy.find(self.settings.scope) or INSECTA
        return self.tree.answers(evidence, calibrations, root)


@cache
def bundled(name: str) -> Classifier:
    return Classifier.load(name)


def unpack(packed: bytes, threads: int = 1) -> Classifier:
    with TemporaryDirectory() as folder:
        return Classifier.load(Bundle.unpack(packed, Path(folder)).folder, threads)


def check_free(out: Path) -> None:
    """Only an earlier classifier may be written over."""
    if out.suffix.lower() == ".zip" and not out.is_dir():
        if out.exists():
            unpack(out.read_bytes())
    elif out.is_file() or (out.is_dir() and any(out.iterdir())):
        if not (out / MANIFEST).is_file():
            raise UserError(f"{out} holds something else; name a new folder for the bundle")
        Bundle.load(out, KIND)


def save_bundle(out: Path, settings: ClassifierSettings, contents: Mapping[str, bytes]) -> None:
    """As a folder or, if `out` ends in .zip, as one file. It is named after `out`."""
    check_free(out)
    if out.suffix.lower() != ".zip" or out.is_dir():
        write_bundle(out, KIND, out.absolute().name, settings, contents)
        return
    with TemporaryDirectory() as folder:
        write_atomically(out, write_bundle(Path(folder), KIND, out.stem, settings, contents).pack())


def save_head(out: Path, settings: ClassifierSettings, head: Head, card: str) -> None:
    save_bundle(out, settings, {HEAD_FILE: head.to_bytes(), CARD: card.encode()})


def identify(
    stages: Sequence[Classifier], specimens: Specimens, checklist: Taxonomy | None = None
) -> list[tuple[Answer, Classifier]]:
    """Each individual's answer, with the stage that gave it."""
    standing = [(answer, stages[0]) for answer in stages[0].answers(specimens, checklist)]
    for stage in stages[1:]:
        for row, new in enumerate(stage.answers(specimens, checklist)):
            old, giver = standing[row]
            if stage.settings.scope and not old.is_within(stage.settings.scope):
                if new.named and old.taxon and new.is_within(old.name):  # that was only unsure
                    standing[row] = new, stage
            elif _improves(new, old):
                standing[row] = new, stage
            elif stage.settings.scope and new.best:  # its guess, and its doubt, are worth more
                standing[row] = replace(old, best=new.best, best_score=new.best_score), giver
    return standing


def _improves(new: Answer, old: Answer) -> bool:
    """A confident label outranks an earlier stage, unless that says the same and more."""
    if new.name != old.name and old.is_within(new.name):
        return False
    return new.named or (new.name != old.name and old.taxon != INSECTA and new.is_within(old.name))


def _checked_head(bundle: Bundle, settings: ClassifierSettings) -> Head:
    name = bundle.manifest.name
    width = embedding_width(encoder_named(settings.encoder))
    if settings.recipe != RECIPE:
        raise UserError(f"{name} was fitted by another version of trapline: fit it again")
    try:
        head = Head.from_bytes(bundle.read(HEAD_FILE))
        (row,) = head.evidence(np.zeros((1, width)), np.ones(1))
    except (ValueError, TypeError, KeyError, IndexError, EOFError, zipfile.BadZipFile) as error:
        raise UserError(f"{HEAD_FILE} of {name} is not a head: {error}") from None
    if len(row) != len(settings.labels) or not np.isfinite(row).all():
        raise UserError(f"{HEAD_FILE} of {name} does not fit its labels")
    return head
