from datetime import timedelta
from itertools import count

import numpy as np
import pytest
from sqlmodel import update

from trapline.server.records import save_records
from trapline.server.sync.enrolment import enrol
from trapline.server.tables import IndividualRow, Trap
from trapline.server.taxa import learn
from trapline.server.traps import series_id_of, trap_named
from trapline.shared.health import Health, Setup
from trapline.shared.records import Capture, Crop, Individual, Waypoint
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from
from trapline.shared.vision.picture import encode_jpeg

PARIS = {"latitude": 48.85, "longitude": 2.35, "timezone": "Europe/Paris"}
NOCTUA = {"order": "Lepidoptera", "family": "Noctuidae", "genus": "Noctua"}


class Reporter:
    """Stands for a trap: it puts records on the server as ingest would."""

    def __init__(self, server, name, mode="sticky", group="", since=None, **settings):
        self.server, self.name, self.mode = server, name, mode
        self.numbers = count()
        self.card = None
        self.picture = server.images.put(encode_jpeg(np.full((300, 400, 3), 200, np.uint8)))
        enrol(server, name, group)
        with server.database.read() as db:
            self.id = trap_named(db, name).id
        settings = TrapSettings.model_validate({"mode": mode, "site": PARIS} | settings)
        self.send(
            Setup(**self._stamp(since), software="0.1.0", settings_json=settings.model_dump_json())
        )

    def _stamp(self, time):
        time = time or self.server.clock()
        return {"number": next(self.numbers), "time": time, "time_source": "ntp"}

    def send(self, *records):
        with self.server.database.write() as db:
            trap = db.get(Trap, self.id)
            trap.last_contact = self.server.clock()
            save_records(db, trap, series_id_of(db, trap.id, "e", trap.last_contact), records)

    def call(self, time=None, **health):
        self.send(Health(**self._stamp(time), **health))

    def capture(self, time=None, pictured=True, **fields):
        stamp = self._stamp(time)
        if self.mode == "sticky" and self.card is None:
            self.card = stamp["number"]
        size = {"width": 400, "height": 300, "preview_sha256": self.picture if pictured else None}
        capture = Capture(**stamp, **size, mode=self.mode, card=self.card, **fields)
        self.send(capture)
        return capture

    def catch(self, capture, taxon="", **fields):
        number = next(self.numbers)
        box = (20 + number * 37 % 340, 20 + number * 53 % 240, 30, 20)
        seen = {"first_capture": capture.number, "first_seen": capture.time}
        seen |= {"last_capture": capture.number, "last_seen": capture.time, "present": True}
        seen |= {"track": (Waypoint(capture.number, box),), "card": capture.card}
        seen |= {"crops": (Crop(capture.number, box, self.picture),)}
        insect = Individual(number=number, mode=self.mode, **seen | fields)
        self.send(insect)
        self.change(insect, taxon=taxon)
        return insect

    def change(self, insect, **columns):
        with self.server.database.write() as db:
            own = update(IndividualRow).filter_by(trap_id=self.id, number=insect.number)
            db.exec(own.values(**columns))


@pytest.fixture
def reporter(server):
    with server.database.write() as db:
        species = ("Noctua comes", "Noctua pronuba")
        taxa = [taxon_from(NOCTUA | {"species": name}) for name in species]
        learn(db, Taxonomy(taxa, {"Triphaena comes": "Noctua comes"}))
    return lambda *arguments, **options: Reporter(server, *arguments, **options)


@pytest.fixture
def fleet(reporter, clock):
    """A trap of each mode. Each has a catch, then an empty day, then a dead one, then a catch."""
    start = clock() - timedelta(days=4, hours=-9)  # 23:00 on 27 June in Paris
    traps = {mode: reporter(mode, mode, "farm", start) for mode in ("sticky", "moth", "duct")}
    for mode, trap in traps.items():
        passage = {"direction": "forward", "sex": "female"} if mode == "duct" else {}
        for day, names in ((0, ["Noctua comes", "Noctua pronuba", ""]), (1, []), (3, ["Noctua"])):
            for minutes in (0, 20, 40):
                time = start + timedelta(days=day, minutes=minutes)
                capture = trap.capture(time)
                trap.call(time, temperature_c=18.0 + day, humidity_percent=60.0, battery_v=12.5)
            for name in names:
                trap.catch(capture, name, **passage)
    return traps
