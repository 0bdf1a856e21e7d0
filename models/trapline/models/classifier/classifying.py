"""Photos in, answers out, by the same stages as on the server."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trapline.models.classifier.embedding import each_photo, open_encoder
from trapline.shared.identification.classifier import (
    GROUPS,
    Classifier,
    Specimens,
    bundled,
    identify,
)
from trapline.shared.identification.encoder import embed
from trapline.shared.identification.labels import Answer
from trapline.shared.taxonomy.tree import Taxonomy
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import DamagedPhotoError


def stages_for(classifier: Classifier) -> list[Classifier]:
    """A head that takes every insect for a moth follows the one that can tell."""
    checked = classifier.settings.scope and classifier.encoder
    return [bundled(GROUPS), classifier] if checked else [classifier]


def answers_of(
    stages: Sequence[Classifier], specimens: Specimens, checklist: Taxonomy | None = None
) -> list[Answer]:
    """The best label is always the last stage's, whichever stage gives the taxon."""
    own = stages[-1].answers(specimens, checklist)
    if len(stages) == 1:
        return own
    return [
        replace(answer, best=last.best, best_score=last.best_score)
        for (answer, _), last in zip(identify(stages, specimens, checklist), own, strict=True)
    ]


def classify_photos(
    paths: Sequence[Path],
    classifier: Classifier,
    checklist: Taxonomy | None,
    encoder_folder: Path | None,
) -> Iterator[Answer | DamagedPhotoError]:
    stages = stages_for(classifier)
    specs = {stage.encoder for stage in stages if stage.encoder}
    encoders = {spec: open_encoder(spec, encoder_folder) for spec in specs}

    def look(_: Path, photo: Image) -> Answer:
        embeddings = {spec: embed(encode, [[photo]]) for spec, encode in encoders.items()}
        specimens = Specimens(np.full(1, np.nan), embeddings, [[photo]])
        return answers_of(stages, specimens, checklist)[0]

    return each_photo(paths, look)
