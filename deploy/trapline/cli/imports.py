"""`trapline import` and `trapline reprocess`: photos counted on the server."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trapline.cli import vision_options as options
from trapline.cli.options import DEFAULT_DATA, AsJson, DataFolder, FirstDay, LastDay
from trapline.cli.output import print_json, warn
from trapline.shared.errors import UserError

StillMode = Annotated[
    Literal["sticky", "moth"] | None,
    typer.Option(case_sensitive=False, help="A sticky card or a moth screen. For a new trap."),
]


def import_photos(
    source: Path | None = typer.Argument(None, help="A folder of photos, or one photo."),
    mode: StillMode = None,
    trap: str | None = typer.Option(None, help="By default from the files' or the folder's name."),
    data: DataFolder = DEFAULT_DATA,
    timezone: str | None = typer.Option(None, help="The site's zone, such as Europe/Paris."),
    latitude: float | None = typer.Option(None, help="Degrees north."),
    longitude: float | None = typer.Option(None, help="Degrees east."),
    remove: bool = typer.Option(False, "--remove", help="Undo every import into --trap."),
    as_json: AsJson = False,
    model: options.Model = None,
    threshold: options.Threshold = None,
    px_per_mm: options.PxPerMm = None,
    min_length_mm: options.MinLength = None,
    max_length_mm: options.MaxLength = None,
    region: options.Region = options.WHOLE_FRAME,
) -> None:
    """Count another trap's or a phone's photos into a server. Run it again to go on or to add."""
    from trapline.cli.importing import describe, import_folder
    from trapline.server.context import Server
    from trapline.server.imports.orders import remove_photos

    if remove and trap and not source:
        with Server.open(data, create=False) as server:
            print(f"Removed {remove_photos(server, trap):,} photos from {trap}")
        return
    if remove or not source:
        raise UserError("give a folder of photos, or else --remove with --trap")
    site = options.site_in(timezone, latitude=latitude, longitude=longitude)
    counting = options.counting_settings(
        model=model, threshold=threshold, px_per_mm=px_per_mm,
        min_length_mm=min_length_mm, max_length_mm=max_length_mm, region=region,
    )  # fmt: skip
    if not source.exists():
        raise UserError(f"{source}: no such file or folder")
    with Server.open(data) as server:
        report = import_folder(server, source, trap, mode, site, counting)
    for skipped in report["skipped"]:
        warn(f"{skipped['file']}: {skipped['reason']}")
    if as_json:
        print_json(report)
    else:
        describe(report)


def reprocess(
    trap: str = typer.Argument(help="The trap whose frames to count again."),
    data: DataFolder = DEFAULT_DATA,
    first: FirstDay = None,
    last: LastDay = None,
    as_json: AsJson = False,
    model: options.Model = None,
    threshold: options.Threshold = None,
    px_per_mm: options.PxPerMm = None,
    min_length_mm: options.MinLength = None,
    max_length_mm: options.MaxLength = None,
    region: options.Region = options.WHOLE_FRAME,
) -> None:
    """Count the frames that the server holds again, with a better model. Decisions stand."""
    from trapline.cli.importing import count_series
    from trapline.server.context import Server
    from trapline.server.imports import orders

    counting = options.counting_settings(
        model=model, threshold=threshold, px_per_mm=px_per_mm,
        min_length_mm=min_length_mm, max_length_mm=max_length_mm, region=region,
    )  # fmt: skip
    with Server.open(data, create=False) as server:
        days = first and first.date(), last and last.date()
        done = [
            count_series(server, one) for one in orders.reprocess(server, trap, *days, counting)
        ]
    before = sum(status.individuals_before for status in done)
    after = sum(status.individuals_after for status in done)
    if as_json:
        print_json({"individuals_before": before, "individuals": after})
    else:
        print(f"{trap}: {after:,} individuals, where there were {before:,}")
