"""The groups head: insect or debris, and moth or not.

    TRAPLINE_EMBEDDINGS=views.sqlite python benchmarks/identification/groups.py

Each is judged by the top label. Debris, and the moths of the screens, are model-labelled.
"""

import os
from pathlib import Path

import numpy as np

from trapline.cli.output import with_progress
from trapline.models.classifier.bundled.group_views import site_of
from trapline.models.classifier.bundled.groups import group_examples
from trapline.models.classifier.bundled.trap_crops import annotated, crops_of, model_labelled
from trapline.models.classifier.embedding import public_data_encoder
from trapline.shared.identification.calibration import cross_validate
from trapline.shared.identification.classifier import GROUPS, Specimens, bundled
from trapline.shared.identification.encoder import embed
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.fitting import fit_head
from trapline.shared.identification.groups import GROUP_LABELS
from trapline.shared.identification.labels import DEBRIS

DATA = Path(
    os.environ.get("TRAPLINE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)
TRAP_MARGIN = 0.12


def balanced(what: str, truth, given, label: str) -> None:
    of_it, called = np.array(truth) == label, np.array(given) == label
    found, spared = called[of_it], ~called[~of_it]
    counts = (f"{right.sum()} of {len(right)}" for right in (found, spared))
    print(f"| {what} | {(found.mean() + spared.mean()) / 2:.1%} | {' | '.join(counts)} |")


def main() -> None:
    encode = public_data_encoder()

    def answered(boxes):
        crops = list(crops_of(DATA, boxes, TRAP_MARGIN))
        embeddings = np.vstack([embed(encode, [[crop]]) for _, crop in crops])
        answers = bundled(GROUPS).answers(
            Specimens(np.full(len(crops), np.nan), {SMALL: embeddings})
        )
        return [box.label for box, _ in crops], [answer.best.name for answer in answers], answers

    print("| | Balanced accuracy | Debris, or moths, right | The rest right |\n|---|---|---|---|")
    insects = sorted(annotated(DATA, "sticky-pi/val"))[::3]
    insects += sorted(annotated(DATA, "sticky-cards/val"))[::16]
    debris = [box for box in model_labelled(DATA, "val") if box.label == DEBRIS]
    truth, best, answers = answered(insects + debris)
    balanced("Insect or debris: the cards' val sets", truth, best, DEBRIS)
    dismissed = [answer.name for answer in answers]
    balanced("The same, as counted: debris only where confident", truth, dismissed, DEBRIS)

    names = [label.name for label in GROUP_LABELS]
    examples = group_examples(DATA, encode, with_progress)
    held = cross_validate(examples, names)
    truth, best = np.array(names)[held.truth], np.array(names)[held.evidence.argmax(axis=1)]
    web = np.array([example.group.startswith(GROUPS) for example in held.examples])
    balanced("Moth or not: photos, cross-validated, one view each", truth[web], best[web], "moth")

    crops = list(crops_of(DATA, annotated(DATA, "moth-screen/train")))
    truth, best = [], []
    for site in sorted({site_of(box.photo) for box, _ in crops}):
        head = fit_head([example for example in examples if example.group != site], names)
        own = [(box, crop) for box, crop in crops if site_of(box.photo) == site]
        embeddings = embed(encode, [[crop] for _, crop in own])
        truth += [box.label for box, _ in own]
        best += [names[n] for n in head.evidence(embeddings, np.full(len(own), np.nan)).argmax(1)]
    balanced("Moth or not: screens, each site left out in turn", truth, best, "moth")
    truth, best, _ = answered(annotated(DATA, "moth-screen/val"))
    balanced("Moth or not: the screens' val set", truth, best, "moth")


if __name__ == "__main__":
    main()
