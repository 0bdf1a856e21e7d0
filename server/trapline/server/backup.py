"""Backups: a folder of dated SQLite files, whatever the server's engine, and one set of images.

Nothing in that folder is ever overwritten or deleted, so a bad day cannot spoil a good backup.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sqlalchemy.exc import DatabaseError
from sqlmodel import select

from trapline.server.context import Server, holds_server
from trapline.server.copying import copy_database
from trapline.server.database import Database
from trapline.server.images import ImageStore
from trapline.server.settings import FILE_NAME, adopt_settings
from trapline.server.tables import Trap
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

_PATTERN = "trapline-*Z.sqlite"
_IMAGES_AT_ONCE = 32
_BLOCK_BYTES = 2**20

Progress = Callable[[Iterable[str]], Iterable[str]]


@dataclass
class Copied:
    database: Path
    images: int = 0  # those that the other side lacked
    damaged: list[str] = field(default_factory=list)


def back_up(server: Server, folder: Path, progress: Progress = iter) -> Copied:
    folder = folder.absolute()
    if holds_server(folder):
        raise UserError(f"{folder} is a server's own folder; name another for the backup")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    copied = Copied(folder / _PATTERN.replace("*", f"{server.clock():%Y-%m-%dT%H-%M-%S.%f}"[:-3]))
    with _scratch(folder) as path:
        with closing(_opened(path)) as snapshot:
            copy_database(server.database, snapshot)
        # Images follow the database, so that every one it has a receipt for is among them.
        _copy_images(server.images, ImageStore(str(folder / "images")), copied, progress)
        if (settings := server.data / FILE_NAME).exists():
            kept = copied.database.with_suffix(".toml")
            write_atomically(kept, settings.read_bytes(), permissions=0o600)
        with path.open("rb") as file:
            blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
            write_atomically(copied.database, blocks, permissions=0o600)
    return copied


def restore(backup: Path, data: Path, progress: Progress = iter) -> Copied:
    """`backup` is a folder, for its newest database, or one of them. The server must be empty."""
    if backup.is_dir():
        backup = max(backup.glob(_PATTERN), default=backup)
    if not backup.is_file():
        raise UserError(f"{backup} holds no backup that `trapline backup` made")
    if data.resolve() == backup.resolve().parent:
        raise UserError("restore into a folder other than the backup's, with --data")
    copied = Copied(backup)
    with Server.open(data) as server, _scratch(server.data) as path:
        with server.database.read() as session:
            if session.exec(select(Trap.id).limit(1)).first():
                raise UserError(f"the server in {data} has traps; restore into a new one")
        shutil.copyfile(backup, path)  # bringing it up to date must not change the backup
        with closing(_checked(path, backup)) as snapshot:
            images = ImageStore(str(backup.absolute().parent / "images"))
            _copy_images(images, server.images, copied, progress)
            if (settings := backup.with_suffix(".toml")).exists():
                adopt_settings(server.data, settings)
            copy_database(snapshot, server.database)
    return copied


def _opened(path: Path) -> Database:
    database = Database(f"sqlite:///{path}")
    database.migrate()
    return database


def _checked(path: Path, backup: Path) -> Database:
    database = Database(f"sqlite:///{path}")
    try:
        with database.snapshot() as connection:
            connection.exec_driver_sql("SELECT 1 FROM trap")
            sound = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
    except DatabaseError:
        sound = False
    database.close()
    if not sound:
        raise UserError(f"{backup} is damaged, or is no backup; name an earlier one")
    return _opened(path)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    # Not in /tmp, which is often memory.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        yield Path(scratch, "copy.sqlite")


def _copy_images(
    source: ImageStore, target: ImageStore, copied: Copied, progress: Progress
) -> None:
    lacking = iter(progress(source.missing_from(target)))
    while hashes := list(islice(lacking, _IMAGES_AT_ONCE)):
        sound = []
        for sha256, content in zip(hashes, source.get_all(hashes), strict=True):
            if content is None:  # aged out meanwhile
                continue
            if hashlib.sha256(content).hexdigest() == sha256:
                sound.append(content)
            else:
                copied.damaged.append(sha256)
        copied.images += len(target.put_all(sound))
