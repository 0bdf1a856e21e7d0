"""The species head on EU-Moths' own three folds, and on moths that it does not know.

    TRAPLINE_EMBEDDINGS=views.sqlite python benchmarks/identification/species.py

Each head is fitted and calibrated as `trapline train classifier` would. The first run embeds every
photo; the file keeps the embeddings, for `trapline train bundled` too.
"""

import csv
import os
from pathlib import Path

import numpy as np

from trapline.cli.output import with_progress
from trapline.models.classifier.bundled.species import moth_photos
from trapline.models.classifier.bundled.trap_crops import annotated, crops_of
from trapline.models.classifier.classifying import answers_of, stages_for
from trapline.models.classifier.copies import random_for, turned_copy
from trapline.models.classifier.embedding import public_data_encoder
from trapline.shared.identification.classifier import MOTH_SPECIES, Classifier, Specimens, bundled
from trapline.shared.identification.encoder import embed
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.fitting import fit_head
from trapline.shared.identification.training import train
from trapline.shared.vision.picture import Picture

DATA = Path(
    os.environ.get("TRAPLINE_DATA", Path(__file__).resolve().parents[3] / "shared" / "data")
)
LEFT_OUT = 5  # in each fold, another fifth of the species


def specimens(embeddings) -> Specimens:
    return Specimens(np.full(len(embeddings), np.nan), {SMALL: embeddings})


def show(what: str, outcomes) -> None:
    print(f"| {what} | {np.mean(outcomes):.1%} | {len(outcomes):,} |", flush=True)


def main() -> None:
    encode = public_data_encoder()
    photos = moth_photos(DATA, encode, with_progress)
    with (DATA / MOTH_SPECIES / "photos.csv").open(newline="") as file:
        listed = {
            DATA / MOTH_SPECIES / row["file"]: int(row["fold"]) for row in csv.DictReader(file)
        }
    originals = photos.examples[: len(photos.paths)]
    folds = np.array([listed[path] for path in photos.paths])
    fold_of = {example.group: fold for example, fold in zip(originals, folds, strict=True)}
    names = np.array([label.name for label in photos.labels])
    truth = np.array([example.label for example in originals])
    pixels = (Picture.open(path).pixels() for path in photos.paths)
    seen = {
        "photos": np.array([example.embedding for example in originals]),
        "128 px, any rotation": np.vstack(
            [embed(encode, [[turned_copy(photo, random_for(photo))]]) for photo in pixels]
        ),
    }

    right = {form: [] for form in seen}
    known, unknown = {form: [] for form in seen}, {form: [] for form in seen}
    for fold in np.unique(folds):
        rest = [example for example in photos.examples if fold_of[example.group] != fold]
        head = fit_head(rest, list(names))
        kept = [label for n, label in enumerate(photos.labels) if n % LEFT_OUT != fold]
        kept_names = {label.name for label in kept}
        trained = train([one for one in rest if one.label in kept_names], kept, SMALL)
        fewer = Classifier("fewer", trained.settings, trained.head)
        for form, embeddings in seen.items():
            held = folds == fold
            evidence = head.evidence(embeddings[held], np.full(held.sum(), np.nan))
            right[form] += list(names[evidence.argmax(axis=1)] == truth[held])
            answers = fewer.answers(specimens(embeddings))
            for name, answer, is_held in zip(truth, answers, held, strict=True):
                if name not in kept_names:
                    unknown[form].append((name, answer))
                elif is_held:
                    known[form].append((name, answer))

    family_of = {label.name: label.lineage["family"] for label in photos.labels}
    print("| | Share | Of |\n|---|---|---|")
    for form in seen:
        show(f"Top-1, {form}", right[form])
        kept_theirs = [answer.named and answer.best.name == name for name, answer in known[form]]
        show(f"Known species that keep their name, {form}", kept_theirs)
        show(f"Species left out that get a name, {form}", [a.named for _, a in unknown[form]])
    named = [answer.best.name == name for name, answer in known["photos"] if answer.named]
    show("Names given to known species that are right", named)
    families = [(family_of[name], answer.taxon.at("family")) for name, answer in unknown["photos"]]
    show("Species left out that get a family", [given is not None for _, given in families])
    show("Those families that are right", [given.name == true for true, given in families if given])

    boxes = annotated(DATA, "moth-screen/train")
    panama = [box for box in boxes if box.label == "moth" and "/01-2023" in box.photo]
    embeddings = embed(encode, [[crop] for _, crop in crops_of(DATA, panama)])
    answers = answers_of(stages_for(bundled(MOTH_SPECIES)), specimens(embeddings))
    named = [bool(answer.taxon and answer.taxon.at("genus")) for answer in answers]
    show("Panama's moths that the bundled head puts in a European species or genus", named)


if __name__ == "__main__":
    main()
