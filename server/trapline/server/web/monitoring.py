"""For the machines that watch this one: a health check, and metrics for Prometheus."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy.exc import DBAPIError
from sqlmodel import col, select

from trapline.server.context import Server
from trapline.server.fleet.kinds import KINDS
from trapline.server.fleet.observations import Observation, observe
from trapline.server.fleet.status import State, status_of
from trapline.server.fleet.tables import Alert
from trapline.server.tables import Trap
from trapline.server.tallies.tables import TrapCatch
from trapline.server.web.dependencies import TheServer

router = APIRouter()


def _reading(name: str, scale: float = 1) -> Callable[[Observation], float | None]:
    def read(seen: Observation) -> float | None:
        value: float | None = getattr(seen.health, name) if seen.health else None
        return None if value is None else value * scale

    return read


_PER_TRAP: dict[str, tuple[str, Callable[[Observation], float | None]]] = {
    "last_contact_timestamp_seconds": (
        "When the trap last called",
        lambda seen: seen.trap.last_contact.timestamp() if seen.trap.last_contact else None,
    ),
    "last_capture_timestamp_seconds": (
        "When it last took a scheduled picture",
        lambda seen: seen.last_capture.timestamp() if seen.last_capture else None,
    ),
    "backlog_records": ("Records that it has yet to send", lambda seen: seen.trap.backlog_records),
    "backlog_bytes": ("Bytes that it has yet to send", lambda seen: seen.trap.backlog_bytes),
    "battery_volts": ("Its battery", _reading("battery_v")),
    "disk_free_bytes": ("Room on its disk", _reading("disk_free_mb", 1e6)),
    "temperature_celsius": ("The air's temperature", _reading("temperature_c")),
    "humidity_ratio": ("The air's relative humidity", _reading("humidity_percent", 0.01)),
}


@router.get("/healthz")
def health_check(server: TheServer) -> Response:
    """Open to all, so it says nothing but whether the database answers."""
    try:
        with server.database.read() as db:
            db.exec(select(Trap.id).limit(1)).first()
    except DBAPIError:
        return JSONResponse({"status": "the database does not answer"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics")
def metrics(server: TheServer) -> Response:
    return Response(generate_latest(_FleetMetrics(server)), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _FleetMetrics:
    """Read from the database, so that any of several servers gives the same."""

    server: Server

    def collect(self) -> Iterator[Metric]:
        now = self.server.clock()
        with self.server.database.read() as db:
            traps = observe(db, db.exec(select(Trap.id)).all(), now)
            alerts = Counter(db.exec(select(Alert.kind).where(col(Alert.closed_at).is_(None))))
            catches = dict(db.exec(select(TrapCatch.trap_id, TrapCatch.individuals)).all())
        states = Counter(status_of(seen, now).state for seen in traps)
        yield _gauge(
            "traps", "Traps in each state", "state", {s: states[s] for s in get_args(State)}
        )
        yield _gauge(
            "open_alerts", "Open alerts of each kind", "kind", {k: alerts[k] for k in KINDS}
        )
        counts = {seen.trap.name: catches.get(seen.trap.id, 0) for seen in traps}
        yield _gauge("trap_individuals", "All that it has counted", "trap", counts)
        for name, (about, read) in _PER_TRAP.items():
            yield _gauge(
                f"trap_{name}", about, "trap", {seen.trap.name: read(seen) for seen in traps}
            )


def _gauge(name: str, about: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"trapline_{name}", about, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family
