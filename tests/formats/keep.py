"""Keep a small database of this version's formats. Run it once for each release that changes one:

python -m tests.formats.keep
"""

import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from benchmarks.fleet import season

from trapline.device.store.images import Role
from trapline.device.store.store import Store
from trapline.device.sync.stick import sync_stick
from trapline.server.access.accounts import add_user
from trapline.server.context import SQLITE_NAME, Server
from trapline.server.sync.collect import collect
from trapline.server.sync.enrolment import enrol
from trapline.server.sync.orders import push_settings, traps_in


def live(store, numbers):
    for records, images in (season.step("north", number) for number in numbers):
        store.commit(records, [image for image in images if image.role is Role.CROP])


def dump(database, path):
    with closing(sqlite3.connect(database)) as connection:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        path.write_text("\n".join([*connection.iterdump(), f"PRAGMA user_version = {found};\n"]))


def keep(scratch, kept):
    """The server has the first four captures. The trap has seven, and an order to carry out."""
    with Server.open(scratch / "server") as server, closing(Store(scratch / "trap")) as store:
        key = enrol(server, "north", usb_only=True, secret="0" * 64)
        with server.database.write() as session:
            add_user(session, "admin", "admin")
            traps = traps_in(session, "north")
        push_settings(server, traps, {"schedule": {"every": "1h"}}, "admin")
        live(store, range(1, 5))
        for _ in range(2):
            collect(server, scratch)
            sync_stick(store, key, scratch)
        live(store, range(5, 8))
    kept.mkdir(exist_ok=True)
    dump(scratch / "server" / SQLITE_NAME, kept / "server.sql")
    dump(scratch / "trap/store/store.sqlite", kept / "trap.sql")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep(Path(folder), Path(__file__).parent / version("trapline"))
