"""A trap whose insects are patches of colour, and an encoder and heads that know those colours."""

import shutil
import socket
import threading
import zlib
from datetime import timedelta
from itertools import count

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import sync_playwright
from sqlmodel import select

from trapline.server.identify.models import Models
from trapline.server.identify.retraining import fit_wanted
from trapline.server.identify.worker import Identifier
from trapline.server.records import save_records
from trapline.server.sync.enrolment import enrol
from trapline.server.tables import COUNTED, IndividualRow
from trapline.server.traps import series_id_of, trap_named
from trapline.server.web.gate import SESSION_COOKIE
from trapline.shared.identification.classifier import Classifier
from trapline.shared.identification.encoder import embedding_width, square
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.fitting import Example
from trapline.shared.identification.labels import Label
from trapline.shared.identification.training import train
from trapline.shared.records import Capture, Crop, Individual, Waypoint
from trapline.shared.vision.picture import encode_jpeg

NOCTUA = {"order": "Lepidoptera", "family": "Noctuidae", "genus": "Noctua"}
COLOURS = {
    "debris": (0, 0, 0),
    "fly": (0, 0, 200),
    "Noctua comes": (200, 0, 0),
    "Noctua pronuba": (200, 200, 0),
    "stranger": (200, 0, 200),  # a moth that no head knows
    "thrips": (0, 200, 0),
}


def crop_of(kind, seed):
    grain = np.random.default_rng(seed).integers(0, 30, (12, 12, 1))
    return (np.array(COLOURS[kind]) + grain).astype(np.uint8)


class ColourEncoder:
    """Each colour has a direction of its own, and moths, which are all blue, share one more."""

    def __init__(self):
        self.views = 0

    def __call__(self, views):
        self.views += len(views)
        rows = []
        for view in views:
            bits = (view[::16, ::16].mean(axis=(0, 1)) > 100).tolist()
            row = self._direction(bits) + bits[0] * self._direction([7])
            rows.append(row + self._direction([zlib.crc32(view[::16, ::16].tobytes())]))
        return np.array(rows, np.float16)

    @staticmethod
    def _direction(seed):
        return np.random.default_rng([*map(int, seed), 1]).normal(size=embedding_width(SMALL))


def fitted(name, kinds_of, scope=""):
    encode = ColourEncoder()
    examples = [
        Example(label.name, f"{kind} {n}", encode([square(crop_of(kind, 10_000 + n))]))
        for label, kinds in kinds_of
        for kind in kinds
        for n in range(8)
    ]
    trained = train(examples, [label for label, _ in kinds_of], SMALL, scope=scope)
    return Classifier(name, trained.settings, trained.head)


@pytest.fixture(scope="session")
def first_stages():
    species = ["Noctua comes", "Noctua pronuba"]
    groups = [
        (Label("debris"), ["debris"]),
        (Label("fly", {"order": "Diptera"}), ["fly"]),
        (Label("moth", {"order": "Lepidoptera"}), [*species, "stranger"]),
    ]
    moths = [(Label(name, NOCTUA | {"species": name}), [name]) for name in species]
    return [fitted("groups", groups), fitted("species", moths, "Lepidoptera")]


class Site:
    """One trap on the server, with the server's background work at the test's command."""

    def __init__(self, server, stages, name="wood", mode="moth"):
        self.server, self.name, self.mode = server, name, mode
        self.encoder = ColourEncoder()
        self.installed = True
        self.models = Models(server, stages, lambda *_: self.encoder if self.installed else None)
        self._identifier = Identifier(server, self.models)
        self._numbers = count(1000)
        self._start = server.clock() - timedelta(days=30)
        enrol(server, name)

    def time_of(self, capture):
        """Ten captures a night."""
        return self._start + timedelta(days=capture // 10, hours=10, minutes=capture % 10)

    def send(self, *records, epoch="e"):
        with self.server.database.write() as db:
            trap = trap_named(db, self.name)
            trap.mode = self.mode
            save_records(db, trap, series_id_of(db, trap.id, epoch, self.server.clock()), records)

    def capture(self, number, **fields):
        time = self.time_of(number)
        return Capture(number=number, mode=self.mode, time=time, time_source="ntp", **fields)

    def insect(self, kind, first=0, last=None, left=None, **fields):
        number = next(self._numbers)
        last = first if last is None else last
        box = (number % 1000 * 50 if left is None else left, 100, 40, 40)
        sha256 = self.server.images.put(encode_jpeg(crop_of(kind, number), 95))
        seen = {"first_capture": first, "first_seen": self.time_of(first), "last_capture": last}
        seen |= {"track": (Waypoint(first, box),), "crops": (Crop(first, box, sha256),)}
        return Individual(
            number=number, mode=self.mode, last_seen=self.time_of(last), **seen | fields
        )

    def catch(self, *insects):
        """Sends them, or one of each kind that is named, and gives their ids."""
        records = [self.insect(one) if isinstance(one, str) else one for one in insects]
        self.send(*records)
        self.work()
        with self.server.database.read() as db:
            query = select(IndividualRow.number, IndividualRow.id).order_by(IndividualRow.id)
            ids = dict(db.exec(query).all())
        return [ids[record.number] for record in records]

    def work(self):
        while self._identifier.work_once() + fit_wanted(self.server, self.models):
            pass

    def row(self, individual_id):
        with self.server.database.read() as db:
            return db.get(IndividualRow, individual_id)

    def counted(self):
        """The names of the catch."""
        with self.server.database.read() as db:
            return sorted(db.exec(select(IndividualRow.taxon).where(COUNTED)))


@pytest.fixture
def new_site(server, first_stages):
    return lambda **options: Site(server, first_stages, **options)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def decide(client):
    def post(do, ids, status=201, **fields):
        answer = client.post("/api/review/actions", json={"do": do, "ids": ids, **fields})
        assert answer.status_code == status, answer.text
        return answer.json()

    return post


@pytest.fixture
def undo(client):
    return lambda action: client.post(f"/api/review/actions/{action['id']}/undo").raise_for_status()


@pytest.fixture
def browse(app, client):
    """Opens a path in Chromium, as the admin. A script's error fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    web = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    thread = threading.Thread(target=web.run, args=([listener],))
    thread.start()
    errors = []
    try:
        with sync_playwright() as playwright:
            context = playwright.chromium.launch(executable_path=chromium).new_context()
            context.set_default_timeout(120_000)
            session = {"name": SESSION_COOKIE, "value": client.cookies[SESSION_COOKIE]}
            context.add_cookies([session | {"url": address}])
            page = context.new_page()
            page.on("pageerror", lambda error: errors.append(error))

            def go(path):
                page.goto(address + path)
                return page

            yield go
    finally:
        web.should_exit = True
        thread.join()
    assert not errors
