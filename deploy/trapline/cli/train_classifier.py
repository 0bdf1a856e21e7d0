"""`trapline train classifier` and `trapline bundle`: classifiers of one's own."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trapline.cli.classify import EncoderFolder, open_checklist
from trapline.cli.output import warn, with_progress

if TYPE_CHECKING:
    from trapline.models.classifier.comparing import Comparison
    from trapline.shared.taxonomy.tree import Taxonomy

Out = Annotated[Path, typer.Option(help="The bundle to write: a folder, or a .zip to upload.")]
Lineages = Annotated[
    Path | None, typer.Option("--checklist", help="A checklist that gives the names' families.")
]


def classifier(
    folder: Annotated[Path, typer.Argument(help="Holds a folder of photos for each class.")],
    out: Out,
    checklist: Lineages = None,
    against: Annotated[
        str | None,
        typer.Option(help="The bundle to score beside it; by default the bundled heads."),
    ] = None,
    encoder: Annotated[
        str, typer.Option(help="Or facebook/dinov2-base.")
    ] = "facebook/dinov2-small",
    encoder_folder: EncoderFolder = None,
    cache: Annotated[
        Path | None, typer.Option(help="A file to keep embeddings in, so that a rerun is quick.")
    ] = None,
) -> None:
    """Fit a head to class folders, and score it on photos that it held back."""
    from trapline.models.classifier.classifying import stages_for
    from trapline.models.classifier.comparing import compare
    from trapline.models.classifier.embedding import open_encoder
    from trapline.models.classifier.folders import class_folders, embedded
    from trapline.shared.identification import classifier as classifiers
    from trapline.shared.identification.encoder_weights import encoder_named
    from trapline.shared.identification.training import train

    spec = encoder_named(encoder)
    classifiers.check_free(out)
    current = stages_for(classifiers.Classifier.load(against or classifiers.MOTH_SPECIES))
    if checklist is None and (folder / "checklist.csv").is_file():  # as `dataset` leaves it
        checklist = folder / "checklist.csv"
    folders = class_folders(folder, _known_taxa(checklist), warn)
    photos = embedded(folders, open_encoder(spec, encoder_folder, cache), with_progress, warn)
    trained = train(photos.examples, photos.labels, spec)
    comparison = compare(photos, trained, current, encoder_folder)
    summary = (
        f"Fitted on {len(photos.paths)} photos of {len(photos.labels)} classes. Held back "
        f"{'by night' if photos.held_back_by_night else 'one by one'} in turn, "
        f"{comparison.top_1:.1%} of {comparison.held_back} got the right top label."
    )
    card = f"# {out.stem}\n\nA head on {spec.name}. {summary}\n"
    classifiers.save_head(out, trained.settings, trained.head, card)
    _print_scores(comparison, Counter(folders.photos[path] for path in photos.paths))
    print(f"{summary}\nWritten to {out}. Nothing uses it until you choose it.")


def bundle(
    network: Annotated[Path, typer.Argument(help="An ONNX network: a picture in, scores out.")],
    labels: Annotated[Path, typer.Option(help="Its outputs' names: one a line, or JSON.")],
    out: Out,
    checklist: Lineages = None,
    moths_only: Annotated[bool, typer.Option(help="It knows only moths.")] = False,
    side_px: Annotated[int | None, typer.Option(help="By default the network's, or 224.")] = None,
    channels: Literal["rgb", "bgr"] = "rgb",
    mean: Annotated[
        tuple[float, float, float] | None,
        typer.Option(help="Of pixels from 0 to 1; by default ImageNet's."),
    ] = None,
    std: Annotated[tuple[float, float, float] | None, typer.Option(help="Likewise.")] = None,
) -> None:
    """Wrap your own ONNX classifier as a bundle, for `classify` and the server."""
    from trapline.models.classifier.own_bundle import bundle_network

    given = {"side_px": side_px, "channels": channels, "mean": mean, "std": std}
    given = {name: value for name, value in given.items() if value is not None}
    scope = "Lepidoptera" if moths_only else ""
    count = bundle_network(network, labels, out, _known_taxa(checklist), given, scope)
    print(f"A classifier of {count} labels, written to {out}")


def _known_taxa(checklist: Path | None) -> "Taxonomy":
    from trapline.shared.identification.classifier import MOTH_SPECIES, bundled

    return open_checklist(checklist).taxonomy() if checklist else bundled(MOTH_SPECIES).taxonomy


def _print_scores(comparison: "Comparison", photos: Counter[str]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headings = ("Photos", "Found before", "Found now", "Right before", "Right now")
    table = Table("Class", *(Column(heading, justify="right") for heading in headings), box=None)
    for name, new in sorted(comparison.new.items()):
        old = comparison.current[name]
        shares = (old.found, new.found, old.right, new.right)
        cells = ("-" if share is None else f"{share:.0%}" for share in shares)
        table.add_row(Text(name), str(photos[name]), *cells)
    Console().print(table)
    print("Found: of that class, those given its name. Right: of those given it, the true ones.")
