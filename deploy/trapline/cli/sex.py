"""`trapline train sex`."""

from pathlib import Path

import typer

from trapline.cli.detectors import check_free
from trapline.cli.output import warn, with_progress


def train_sex(
    source: Path = typer.Argument(help="A duct's crops, sorted into folders female and male."),
    out: Path = typer.Option(help="The model's folder."),
    steps: int = typer.Option(1500, min=20, max=10**6),
    terms: str = typer.Option("not stated", help="Whose crops these are, for the model's card."),
) -> None:
    """Fit a small classifier of sex to your own crickets."""
    from trapline.models.duct.sexed_crops import read_sexed
    from trapline.shared.bundle import CARD

    check_free(out)
    crops = read_sexed(source, warn)

    from trapline.models.duct import sex

    print(sex.train_sex(crops, steps, terms, out, with_progress).read(CARD).decode())
