"""The groups head: insect or debris, and moth or not.

    TRAPLINE_EMBEDDINGS=views.sqlite python benchmarks/identification/groups.py

Each is judged by the top label. Debris, and the moths of the screens, are model-labelled.
"""

import csv
import os
from pathlib import Path

import numpy as np

from trapline.cli.output import with_progress
from trapline.models.classifier.bundled.group_views import site_of
from trapline.models.classifier.bundled.groups import group_examples, train_groups
from trapline.models.classifier.bundled.trap_crops import (
    LabelledBox,
    annotated,
    crops_of,
    model_labelled,
)
from trapline.models.classifier.embedding import public_data_encoder
from trapline.shared.identification.classifier import GROUPS, Classifier, Specimens, bundled
from trapline.shared.identification.encoder import embed
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.labels import DEBRIS

DATA = Path(
    os.environ.get("TRAPLINE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)
TRAP_MARGIN = 0.12
# The clips' tracks that are no moths, and those that cannot be told. Model-labelled.
CLIPS = {"five-minutes": ({2, 5, 10}, {14}), "one-minute": ({9, 13}, {5, 12, 14})}


def balanced(what: str, truth, given, label: str) -> None:
    of_it, called = np.array(truth) == label, np.array(given) == label
    found, spared = called[of_it], ~called[~of_it]
    counts = (f"{right.sum()} of {len(right)}" for right in (found, spared))
    print(f"| {what} | {(found.mean() + spared.mean()) / 2:.1%} | {' | '.join(counts)} |")


def show(what: str, judged, label: str, taxon: str) -> None:
    truth = [true for true, _ in judged]
    balanced(what, truth, [answer.best.name for _, answer in judged], label)
    sure = [label if answer.name == taxon else "" for _, answer in judged]
    balanced(f"The same, as {taxon} only where confident", truth, sure, label)


def clip_boxes(clip: str) -> list[LabelledBox]:
    """Each track where it is first seen."""
    (others, unclear), folder = CLIPS[clip], DATA / "moth-clips" / clip
    frames, first = sorted(folder.glob("*.jpg")), {}
    for row in csv.reader((folder / "gt.txt").read_text().splitlines()):
        frame, track, *box, judged = map(int, row[:7])
        if judged and track not in unclear:
            photo = frames[frame - 1].relative_to(DATA).as_posix()
            label = "insect" if track in others else "moth"
            first.setdefault(track, LabelledBox(photo, tuple(box), label))
    return list(first.values())


def main() -> None:
    encode = public_data_encoder()

    def judge(classifier, boxes, margin=TRAP_MARGIN):
        crops = list(crops_of(DATA, boxes, margin))
        embeddings = np.vstack([embed(encode, [[crop]]) for _, crop in crops])
        answers = classifier.answers(Specimens(np.full(len(crops), np.nan), {SMALL: embeddings}))
        return [(box.label, answer) for (box, _), answer in zip(crops, answers, strict=True)]

    print("| | Balanced accuracy | Debris, or moths, right | The rest right |\n|---|---|---|---|")
    boxes = sorted(annotated(DATA, "sticky-pi/val"))[::3]
    boxes += sorted(annotated(DATA, "sticky-cards/val"))[::16]
    boxes += [box for box in model_labelled(DATA, "val") if box.label == DEBRIS]
    show("Insect or debris: the cards' val sets", judge(bundled(GROUPS), boxes), DEBRIS, DEBRIS)

    boxes = annotated(DATA, "moth-screen/val") + [box for clip in CLIPS for box in clip_boxes(clip)]
    unseen = judge(bundled(GROUPS), boxes)
    show("Moth or not: the screens' val set and the clips", unseen, "moth", "Lepidoptera")

    examples = group_examples(DATA, encode, with_progress)
    trained = train_groups(examples)
    held, names = trained.held_out, np.array([label.name for label in trained.settings.labels])
    truth, best = names[held.truth], names[held.evidence.argmax(axis=1)]
    web = np.array([example.group.startswith(GROUPS) for example in held.examples])
    balanced("Moth or not: photos, cross-validated, one view each", truth[web], best[web], "moth")

    boxes = annotated(DATA, "moth-screen/train")
    boxes += [box for box in model_labelled(DATA, "train") if "/unlabelled/" in box.photo]
    judged = []
    for site in sorted({site_of(box.photo) for box in boxes}):
        rest = train_groups([example for example in examples if example.group != site])
        own = [box for box in boxes if site_of(box.photo) == site]
        judged += judge(Classifier(site, rest.settings, rest.head), own, margin=None)
    show("Moth or not: four screens, each left out in turn", judged, "moth", "Lepidoptera")


if __name__ == "__main__":
    main()
