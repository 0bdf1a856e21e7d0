"""How a new head does on the photos that it held back, beside the classifier in use."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trapline.models.classifier.classifying import classify_photos
from trapline.models.classifier.folders import Embedded
from trapline.shared.identification.classifier import Classifier, Specimens, identify
from trapline.shared.identification.encoder_weights import encoder_named
from trapline.shared.identification.labels import Answer, LabelTree
from trapline.shared.identification.training import Score, Trained, scores


@dataclass(frozen=True)
class Comparison:
    top_1: float
    held_back: int
    new: dict[str, Score]
    current: dict[str, Score]


def compare(
    photos: Embedded, trained: Trained, current: Sequence[Classifier], encoder_folder: Path | None
) -> Comparison:
    """Copies of photos are not scored."""
    held, labels = trained.held_out, trained.settings.labels
    path_of = {id(photo): path for photo, path in zip(photos.examples, photos.paths, strict=False)}
    rows = [row for row, example in enumerate(held.examples) if id(example) in path_of]
    examples, evidence = [held.examples[row] for row in rows], held.evidence[rows]
    truth = [labels[number] for number in held.truth[rows]]
    new = LabelTree(labels).answers(evidence, trained.settings.calibrations)

    spec = encoder_named(trained.settings.encoder)
    if all(stage.encoder == spec for stage in current):
        embeddings = {spec: np.array([example.embedding for example in examples])}
        specimens = Specimens(np.full(len(rows), np.nan), embeddings)
        old = [answer for answer, _ in identify(current, specimens)]
    else:
        paths = [path_of[id(example)] for example in examples]
        answers = classify_photos(paths, current[-1], None, encoder_folder)
        old = [answer for answer in answers if isinstance(answer, Answer)]
    top_1 = float(np.mean(evidence.argmax(axis=1) == held.truth[rows]))
    return Comparison(top_1, len(rows), scores(truth, new), scores(truth, old))
