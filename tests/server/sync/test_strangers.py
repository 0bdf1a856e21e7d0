"""Who is let in, and what each may do, on brokers that the tests start."""

import queue
from contextlib import contextmanager

import psutil
import pytest
from benchmarks.fleet.rig import (
    LOOPBACK,
    configure,
    drain,
    free_ports,
    ingesting,
    link_of,
    write_settings,
)
from msgspec.structs import replace

from trapline.device.sync.connection import Connection, LinkError
from trapline.server.broker.mosquitto import Mosquitto
from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol, revoke
from trapline.server.sync.waiting_line import WaitingLine
from trapline.shared.sync.envelope import MAX_ENVELOPE_BYTES, Envelope, seal
from trapline.shared.sync.messages import Hello
from trapline.shared.sync.mqtt import mqtt_client
from trapline.shared.sync.places import topic


@contextmanager
def logged_in(key, *subscriptions):
    client, inbox = mqtt_client(key.trap, key.password, key.authority), queue.Queue()
    client.on_message = lambda _, __, message: inbox.put(message)
    client.on_subscribe = lambda *_: inbox.put(None)
    client.on_connect = lambda *_: client.subscribe(
        [(name, 0) for name in (topic(key.trap, "down"), *subscriptions)]
    )
    client.connect(LOOPBACK, key.port)
    client.loop_start()
    inbox.get(timeout=120)

    def heard_before_a_reply():
        """The broker keeps each client's order, so what was sent earlier has been dealt with."""
        client.publish(topic(key.trap, "up"), seal(key.trap, key.key, Hello(store="0" * 16)))
        heard = []
        while (message := inbox.get(timeout=120)).topic != topic(key.trap, "down"):
            heard.append(message.topic)
        assert Envelope.parse(message.payload).open_down(key.key)
        return heard

    try:
        yield client, heard_before_a_reply
    finally:
        client.disconnect()
        client.loop_stop()


def test_the_broker_listens_only_where_the_settings_say(fleet):
    broker = fleet.server.settings.broker
    with Mosquitto(fleet.server) as mosquitto:
        sockets = psutil.Process(mosquitto.process.pid).net_connections()
    listening = {tuple(one.laddr) for one in sockets if one.status == psutil.CONN_LISTEN}
    assert listening == {(LOOPBACK, broker.port), (LOOPBACK, broker.local_port)}


def test_one_trap_can_neither_read_nor_write_as_another(fleet):
    north, south = fleet.trap("north").live(4), fleet.trap("south")
    fleet.start()
    records = next(north.store.outbox.record_batches(10**5))
    wishes = "#", "trapline/+/up", topic("north", "down"), "$share/all/trapline/+/up", "$SYS/#"
    with logged_in(south.key, *wishes) as (client, heard), logged_in(north.key) as (_, north_heard):
        # Even with north's signing key, the broker does not let south speak on north's topics.
        client.publish(topic("north", "up"), seal("north", north.key.key, records))
        client.publish(topic("north", "down"), b"an order")
        client.publish(topic("south", "up"), seal("north", south.key.key, records))
        assert heard() == []
        assert north_heard() == []
        assert fleet.rows("north")["capture"] == fleet.rows("south")["capture"] == []
        assert "another trap's name" in fleet.reasons()

        north.sync()
        assert heard() == []
    assert len(fleet.rows("north")["capture"]) == 4


def test_bad_envelopes_are_set_aside_with_reasons_and_block_nothing(fleet):
    trap = fleet.trap().live(2)
    fleet.start()
    good = seal("north", trap.key.key, Hello(store="0" * 16))
    bad = {
        "not a trapline envelope": b"hello",
        "larger than 1,000,000 bytes": good + bytes(MAX_ENVELOPE_BYTES),
        "signature is wrong": seal("north", b"another key", Hello(store="0" * 16)),
        "of version 2": good[:2] + b"\2" + good[3:],
        "malformed": seal("north", trap.key.key, Hello(store="no token")),
    }
    with logged_in(trap.key) as (client, heard):
        for reason, envelope in bad.items():
            client.publish(topic("north", "up"), envelope)
            heard()
            assert reason in fleet.reasons()
    assert trap.sync().backlog() == (0, 0)


def test_a_trap_is_let_in_while_the_server_runs_and_shut_out_when_revoked(fleet):
    fleet.start()
    trap = fleet.trap().live(2).sync()
    connected = Connection(trap.key, 120)

    revoke(fleet.server, "north")
    with pytest.raises(LinkError, match="was lost"):
        connected.receive(float("inf"))
    assert "was it revoked?" in trap.live(4).link().sync_once(120).problem
    assert len(fleet.rows()["capture"]) == 2

    old, trap.key = trap.key, enrol(fleet.server, "north", replace=True)
    trap.sync()
    assert len(fleet.rows()["capture"]) == 4
    assert "refuses this trap" in trap.link(old).sync_once(120).problem


def test_a_trap_trusts_only_its_own_server(fleet, tmp_path):
    trap = fleet.trap().live(1)
    with Server.open(configure(tmp_path / "another")) as another:
        foreign = enrol(another, "north").authority
    fleet.start()

    for key in (replace(trap.key, authority=foreign), replace(trap.key, host="localhost")):
        assert "is not this trap's server" in trap.link(key).sync_once(120).problem
    for key in (replace(trap.key, secret="0" * 64), replace(trap.key, trap="stranger")):
        assert "refuses this trap" in trap.link(key).sync_once(120).problem
    assert fleet.rows()["capture"] == []


def test_the_embedded_broker_keeps_traps_apart_too(offline, server_without_address):
    server = server_without_address
    with ingesting(server):
        north, south = enrol(server, "north"), enrol(server, "south")
        trap = offline.card("north", north).live(2)
        with logged_in(south, "#", topic("north", "down")) as (_, heard):
            drain(trap.link())
            assert heard() == []
        stranger = link_of(trap.store, replace(north, secret="0" * 64))
        assert not stranger.sync_once(120).reached


@pytest.fixture
def server_without_address(tmp_path):
    data = write_settings(tmp_path / "local", broker={"local_port": free_ports(1)[0]})
    with Server.open(data) as server:
        yield server


def test_a_trap_that_floods_the_server_delays_no_other():
    line = WaitingLine()
    for number in range(1000):
        line.join("loud", b"%d" % number)
    line.join("quiet", b"mine")

    taken = [(trap, envelope) for _, (trap, envelope, _) in zip(range(5), line, strict=False)]
    assert taken == [
        ("loud", b"996"),
        ("quiet", b"mine"),
        *[("loud", b"99%d" % n) for n in (7, 8, 9)],
    ]
