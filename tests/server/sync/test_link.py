"""Traps sync with a server through real Mosquitto, over TLS."""

import gc
import shutil
from contextlib import ExitStack
from datetime import timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import msgspec
import psutil
import pytest
from benchmarks.fleet import season
from benchmarks.fleet.rig import drain, images_named
from sqlmodel import func, select

from trapline.device.sync.connection import Connection
from trapline.device.sync.link import Link
from trapline.server.backup import back_up
from trapline.server.broker.mosquitto import Mosquitto
from trapline.server.copying import copy_database
from trapline.server.database import Database
from trapline.server.records import summary_of
from trapline.server.sync.ingest import Ingest
from trapline.server.tables import COUNTED, IndividualRow
from trapline.shared.records import Capture, Individual
from trapline.shared.settings.server import ServerLink
from trapline.shared.summary import summarise
from trapline.shared.sync.envelope import Envelope
from trapline.shared.sync.messages import Images

replace = msgspec.structs.replace


@pytest.fixture
def heard(monkeypatch):
    """Each envelope that reaches ingest."""
    envelopes, reply_to = [], Ingest.reply_to

    def noting(self, sender, content, **options):
        envelopes.append(content)
        return reply_to(self, sender, content, **options)

    monkeypatch.setattr(Ingest, "reply_to", noting)
    return envelopes


def counted(fleet):
    with fleet.server.database.read() as session:
        return session.exec(select(func.count()).select_from(IndividualRow).where(COUNTED)).one()


def test_counts_go_first_then_crops_previews_and_frames(fleet, heard):
    trap = fleet.trap().live(14, frame_bytes=90_000)
    fleet.start()
    trap.sync()

    roles = {1500: "crop", 20_000: "preview", 90_000: "frame"}
    sent = []
    for message in (Envelope.parse(content).open_up(trap.key.key) for content in heard):
        is_images = isinstance(message, Images)
        sent += [roles[p.size] for p in message.pieces] if is_images else [type(message).__name__]
    assert [kind for kind, _ in groupby(sent)] == ["Hello", "Records", "crop", "preview", "frame"]
    rows = fleet.rows()
    assert [len(rows[table]) for table in ("capture", "health", "individual")] == [14, 14, 4]
    assert set(fleet.server.images) == images_named(rows)
    assert trap.backlog() == (0, 0)


def test_a_cut_upload_resumes_where_it_stopped(fleet):
    trap, relay = fleet.trap().live(1, frame_bytes=1_000_000), fleet.relay()
    fleet.start()
    link, relay.cut_at = trap.link(relay.route(trap.key)), 500_000
    drain(link)

    assert relay.cut_at is None
    assert set(fleet.server.images) == images_named(fleet.rows())
    assert relay.bytes < 1_450_000  # beginning again would take 1,520,000


def test_a_day_s_budget_holds_back_files_but_not_counts(fleet, clock):
    trap, relay = fleet.trap().live(40, frame_bytes=200_000), fleet.relay()
    fleet.start()
    link = Link(trap.store, relay.route(trap.key), ServerLink(daily_budget_mb=0.5), clock)

    assert link.sync_once(120).problem == "today's data budget is spent"
    assert 300_000 < relay.bytes < 500_000
    trap.live(45)
    link.sync_once(120)
    assert len(fleet.rows()["capture"]) == 45
    assert relay.bytes < 500_000

    clock.advance(days=1)
    link.sync_once(120)
    clock.advance(days=1)
    assert link.sync_once(120).drained
    link.close()


@pytest.mark.parametrize(("wait_s", "captures"), [(4, 6), (9, 0)])
def test_a_crowded_server_is_spared_files_and_then_counts_too(fleet, monkeypatch, wait_s, captures):
    trap = fleet.trap().live(6)
    fleet.start()
    reply_to = Ingest.reply_to
    with monkeypatch.context() as crowded:
        crowded.setattr(Ingest, "reply_to", lambda *given, **_: reply_to(*given, queued_s=wait_s))
        outcome = trap.link().sync_once(120)

    assert outcome.reached and "too busy" in outcome.problem
    assert (len(fleet.rows()["capture"]), set(fleet.server.images)) == (captures, set())
    assert trap.sync().backlog() == (0, 0)
    assert len(fleet.rows()["capture"]) == 6


def test_nothing_counts_as_sent_while_only_the_broker_is_there(fleet):
    trap = fleet.trap().live(3)
    waiting = trap.backlog()
    with Mosquitto(fleet.server):
        outcome = trap.link(patience_s=0.2).sync_once(120)
    assert not outcome.reached
    assert trap.backlog() == waiting


def test_a_restored_server_gets_back_what_the_traps_hold(fleet, tmp_path):
    trap = fleet.trap().live(7)
    fleet.start()
    trap.sync()
    backup = back_up(fleet.server, tmp_path / "backup").database
    backed_up = set(fleet.server.images)
    trap.live(15).sync()
    fleet.stop()
    fleet.start()  # its receipts now come from two runs
    trap.live(25).sync()
    fleet.stop()
    rows, images = fleet.rows(), set(fleet.server.images)

    copy_database(Database(f"sqlite:///{backup}"), fleet.server.database)
    for sha256 in images - backed_up:
        fleet.server.images.delete(sha256)
    assert len(fleet.rows()["capture"]) == 7
    fleet.start()
    trap.sync()

    assert (fleet.rows(), set(fleet.server.images)) == (rows, images)


def test_a_reflashed_card_keeps_the_history_and_counts_the_card_once(fleet):
    old = fleet.trap().live(30)
    fleet.start()
    old.sync()
    before, catch = fleet.rows()["capture"], counted(fleet)

    # The new card finds the insects that are still stuck there, and one more.
    time = season.time_of(40)
    first = replace(old.store.get(Capture, 1), time=time, preview_sha256=None)
    stuck = [insect for insect in old.store.records(Individual) if not insect.withdrawn]
    elsewhere = (replace(stuck[0].track[0], box=(5, 1900, 40, 40)),)
    seen = {"first_capture": 1, "last_capture": 1, "first_seen": time, "last_seen": time}
    found = [*stuck, replace(stuck[0], track=elsewhere)]
    new = fleet.card("reflashed", old.key)
    new.store.commit([first, *(replace(i, number=n + 1, **seen) for n, i in enumerate(found))])
    new.sync()

    assert all(row in fleet.rows()["capture"] for row in before)
    assert len(fleet.rows()["capture"]) == 31
    assert counted(fleet) == catch + 1
    assert "flashed again" in fleet.reasons()


@pytest.mark.parametrize("synced_before_copying", [True, False])
def test_a_cloned_card_neither_overwrites_nor_doubles(fleet, tmp_path, synced_before_copying):
    trap = fleet.trap().live(10)
    fleet.start()
    if synced_before_copying:
        trap.sync()
    trap.store.close()
    shutil.copytree(trap.folder, tmp_path / "clone")
    original = fleet.card("north", trap.key).live(16).sync()
    clone = fleet.card("clone", trap.key).live(14, seed="elsewhere").sync()

    captures = fleet.rows()["capture"]
    assert [row["number"] for row in captures] == sorted([*range(1, 17), *range(11, 15)])
    for card in (original, clone):
        held = {(capture.number, capture.covered) for capture in card.store.records(Capture)}
        assert held <= {(row["number"], row["covered"]) for row in captures}
    assert "two copies" in fleet.reasons()


def test_a_bad_record_stays_on_its_trap_and_holds_back_no_other(fleet):
    trap = fleet.trap().live(3)
    bad = replace(
        trap.store.get(Capture, 1), number=900, time=season.START + timedelta(days=99_999)
    )
    trap.store.commit([bad])
    trap.live(6)
    fleet.start()
    trap.sync()

    assert len(fleet.rows()["capture"]) == 6
    assert "outside the years" in fleet.reasons()
    assert trap.backlog() == (1, 0)


def test_both_ends_give_the_same_summary(fleet):
    trap = fleet.trap().live(80)
    fleet.start()
    trap.sync()
    held = trap.store.records(Capture), trap.store.records(Individual)
    with fleet.server.database.read() as session:
        assert summary_of(session, fleet.row_of()) == summarise("sticky", *held, ZoneInfo("CET"))


def test_a_call_leaves_no_socket_open(fleet):
    trap, process = fleet.trap(), psutil.Process()
    with Mosquitto(fleet.server), ExitStack() as stack:
        stack.callback(gc.enable)
        gc.disable()
        before = process.num_fds()
        for _ in range(5):
            Connection(trap.key, 120).close()
        assert process.num_fds() < before + 5
