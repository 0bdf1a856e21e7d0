"""The migrations make what the models describe, and carry every released format forward."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from benchmarks.fleet.rig import rows_of
from sqlalchemy import text
from sqlmodel import SQLModel

from trapline.device.store.store import Store
from trapline.device.sync.stick import sync_stick
from trapline.server.backup import restore
from trapline.server.context import Server
from trapline.server.database import all_tables
from trapline.server.sync.collect import collect
from trapline.shared.errors import UserError
from trapline.shared.sync.credentials import Credentials

KEPT = sorted(path.parent for path in Path(__file__).parents[1].glob("formats/*/server.sql"))


def loaded(dump, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(dump.read_text())
    return path


@pytest.mark.parametrize("release", KEPT, ids=lambda folder: folder.name)
def test_an_earlier_release_s_trap_and_server_carry_on(release, tmp_path, new_data_folder):
    data = new_data_folder(tmp_path / "server")
    restore(loaded(release / "server.sql", tmp_path / "backup/old.sqlite"), data)
    loaded(release / "trap.sql", tmp_path / "trap/store/store.sqlite")
    with Server.open(data) as server, closing(Store(tmp_path / "trap")) as store:
        assert len(rows_of(server, "north")["capture"]) == 4
        assert store.outbox.hello().backlog_records == 7
        assert [order.kind for order in store.inbox.pending()] == ["settings"]

        for _ in range(2):
            assert collect(server, tmp_path).problems == []
            sync_stick(store, Credentials(trap="north", secret="0" * 64), tmp_path)
        rows = rows_of(server, "north")
        assert (len(rows["capture"]), len(rows["individual"])) == (7, 2)
        assert store.outbox.hello().backlog_records == 0


def test_migrations_and_models_agree(server):
    all_tables()
    with server.database.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_database_from_a_newer_version_is_refused(server):
    with server.database.write() as session:
        session.execute(text("INSERT INTO alembic_version VALUES ('from the future')"))
    with pytest.raises(UserError, match="newer trapline"):
        Server.open(server.data)
