"""`trapline export`: a server's data as one file."""

from pathlib import Path

import typer

from trapline.cli.options import DEFAULT_DATA, DataFolder, FirstDay, LastDay
from trapline.shared.errors import UserError


def export(
    out: Path = typer.Option(help="The file to write. For coco, a .zip also holds the frames."),
    file_format: str = typer.Option("csv", "--format", help="csv, camtrap-dp, dwca or coco."),
    data: DataFolder = DEFAULT_DATA,
    trap: list[str] = typer.Option([], help="Only this trap. May be repeated."),
    group: str = typer.Option("", help="Only this group of traps."),
    mode: str = typer.Option("", help="Only sticky, moth or duct traps."),
    first: FirstDay = None,
    last: LastDay = None,
    taxon: str = typer.Option("", help="Only this taxon and those below it."),
    blur: float = typer.Option(0, help="Blur positions to a grid of this many kilometres."),
    confirmed: bool = typer.Option(False, help="For a coco zip: only boxes that people confirmed."),
    title: str = typer.Option("", help="The data set's title."),
    contact: str = typer.Option("", help="The person or organisation to credit."),
) -> None:
    """Write every individual, with effort and true zeros, for a spreadsheet or a publisher."""
    from pydantic import ValidationError

    from trapline.server.context import Server
    from trapline.server.exports.export import export_chunks
    from trapline.server.exports.options import ExportOptions
    from trapline.shared.files import write_atomically
    from trapline.shared.settings.base import explained

    given = {
        "format": file_format.lower(),
        "trap": trap,
        "group": group,
        "mode": mode,
        "first": first,
        "last": last,
        "taxon": taxon,
        "blur_km": blur,
        "frames": file_format.lower() == "coco" and out.suffix.lower() == ".zip",
        "confirmed": confirmed,
        "title": title,
        "contact": contact,
    }
    try:
        options = ExportOptions.model_validate(given)
    except ValidationError as error:
        raise explained(error, "export") from None
    if out.is_dir():
        raise UserError(f"{out} is a folder; --out names the file to write")
    with Server.open(data, create=False) as server:
        write_atomically(out, export_chunks(server, options))
    print(f"Wrote {out}")
