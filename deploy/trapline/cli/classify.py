"""`trapline classify`: what the insect in each photo is."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapline.cli.output import warn, with_progress
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

if TYPE_CHECKING:
    from trapline.shared.taxonomy.checklist import Checklist

COLUMNS = ("file", "best", "score", "taxon", "rank")

EncoderFolder = Annotated[
    Path | None,
    typer.Option(help="A folder with the encoder's weights, instead of downloading them."),
]


def classify(
    paths: list[Path] = typer.Argument(help="Photos of one insect each, or folders of them."),
    model: str = typer.Option(help="moth-species, insect-groups, or a bundle's path."),
    out: Path | None = typer.Option(None, help="The CSV file; by default standard output."),
    checklist: Path | None = typer.Option(None, help="Name only the species on this list."),
    encoder_folder: EncoderFolder = None,
) -> None:
    """Identify the insect in each photo, as deep as is confident."""
    from trapline.models.classifier.classifying import classify_photos
    from trapline.shared.folders import named_photos
    from trapline.shared.identification.classifier import Classifier
    from trapline.shared.spreadsheets import csv_chunks
    from trapline.shared.vision.picture import PHOTO_SUFFIXES, DamagedPhotoError

    if out and (out.is_dir() or out.suffix.lower() in PHOTO_SUFFIXES):
        raise UserError(f"--out names the CSV file to write, which {out} cannot be")
    if out and checklist and out.resolve() == checklist.resolve():
        raise UserError(f"--out would overwrite the checklist {checklist}")
    photos = named_photos(paths)
    classifier = Classifier.load(model)
    listed = open_checklist(checklist).taxonomy() if checklist else None
    answers = classify_photos(list(photos), classifier, listed, encoder_folder)
    rows = []
    for answer, name in zip(
        with_progress(answers, "Identifying", len(photos)), photos.values(), strict=True
    ):
        if isinstance(answer, DamagedPhotoError):
            warn(f"{name}: {answer}")
        else:
            best, rank = answer.best and answer.best.name, answer.taxon and answer.taxon.rank
            rows.append([name, best, round(answer.best_score, 4), answer.name, rank])
    # Scripts look the first column up by name, and a byte order mark would become part of it.
    table = b"".join(csv_chunks(COLUMNS, rows)).decode("utf-8-sig").encode()
    if out is None:
        sys.stdout.buffer.write(table)
        return
    write_atomically(out, table)
    print(f"{len(rows)} photos identified, written to {out}")


def open_checklist(path: Path) -> "Checklist":
    """Warns of each row that holds no name, since its species would be ruled out unseen."""
    from trapline.shared.taxonomy.checklist import read_checklist

    checklist = read_checklist(path)
    for row in checklist.unread:
        warn(f"{path.name}, {row}: not a scientific name")
    return checklist
