"""Backing up, restoring, and ageing out frames."""

import threading
from datetime import timedelta

import pytest
from benchmarks.fleet import season
from benchmarks.fleet.rig import images_named, rows_of, write_settings
from sqlmodel import func, select

from trapline.server.access.accounts import add_user
from trapline.server.ageing import age_out
from trapline.server.backup import back_up, restore
from trapline.server.broker.certificates import authority_pem
from trapline.server.context import Server
from trapline.server.database import all_tables
from trapline.server.records import Revised, store_records
from trapline.server.sync.enrolment import enrol
from trapline.server.tables import CaptureRow, HealthRow
from trapline.server.traps import series_id_of, trap_named
from trapline.shared.errors import UserError


def report(server, numbers, birth=1):
    steps = [(number, *season.step("a", number, frame_bytes=100)) for number in numbers]
    server.images.put_all(image.content for *_, images in steps for image in images)
    with server.database.write() as session:
        trap = trap_named(session, "north")
        revised = [Revised(r, number, birth) for number, records, _ in steps for r in records]
        store_records(session, trap, series_id_of(session, trap.id, "e", server.clock()), revised)


def everything(server):
    with server.database.snapshot() as connection:
        rows = {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in all_tables()
            if not table.info.get("derived") or table.name in ("trap_catch", "daily_effort")
        }
    return rows, set(server.images)


@pytest.fixture
def working(server):
    enrol(server, "north")
    authority_pem(server)
    with server.database.write() as session:
        add_user(session, "ada", "admin")
    report(server, range(1, 51))
    return server


@pytest.mark.parametrize("engine", ["SQLite", "PostgreSQL"])
def test_a_backup_restores_whole_and_the_server_carries_on(working, tmp_path, engine, request):
    write_settings(working.data, port=8123)
    back_up(working, tmp_path / "backup")
    if engine == "PostgreSQL":
        write_settings(
            tmp_path / "new", database=request.getfixturevalue("new_postgres_database")()
        )
    restore(tmp_path / "backup", tmp_path / "new")

    with Server.open(tmp_path / "new") as restored:
        assert restored.database.is_sqlite == (engine == "SQLite")
        assert everything(restored) == everything(working)
        assert restored.settings.port == 8123
        enrol(restored, "south")
        report(restored, [51])
        assert len(rows_of(restored, "north")["capture"]) == 51


def test_a_backup_of_a_busy_server_is_of_one_instant(working, tmp_path):
    stop = threading.Event()

    def keep_reporting():
        number = 50
        while not stop.is_set():
            report(working, [number := number + 1])

    (reporting := threading.Thread(target=keep_reporting)).start()
    try:
        back_up(working, tmp_path / "backup")
    finally:
        stop.set()
        reporting.join()
    restore(tmp_path / "backup", tmp_path / "new")

    with Server.open(tmp_path / "new") as restored, restored.database.read() as session:
        captures, healths = (
            session.exec(select(func.count(t.id))).one() for t in (CaptureRow, HealthRow)
        )
        assert captures == healths >= 50
        assert images_named(rows_of(restored, "north")) <= set(restored.images)


def test_a_later_backup_adds_only_what_is_new_and_keeps_the_earlier(working, tmp_path, clock):
    first = back_up(working, tmp_path / "backup")
    report(working, [51])
    clock.advance(days=1)
    assert back_up(working, tmp_path / "backup").images == 1

    for source, captures in ((first.database, 50), (tmp_path / "backup", 51)):
        restore(source, tmp_path / str(captures))
        with Server.open(tmp_path / str(captures)) as restored:
            assert len(rows_of(restored, "north")["capture"]) == captures


def test_mistakes_and_damage_are_named_and_spoil_nothing(working, tmp_path):
    before, folder = everything(working), tmp_path / "backup"
    database = back_up(working, folder).database
    with pytest.raises(UserError, match="a server's own folder"):
        back_up(working, working.data)
    with pytest.raises(UserError, match="has traps"):
        restore(folder, working.data)
    with pytest.raises(UserError, match="holds no backup"):
        restore(tmp_path, tmp_path / "new")
    assert everything(working) == before

    image = next(folder.glob("images/*/*"))
    image.write_bytes(b"rot")
    assert restore(folder, tmp_path / "new").damaged == [image.name]
    for spoilt in (b"", database.read_bytes()[:50_000]):
        database.write_bytes(spoilt)
        with pytest.raises(UserError, match="is damaged"):
            restore(folder, tmp_path / "newer")


def test_old_frames_age_out_and_counts_and_crops_stay(working):
    report(working, [61], birth=0)  # as an import makes it
    report(working, [73])
    rows, held = rows_of(working, "north"), set(working.images)
    pictures = {
        row["number"]: {row["frame_sha256"], row["preview_sha256"]} for row in rows["capture"]
    }

    assert age_out(working, season.time_of(20), imported=False, dry_run=True) == 4
    assert set(working.images) == held
    age_out(working, season.time_of(20), imported=False, dry_run=False)
    assert held - set(working.images) == pictures[1] | pictures[13]

    much_later = season.START + timedelta(days=99)
    age_out(working, much_later, imported=False, dry_run=False)
    crops = held & {row["crop_sha256"] for row in rows["individual"]}
    assert set(working.images) == crops | pictures[61] | pictures[73]
    age_out(working, much_later, imported=True, dry_run=False)
    assert set(working.images) == crops | pictures[73]
    assert rows_of(working, "north")["individual"] == rows["individual"]
