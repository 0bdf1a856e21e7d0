"""Settings, models and commands, from the server's wish to the trap's answer."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlmodel import select

from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.store.images import Attachment, Role
from trapline.device.sync.replies import take_reply
from trapline.server.sync import orders
from trapline.server.sync.greeting import as_order
from trapline.server.sync.ingest import Ingest
from trapline.server.sync.tables import OrderRow
from trapline.server.tables import CaptureRow
from trapline.shared.errors import UserError
from trapline.shared.sync.envelope import Envelope, seal
from trapline.shared.sync.messages import Fetch, Welcome


def states(fleet):
    with fleet.server.database.read() as session:
        return list(session.exec(select(OrderRow.state).order_by(OrderRow.id)))


def test_a_group_s_settings_show_as_wanted_then_applied(fleet):
    traps = [fleet.trap(name, group) for name, group in (("a", "hill"), ("b", "hill"), ("c", ""))]
    with fleet.server.database.read() as session:
        hill = orders.traps_in(session, "hill")
    orders.push_settings(fleet.server, hill, {"schedule": {"every": "1h"}}, "test")
    assert states(fleet) == ["wanted", "wanted"]

    fleet.start()
    a, _, c = traps
    (order,) = a.sync().store.inbox.pending()
    assert states(fleet) == ["received", "wanted"]
    a.store.inbox.answer(order.id, "applied")
    a.sync()
    assert states(fleet) == ["applied", "wanted"]
    assert c.sync().store.inbox.pending() == []

    reflashed = fleet.card("again", a.key).sync()
    assert [again.id for again in reflashed.store.inbox.pending()] == [order.id]


def test_settings_that_the_trap_would_refuse_are_refused_at_once(fleet):
    trap = fleet.trap().live(1)
    fleet.start()
    trap.sync()
    for table, cause in (
        ({"schedule": {"evry": "1h"}}, "schedule.evry: no such setting"),
        ({"server": {"credentials": "x"}}, "cannot be pushed"),
    ):
        with pytest.raises(UserError, match=cause):
            orders.push_settings(fleet.server, [fleet.row_of()], table, "test")
    assert states(fleet) == []


def test_a_model_comes_in_pieces_through_a_cut_link_and_only_to_its_trap(fleet, detector):
    trap, other, relay = fleet.trap(), fleet.trap("south"), fleet.relay()
    (order,) = orders.push_model(fleet.server, [fleet.row_of()], detector, "test")
    fleet.start()
    trap.key, relay.cut_at = relay.route(trap.key), len(detector) // 2
    (pending,) = trap.sync().store.inbox.pending()
    assert relay.cut_at is None
    assert trap.store.inbox.file(pending).read_bytes() == detector

    fetch = seal("south", other.key.key, Fetch(sha256=order.sha256, offset=0, length=100))
    reply = Ingest(fleet.server).reply_to("south", fetch)
    assert Envelope.parse(reply).open_down(other.key.key).piece is None


def test_a_replayed_command_does_nothing(fleet, clock):
    trap = fleet.trap()
    (row,) = orders.command(fleet.server, [fleet.row_of()], "new_card", "test")
    fleet.start()
    (order,) = trap.sync().store.inbox.pending()
    trap.store.inbox.answer(order.id, "applied")
    trap.sync().store.close()

    restarted = fleet.card("north", trap.key)
    take_reply(restarted.store, Welcome(time=clock(), orders=(as_order(row),)))
    assert restarted.sync().store.inbox.pending() == []
    assert states(fleet) == ["applied"]


def test_a_command_is_sent_once_however_often_it_is_given_and_goes_stale(fleet, clock):
    trap = fleet.trap()
    orders.command(fleet.server, [fleet.row_of()], "capture_now", "test")
    clock.advance(days=2)
    for _ in range(2):
        orders.command(fleet.server, [fleet.row_of()], "new_card", "test")
    fleet.start()
    assert [order.kind for order in trap.sync().store.inbox.pending()] == ["new_card"]
    assert states(fleet) == ["expired", "replaced", "received"]


def test_a_frame_comes_on_request_even_after_the_server_deleted_it(fleet):
    trap, frame = fleet.trap(), Attachment(Role.FRAME, b"pixels" * 20_000, send=False)
    trap.store.commit(attachments=[frame])
    capture = CaptureRow(trap_id=fleet.row_of().id, number=1, frame_sha256=frame.sha256)
    fleet.start()
    for _ in range(2):
        trap.sync()
        assert frame.sha256 not in fleet.server.images
        orders.request_frame(fleet.server, capture, "test")
        trap.sync()
        assert fleet.server.images.get(frame.sha256) == frame.content
        fleet.server.images.delete(frame.sha256)


def test_real_firmware_applies_a_push_and_rolls_back_one_that_blinds_it(fleet, tmp_path):
    key = fleet.trap().key
    (tmp_path / "key.json").write_bytes(key.to_json())
    config = tmp_path / "trap.toml"
    config.write_text(
        'mode = "sticky"\ncamera.kind = "simulated"\nserver.credentials = "key.json"\n'
    )
    time = SimulatedClock(datetime(2026, 7, 1, 12, 1, tzinfo=UTC))
    fleet.start()

    def run_with(table):
        orders.push_settings(fleet.server, [fleet.row_of()], table, "test")
        firmware = Firmware(config, tmp_path / "firmware", time)
        firmware.run(time.now() + timedelta(minutes=5))
        return firmware.parts.settings

    assert run_with({"schedule": {"every": "1h"}}).schedule.every == "1h"
    settings = run_with({"camera": {"exposure_us": 10, "gain": 1}})
    assert (settings.camera.exposure_us, settings.schedule.every) == (None, "1h")
    assert states(fleet) == ["applied", "rolled_back"]
