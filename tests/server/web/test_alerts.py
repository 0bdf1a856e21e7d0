import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import get_args

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlmodel import update

from trapline.server.fleet.kinds import KINDS
from trapline.server.fleet.notices import deliver
from trapline.server.fleet.watch import update_alerts
from trapline.server.sync.set_aside import set_aside
from trapline.server.tables import Trap
from trapline.shared.health import Fault, FaultKind

NIGHTS = {"start": "19:00", "end": "05:00", "every": "1h"}  # it is 14:00 in Paris


@pytest.fixture
def alerts(server, client):
    def open_now():
        update_alerts(server)
        return sorted(alert["kind"] for alert in client.get("/api/alerts").json()["alerts"])

    return open_now


@pytest.fixture
def status(client):
    return lambda trap: client.get(f"/api/traps/{trap.id}").json()["status"]["label"]


def work(trap, clock, captures, **fields):
    for _ in range(captures):
        clock.advance(minutes=20)
        trap.capture(**fields)
        trap.call()


def test_a_trap_that_sleeps_by_day_is_asleep_and_then_late(reporter, clock, status, alerts):
    trap = reporter("wood", "moth", schedule=NIGHTS)
    trap.call(state="asleep")
    clock.advance(hours=4, minutes=59)
    assert (status(trap), alerts()) == ("Asleep until 19:00", [])
    clock.advance(minutes=31)
    assert (status(trap), alerts()) == ("30 min late", [])
    clock.advance(hours=1)
    assert alerts() == ["silent"]
    trap.capture()
    trap.call()
    assert (status(trap), alerts()) == ("Capturing", [])


def test_three_missed_captures_raise_an_alert_though_heartbeats_go_on(
    reporter, clock, status, alerts
):
    trap = reporter("oak")
    work(trap, clock, 1)
    clock.advance(minutes=45)
    trap.call()
    assert (status(trap), alerts()) == ("Capturing", [])
    clock.advance(minutes=20)
    trap.call()
    assert (status(trap), alerts()) == ("Not capturing", ["not_capturing"])
    clock.advance(hours=3)
    assert alerts() == ["not_capturing", "silent"]
    work(trap, clock, 1)
    assert alerts() == []


def test_a_trap_that_is_emptied_by_stick_is_never_late(server, reporter, clock, status, alerts):
    trap = reporter("far")
    trap.call(faults=(Fault("battery", "it is at 11.2 V"),))
    with server.database.write() as db:
        db.exec(update(Trap).values(last_contact=None))
    clock.advance(days=20)
    assert (status(trap), alerts()) == ("By stick, up to 1 Jul", ["battery"])


def test_a_trap_that_was_taken_in_is_not_missed(reporter, client, clock, status, alerts):
    trap = reporter("oak")
    work(trap, clock, 3)
    clock.advance(days=3)
    assert alerts() == ["silent"]
    stay = {"start": "2026-07-01T14:00", "end": "2026-07-01T15:10"}
    client.put("/api/traps/1/deployments/1", json=stay)
    assert (status(trap), alerts()) == ("Taken in", [])
    assert client.get("/api/traps/1/health").json()["expected"] == 4
    work(trap, clock, 1)
    assert status(trap) == "Capturing"


def test_each_fault_that_a_trap_reports_opens_and_closes_an_alert(reporter, client, alerts):
    trap, kinds = reporter("oak"), sorted(get_args(FaultKind))
    trap.call(faults=tuple(Fault(kind, "so it says") for kind in kinds))
    assert alerts() == alerts() == kinds
    assert client.get("/api/fleet").json()["need_a_visit"] == 1
    trap.call()
    assert alerts() == []
    assert len(client.get("/api/alerts?closed=true").json()["alerts"]) == len(kinds)


@pytest.mark.parametrize(("flaw", "kind"), [("fogged", "fogged"), ("dark", "lamp")])
def test_spoilt_pictures_raise_an_alert_only_if_they_last(reporter, clock, alerts, flaw, kind):
    trap = reporter("oak")
    work(trap, clock, 1)
    work(trap, clock, 2, unusable=flaw)
    assert alerts() == []
    work(trap, clock, 1, unusable=flaw)
    assert alerts() == [kind]
    work(trap, clock, 1)
    assert alerts() == []


def test_a_full_card_is_first_on_the_fleet_page_until_it_is_changed(
    reporter, clock, alerts, client
):
    trap = reporter("oak")
    work(trap, clock, 1, covered=0.3)
    assert alerts() == ["card_full"]
    page = client.get("/").text
    assert (
        page.index("1 trap needs a visit") < page.index("Bring a new card") < page.index("<table")
    )
    work(trap, clock, 1, covered=0.0)
    assert alerts() == []


def test_a_message_set_aside_is_an_alert_for_a_day(server, reporter, clock, alerts):
    trap = reporter("oak")
    with server.database.write() as db:
        set_aside(db, trap.id, "it is badly signed", clock())
    assert alerts() == ["set_aside"]
    clock.advance(days=1)
    work(trap, clock, 1)
    assert alerts() == []


def test_a_pest_threshold_counts_a_taxon_at_one_trap_in_its_period(reporter, client, clock, alerts):
    oak, ash = reporter("oak"), reporter("ash")
    rule = {"taxon": "noctuidae", "count": 3, "days": 2}
    assert client.post("/api/thresholds", json=rule).json()["taxon"] == "Noctuidae"
    assert client.post("/api/thresholds", json=rule | {"taxon": "Noctuidea"}).status_code == 400
    old, new = oak.capture(clock() - timedelta(hours=49)), oak.capture()
    for capture, name in ((old, "Noctua"), (new, "Noctua comes"), (new, "Noctua"), (new, "")):
        oak.catch(capture, name)
    ash.catch(ash.capture(), "Noctua")
    assert alerts() == []
    third = oak.catch(new, "Noctua pronuba")
    assert alerts() == ["threshold"]
    assert "3 Noctuidae in 2 days" in client.get("/alerts").text
    oak.change(third, dismissed=True)
    assert alerts() == []


@pytest.fixture
def inbox(client):
    """A web hook on loopback, added as a channel."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if hook.status == 200:
                hook.messages.append((message["title"], message["message"]))
            self.send_response(hook.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        hook.messages, hook.status = [], 200
        threading.Thread(target=hook.serve_forever, args=[0.01], daemon=True).start()
        url = f"json://ann:hunter2@127.0.0.1:{hook.server_port}"
        assert client.post("/api/channels", json={"url": url}).status_code == 201
        yield hook
        hook.shutdown()


def test_an_alert_goes_out_once_when_it_opens_and_once_when_it_closes(
    server, reporter, alerts, inbox, client
):
    trap = reporter("oak")
    for faults in [(Fault("battery", "it is at 11.2 V"),)] * 2 + [()] * 2:
        trap.call(faults=faults)
        alerts()
        deliver(server)
    assert inbox.messages == [
        ("oak: Battery low", "It is at 11.2 V. Bring a charged battery."),
        ("oak: Battery low (over)", "This alert has closed."),
    ]
    assert "hunter2" not in client.get("/api/channels").text + client.get("/alerts/rules").text


def test_alerts_wait_for_a_channel_that_is_down(server, reporter, alerts, inbox, client, clock):
    inbox.status = 503
    reporter("oak").call(faults=(Fault("disk", "20 MB are free"), Fault("clock", "it is stale")))
    alerts()
    deliver(server)
    assert client.get("/api/channels").json()[0]["failing_since"]
    assert client.post("/api/channels/1/test").status_code == 400
    inbox.status = 200
    clock.advance(minutes=5)
    deliver(server)
    ((_, body),) = inbox.messages
    assert "Disk nearly full" in body and "Clock not set" in body
    assert client.get("/api/channels").json()[0]["failing_since"] is None


def test_metrics_and_the_health_check(client, fleet, alerts):
    fleet["moth"].call(battery_v=11.5, faults=(Fault("battery", "low"),))
    alerts()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["trapline_trap_individuals", "sticky"] == 4
    assert samples["trapline_trap_battery_volts", "moth"] == 11.5
    assert samples["trapline_open_alerts", "battery"] == 1
    assert sum(key[0] == "trapline_open_alerts" for key in samples) == len(KINDS)
    client.cookies.clear()
    assert client.get("/metrics").status_code == 401
    assert client.get("/healthz").json() == {"status": "ok"}
