"""`trapline backup`, `restore` and `age-out`."""

from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapline.cli.options import DEFAULT_DATA, DataFolder
from trapline.cli.output import warn, with_progress

if TYPE_CHECKING:
    from trapline.server.backup import Copied


def backup(
    folder: Annotated[Path, typer.Argument(help="Use the same one each time: it is added to.")],
    data: DataFolder = DEFAULT_DATA,
) -> None:
    """Copy a server's database, settings and images. The server may be running."""
    from trapline.server.backup import back_up
    from trapline.server.context import Server

    with Server.open(data, create=False) as server:
        copied = back_up(server, folder, _progress)
    _name_damaged(copied)
    print(f"Backed up to {copied.database}; new images: {copied.images:,}.")


def restore(
    backup: Annotated[Path, typer.Argument(help="A backup's folder, or one database in it.")],
    data: DataFolder = DEFAULT_DATA,
) -> None:
    """Fill a new server, on SQLite or PostgreSQL, from a backup."""
    from trapline.server.backup import restore as restore_from

    copied = restore_from(backup, data, _progress)
    _name_damaged(copied)
    print(f"Restored {copied.database}; images: {copied.images:,}.")
    warn(
        "traps will send again what came later. Revoke again any trap or user that was revoked "
        "since, and let in a trap enrolled since with `trapline enrol NAME --key FILE`",
        label="note",
    )


def age_out(
    days: Annotated[int, typer.Option(min=1, max=36_500, help="Keep this many days of frames.")],
    data: DataFolder = DEFAULT_DATA,
    imported: Annotated[
        bool,
        typer.Option("--imported", help="Imported photos too."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how many.")] = False,
) -> None:
    """Delete old frames and previews. Counts, crops and reviews stay."""
    from trapline.server import ageing
    from trapline.server.context import Server

    with Server.open(data, create=False) as server:
        before = server.clock() - timedelta(days=days)
        count = ageing.age_out(server, before, imported=imported, dry_run=dry_run)
    fate = "to delete" if dry_run else "deleted"
    print(f"Pictures from before {before:%Y-%m-%d} {fate}: {count:,}.")


def _progress(hashes: Iterable[str]) -> Iterable[str]:
    return with_progress(hashes, "Images", None)


def _name_damaged(copied: "Copied") -> None:
    for sha256 in copied.damaged:
        warn(f"the image {sha256} is damaged, and was left out")
