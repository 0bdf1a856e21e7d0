"""Sync with no network."""

import pytest
from benchmarks.fleet.rig import images_named

from trapline.device.sync.stick import sync_stick
from trapline.server.sync import orders
from trapline.server.sync.collect import collect
from trapline.server.sync.enrolment import revoke
from trapline.shared.records import Capture


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


def visit(trap, stick):
    return sync_stick(trap.store, trap.key, stick)


def test_a_stick_carries_records_there_and_receipts_settings_and_models_back(
    offline, stick, detector
):
    trap, server = offline.trap().live(14, frame_bytes=900_000), offline.server
    assert not visit(trap, stick)
    assert list(stick.iterdir()) == []

    collect(server, stick)
    assert visit(trap, stick)
    orders.push_settings(server, [offline.row_of()], {"schedule": {"every": "1h"}}, "test")
    orders.push_model(server, [offline.row_of()], detector, "test")
    assert collect(server, stick).problems == []
    assert len(offline.rows()["capture"]) == 14
    assert set(server.images) > images_named(offline.rows())
    assert trap.backlog() != (0, 0)

    visit(trap, stick)
    assert trap.backlog() == (0, 0)
    pending = {order.kind: order for order in trap.store.inbox.pending()}
    assert pending["settings"].text == '{"schedule": {"every": "1h"}}'
    assert trap.store.inbox.file(pending["model"]).read_bytes() == detector

    trap.store.inbox.answer(pending["model"].id, "applied")
    visit(trap, stick)
    collect(server, stick)
    with server.database.read() as session:
        states = {o.kind: o.state for o in orders.latest_orders(session, offline.row_of())}
    assert states == {"settings": "received", "model": "applied"}


def test_a_flipped_byte_is_caught_and_the_trap_keeps_its_original(offline, stick):
    trap = offline.trap().live(4)
    collect(offline.server, stick)
    visit(trap, stick)
    (path,) = stick.glob("trapline/north/up/2-records*")
    content = bytearray(path.read_bytes())
    content[100] ^= 1
    path.write_bytes(content)

    (problem,) = collect(offline.server, stick).problems
    assert "signature is wrong" in problem
    assert offline.rows()["capture"] == []

    visit(trap, stick)
    collect(offline.server, stick)
    assert len(offline.rows()["capture"]) == len(list(trap.store.records(Capture))) == 4


def test_what_comes_by_stick_and_by_network_counts_once(fleet, stick):
    trap = fleet.trap().live(4)
    collect(fleet.server, stick)
    visit(trap, stick)
    fleet.start()
    trap.sync()
    rows = fleet.rows()
    assert collect(fleet.server, stick).envelopes["north"] > 1
    assert fleet.rows() == rows


def test_a_revoked_trap_is_shut_out_of_sticks_too(offline, stick):
    trap = offline.trap().live(2)
    collect(offline.server, stick)
    visit(trap, stick)
    revoke(offline.server, "north")
    assert "not enrolled" in collect(offline.server, stick).problems[0]
    assert offline.rows()["capture"] == []
