"""CPU time to relabel a season from kept embeddings, and to review it.

    python benchmarks/identification/server.py [INDIVIDUALS …]

The individuals are made up, and their embeddings are noise round the species head's prototypes.
"""

import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from sqlalchemy import insert

from trapline.server.access.accounts import add_user
from trapline.server.access.links import login_link
from trapline.server.context import Server
from trapline.server.identify.models import Models
from trapline.server.identify.specimens import key_of
from trapline.server.identify.tables import Embedding
from trapline.server.identify.worker import Identifier
from trapline.server.records import save_records
from trapline.server.sync.enrolment import enrol
from trapline.server.traps import series_id_of, trap_named
from trapline.server.web.app import create_app
from trapline.server.web.gate import SESSION_COOKIE, csrf_token
from trapline.shared.identification.classifier import MOTH_SPECIES, bundled
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.records import Crop, Individual, Waypoint

START = datetime(2026, 5, 1, tzinfo=UTC)


def fill(server: Server, count: int) -> None:
    head, random = bundled(MOTH_SPECIES).model, np.random.default_rng(0)
    looks = head.prototypes @ np.linalg.pinv(head.projection) * 40
    enrol(server, "wood")
    for first in range(0, count, 2500):
        numbers, box = range(first, min(first + 2500, count)), (10, 10, 90, 90)
        standard = looks[random.integers(len(looks), size=len(numbers))]
        standard += random.standard_normal(standard.shape, np.float32)
        vectors = (standard * head.spread + head.centre).astype("<f2")
        moths = [
            Individual(
                number=n, mode="moth", first_capture=n, last_capture=n,
                first_seen=START + timedelta(minutes=n), last_seen=START + timedelta(minutes=n),
                track=(Waypoint(n, box),), crops=(Crop(n, box, "0" * 64),),
            )
            for n in numbers
        ]  # fmt: skip
        kept = [
            {"individual_id": n + 1, "encoder": key_of(SMALL), "vector": vector.tobytes()}
            for n, vector in zip(numbers, vectors, strict=True)
        ]
        with server.database.write() as db:
            trap = trap_named(db, "wood")
            trap.mode = "moth"
            save_records(db, trap, series_id_of(db, trap.id, "e", START), moths)
            db.execute(insert(Embedding), kept)


def cpu_s(work, times: int = 1) -> float:
    spans = []
    for _ in range(times):
        start = time.process_time()
        work()
        spans.append(time.process_time() - start)
    return min(spans)


def measure(server: Server, count: int) -> dict[str, float]:
    fill(server, count)
    identifier = Identifier(server, Models(server, open_encoder=lambda *_: NotImplemented))
    with server.database.write() as db:
        add_user(db, "admin", "admin")
    client = TestClient(create_app(server))
    client.get(login_link(server, "", "admin"), follow_redirects=False)
    client.headers["x-csrf-token"] = csrf_token(client.cookies[SESSION_COOKIE])

    def work() -> None:
        while identifier.work_once():
            pass

    def page(path: str) -> float:
        return cpu_s(lambda: client.get(path).raise_for_status(), 3)

    times = {"Take up new individuals and label them": cpu_s(work)}
    half = "\n".join(label.name for label in bundled(MOTH_SPECIES).settings.labels[::2])
    sent = {"data": {"traps": ["wood"]}, "files": {"file": ("half.csv", half.encode())}}
    client.post("/api/identification/checklist", **sent).raise_for_status()
    times["Relabel them all"] = cpu_s(work)
    times["Open the grid, by doubt"] = page("/review")
    times["Open the grid, by likeness"] = page("/review?sort=likeness")
    times["Search the taxonomy"] = page("/api/review/taxa?text=noc")
    wish = {"do": "name", "ids": list(range(1, 101)), "name": "Noctua comes"}
    times["Name a hundred"] = cpu_s(
        lambda: client.post("/api/review/actions", json=wish).raise_for_status()
    )
    return times


def main() -> None:
    counts = [int(count) for count in sys.argv[1:]] or [7500, 75_000]
    columns = []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder, Server.open(Path(folder)) as server:
            columns.append(measure(server, count))
    print("| Individuals |", " | ".join(f"{count:,}" for count in counts), "|")
    print("|---" * (1 + len(counts)) + "|")
    for task in columns[0]:
        print(f"| {task} |", " | ".join(f"{times[task]:.2f} s" for times in columns), "|")


if __name__ == "__main__":
    main()
