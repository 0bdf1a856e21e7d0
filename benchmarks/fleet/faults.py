"""Faults spread over traps, broker and server must leave the records of an undisturbed run.

    python -m benchmarks.fleet.faults [FAULTS] [SEED] [MOST_MINUTES]

Two traps (the real store and link, with made-up records), Mosquitto with TLS, and ingest each run
in a process of their own. Each fault strikes at a random moment just after new work is released.
A full disk is a file-size limit of zero, which makes every write fail.
"""

import logging
import os
import signal
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.fleet import season
from benchmarks.fleet.rig import (
    LOOPBACK,
    Relay,
    configure,
    drain,
    ingesting,
    link_of,
    rows_of,
    wait_until,
)
from benchmarks.fleet.victims import FRAME_BYTES, Victim, processes, run_ingest, run_trap

from trapline.device.store.store import Store
from trapline.server.broker.access import SERVER_USER, server_password
from trapline.server.broker.mosquitto import Mosquitto
from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol
from trapline.shared.sync.mqtt import mqtt_client
from trapline.shared.sync.places import topic

TRAPS = ("north", "south")
STEPS_A_FAULT = 2
_STUCK_S = 400


class Echo:
    """Hears the envelopes that go one way, and can send them all again."""

    def __init__(self, port, hearer, speaker, heard):
        self.envelopes = deque(maxlen=60)
        self._clients = [mqtt_client(*login, None) for login in (hearer, speaker)]
        ear = self._clients[0]
        ear.on_connect = lambda *_: ear.subscribe(heard)
        ear.on_message = lambda _, __, message: self.envelopes.append(message.payload)
        self._topic = heard
        for client in self._clients:
            client.reconnect_delay_set(0.1, 0.2)
            client.connect(LOOPBACK, port)
            client.loop_start()

    def send(self, envelopes):
        for envelope in envelopes:
            self._clients[1].publish(self._topic, envelope)

    def close(self):
        for client in self._clients:
            client.disconnect()
        for client in self._clients:
            client.loop_stop()


class Fleet:
    def __init__(self, stack, folder, seed):
        self.random = Random(seed)
        self.server = server = stack.enter_context(Server.open(configure(folder / "server")))
        keys = [enrol(server, name) for name in TRAPS]
        self.broker = stack.enter_context(Mosquitto(server))
        self.relay = stack.enter_context(closing(Relay(server.settings.broker.port)))
        self.released = processes.RawValue("i", 0)
        self.drained = [processes.RawValue("i", 0) for _ in TRAPS]
        self.ingest = Victim(run_ingest, server.data)
        self.traps = [
            Victim(run_trap, folder / key.trap, self.relay.route(key), self.released, drained)
            for key, drained in zip(keys, self.drained, strict=True)
        ]
        for victim in (self.ingest, *self.traps):
            stack.callback(victim.kill)
        own, self.echoes = (SERVER_USER, server_password(server)), []
        for key in keys:
            trap = key.trap, key.password
            for hearer, speaker, way in ((own, trap, "up"), (trap, own, "down")):
                echo = Echo(self.broker.port, hearer, speaker, topic(key.trap, way))
                self.echoes.append(stack.enter_context(closing(echo)))

    def lag(self):
        """How many steps the slower trap is from having sent all."""
        if not self.ingest.process.is_alive():  # a full disk kept it from starting
            self.ingest.start()
        return self.released.value - min(drained.value for drained in self.drained)

    def pause(self, longest_s=0.05):
        time.sleep(self.random.uniform(0, longest_s))

    def trap_killed(self):
        self._restart(self.random.choice(self.traps))

    def server_killed(self):
        self._restart(self.ingest)

    def broker_killed(self):
        self.broker.process.kill()
        self.broker.process.wait()
        self.broker.tend()

    def broker_queue_lost(self):
        """It takes in envelopes that the server is not reading, and dies with them."""
        os.kill(self.ingest.process.pid, signal.SIGSTOP)
        self.pause(0.1)
        self.broker_killed()
        self._restart(self.ingest)

    def link_cut(self):
        self.relay.cut()

    def link_cut_within_a_message(self):
        self.relay.cut_at = self.relay.bytes + self.random.randrange(20_000)

    def messages_repeated(self):
        for echo in self.echoes:
            echo.send(list(echo.envelopes)[-3:])

    def messages_reordered(self):
        for echo in self.echoes:
            old = list(echo.envelopes)
            echo.send(self.random.sample(old, min(len(old), 4)))

    def trap_disk_full(self):
        self._fill_disk(self.random.choice(self.traps))

    def server_disk_full(self):
        self._fill_disk(self.ingest)

    def _fill_disk(self, victim):
        victim.limit_files(0)
        self.released.value += 1
        self.pause(0.15)
        victim.limit_files(-1)

    def _restart(self, victim):
        victim.kill()
        victim.start()


FAULTS = (
    "trap_killed",
    "server_killed",
    "broker_killed",
    "broker_queue_lost",
    "link_cut",
    "link_cut_within_a_message",
    "messages_repeated",
    "messages_reordered",
    "trap_disk_full",
    "server_disk_full",
)


class Comparison(NamedTuple):
    kinds: Counter
    rows: dict
    right_rows: dict
    images: set
    right_images: set
    reported_dropped: int


def disturbed(folder, faults, seed, minutes):
    """The rows of each trap, the images, how many steps were taken, and the faults by kind."""
    with ExitStack() as stack:
        fleet = Fleet(stack, folder, seed)
        plan = [FAULTS[number % len(FAULTS)] for number in range(faults)]
        fleet.random.shuffle(plan)
        struck, deadline = Counter(), time.monotonic() + 60 * minutes
        for fault in takewhile(lambda _: time.monotonic() < deadline, plan):
            # Faults may overlap, but the fleet must be seen to move, or they would strike nothing.
            wait_until(lambda: fleet.lag() <= 2 * STEPS_A_FAULT, _STUCK_S, every_s=0.02)
            fleet.released.value += STEPS_A_FAULT
            fleet.pause()
            getattr(fleet, fault)()
            struck[fault] += 1
        wait_until(lambda: not fleet.lag(), _STUCK_S)
        return *_state(fleet.server), fleet.released.value, struck


def undisturbed(folder, steps):
    with Server.open(configure(folder / "server")) as server:
        keys = [enrol(server, name) for name in TRAPS]
        with ingesting(server):
            for key in keys:
                with closing(Store(folder / key.trap)) as store:
                    season.live(store, key.trap, steps, FRAME_BYTES, at_once=100)
                    with closing(link_of(store, key)) as link:
                        drain(link)
        return _state(server)


def _state(server):
    return {name: rows_of(server, name) for name in TRAPS}, set(server.images)


def compare(folder, faults, seed, minutes=60):
    rows, images, steps, kinds = disturbed(folder / "a", faults, seed, minutes)
    right_rows, right_images = undisturbed(folder / "b", steps)
    reported = 0
    for name in TRAPS:
        with closing(Store(folder / "a" / name)) as store:
            reported += store.dropped_images
    return Comparison(kinds, rows, right_rows, images, right_images, reported)


def main(faults=1000, seed=1, minutes=60):
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        result = compare(Path(folder), faults, seed, minutes)
    for kind in FAULTS:
        print(f"{kind.replace('_', ' '):28} {result.kinds[kind]:5}")
    print(f"{'faults in all':28} {result.kinds.total():5}")
    count = sum(len(table) for tables in result.right_rows.values() for table in tables.values())
    same, lost = result.rows == result.right_rows, len(result.right_images - result.images)
    print(f"{count:,} records; the same as undisturbed: {same}")
    print(f"{len(result.right_images):,} images; given up by traps with a full disk: ", end="")
    print(f"{result.reported_dropped}; missing from the server: {lost}")
    sys.exit(not same or lost > result.reported_dropped)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
