import base64
import re
from datetime import timedelta

import pytest
from sqlmodel import select

from trapline.server.sync.enrolment import trap_secrets
from trapline.server.sync.greeting import welcome
from trapline.server.sync.set_aside import set_aside
from trapline.server.sync.tables import OrderRow
from trapline.server.tables import Trap
from trapline.shared.bundle import Bundle
from trapline.shared.sync.credentials import Credentials
from trapline.shared.sync.messages import Answer, Hello


def secrets_of(server):
    with server.database.read() as db:
        return trap_secrets(db)


def answer(trap, state, detail=""):
    """The trap calls, and says what became of the last thing that it was sent."""
    with trap.server.database.write() as db:
        orders = db.exec(select(OrderRow).filter_by(trap_id=trap.id).order_by(OrderRow.id)).all()
        hello = Hello(store="e", answers=(Answer(orders[-1].token, state, detail),))
        welcome(db, db.get(Trap, trap.id), hello, trap.server.clock(), live=True)


def test_the_page_gives_a_key_file_that_a_trap_can_load(client, server, tmp_path):
    page = client.post("/enrol", data={"name": "oak-1", "address": "traps.example.org"}).text
    (tmp_path / "key").write_bytes(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))
    key = Credentials.load(tmp_path / "key")
    assert (key.host, key.secret) == ("traps.example.org", secrets_of(server)["oak-1"])
    assert "BEGIN CERTIFICATE" in key.authority
    assert "start it again" in page
    assert 'name="address"' not in client.get("/enrol").text
    assert key.secret not in client.get("/traps/1/manage").text + client.get("/api/traps/1").text


def test_a_key_that_only_this_machine_can_use_says_so(client):
    assert client.post("/api/traps", json={"name": "a"}).json()["local_only"]
    assert not client.post("/api/traps", json={"name": "b", "usb_only": True}).json()["local_only"]


@pytest.mark.parametrize("name", ["", "../a", "a b", "Taken"])
def test_a_bad_name_adds_no_trap(client, name):
    client.post("/api/traps", json={"name": "taken"})
    assert client.post("/api/traps", json={"name": name}).status_code == 400
    assert client.get("/api/traps").json()["total"] == 1


def test_a_revoked_trap_keeps_its_records_and_can_be_let_back_in(client, server, fleet):
    path, old = f"/api/traps/{fleet['moth'].id}", secrets_of(server)["moth"]
    client.post(f"{path}/revoke")
    trap = client.get(path).json()
    assert (trap["status"]["state"], trap["individuals"]) == ("revoked", 4)
    assert "moth" not in secrets_of(server)
    command = {"target": "moth", "command": "capture_now"}
    assert client.post("/api/orders/command", json=command).status_code == 400
    new = client.post(f"{path}/key", json={}).json()["file"]["secret"]
    assert secrets_of(server)["moth"] == new != old


def test_moving_a_trap_leaves_its_past_where_it_was(client, fleet):
    path = f"/traps/{fleet['sticky'].id}"
    before = client.get(f"/api{path}/catch").json()["days"]
    move = {
        "start": "2026-07-01T20:00",
        "end": "",
        "timezone": "Asia/Tokyo",
        "place": "Kyoto",
        "lure": "",
    }
    client.post(f"{path}/deployments", data=move)
    new, old = client.get(f"/api{path}/deployments").json()
    assert (new["start"], old["end"]) == ("2026-07-01T20:00:00+09:00", "2026-07-01T13:00:00+02:00")
    after = client.get(f"/api{path}/catch").json()["days"]
    assert [day["individuals"] for day in after] == [day["individuals"] for day in before]
    first_seen = client.get("/api/individuals?trap=1").json()["individuals"][0]["first_seen"]
    assert first_seen == "2026-06-30T23:40:00+02:00"
    client.delete(f"/api{path}/deployments/{new['id']}")
    assert client.get(f"/api{path}").json()["timezone"] == "Europe/Paris"


def test_a_deployment_that_cannot_be_is_refused_by_name(client, fleet):
    def refusal(**fields):
        placing = {"start": "2026-07-01T06:00"} | fields
        return client.post("/api/traps/1/deployments", json=placing).json()["detail"]

    assert "Mars/Olympus" in refusal(timezone="Mars/Olympus")
    assert "both latitude and longitude" in refusal(latitude=1)
    assert "end after it starts" in refusal(end="2026-06-01T06:00")
    other = client.get("/api/traps/2/deployments").json()[0]["id"]
    assert client.delete(f"/api/traps/1/deployments/{other}").status_code == 404


def test_a_groups_schedule_adds_to_what_each_trap_was_sent(client, fleet):
    own = {"target": "moth", "toml": "[counting]\nthreshold = 0.6"}
    client.post("/api/orders/settings", json=own)
    page = client.post("/orders/schedule", data={"target": "farm", "every": "30m", "end": ""})
    assert "Sent to 3 traps" in page.text
    sent = {m: client.get(f"/api/traps/{t.id}/settings").json()["sent"] for m, t in fleet.items()}
    assert sent["sticky"] == '[schedule]\nevery = "30m"'
    assert sent["moth"] == '[counting]\nthreshold = 0.6\n\n[schedule]\nevery = "30m"'
    client.post("/orders/settings", data={"target": "moth", "toml": "", "afresh": "true"})
    assert client.get(f"/api/traps/{fleet['moth'].id}/settings").json()["sent"] == ""


def test_settings_that_one_trap_cannot_run_go_to_none(client, fleet):
    wrong = '[power]\nbetween_captures = "timer"\n[wiring]\npower_off = 17'
    refusal = client.post("/api/orders/settings", json={"target": "farm", "toml": wrong})
    assert "on duct" in refusal.json()["detail"]
    assert not any(trap["updates"] for trap in client.get("/api/updates").json()["traps"])


def test_updates_show_as_wanted_and_as_applied(client, fleet):
    def send_and_see(every, *said):
        client.post("/orders/schedule", data={"target": "moth", "every": every})
        if said:
            answer(fleet["moth"], *said)
        update = client.get("/api/updates?target=moth").json()["traps"][0]["updates"]["settings"]
        return update["wanted"]["state"], update["applied"] and update["applied"]["text"][-4:-1]

    assert send_and_see("15m") == ("wanted", None)
    assert send_and_see("25m", "applied") == ("applied", "25m")
    assert send_and_see("35m", "rolled_back", "the camera failed") == ("rolled_back", "25m")
    for page in ("/updates?target=farm", f"/traps/{fleet['moth'].id}/manage"):
        assert "The camera failed." in client.get(page).text


def test_a_models_files_are_sent_as_its_bundle(client, server, fleet):
    bundle = Bundle.load("sticky-detector")
    files = [("files", (p.name, p.read_bytes())) for p in sorted(bundle.folder.iterdir())]
    send = {"url": "/api/orders/files/model", "data": {"target": "sticky"}}
    assert client.post(**send, files=files[-1:]).status_code == 400
    assert client.post(**send, files=files).json() == {"traps": 1}
    with server.database.read() as db:
        packed = server.images.get(db.exec(select(OrderRow.sha256)).one())
    assert Bundle.unpack(packed, server.data / "unpacked").checksum == bundle.checksum


def test_a_frame_that_the_trap_kept_can_be_asked_for(client, fleet):
    trap = fleet["sticky"]
    trap.capture(frame_sha256="a" * 64)
    frame = client.get(f"/api/traps/{trap.id}/frames").json()["frame"]
    assert frame["can_be_requested"]
    assert client.post(f"/captures/{frame['id']}/request").status_code == 200
    (order,) = client.get(f"/api/traps/{trap.id}/orders").json()["orders"]
    assert (order["kind"], order["state"], order["issued_by"]) == ("send_frame", "wanted", "admin")


def test_what_was_set_aside_is_listed_with_its_reason(client, server, fleet, clock):
    with server.database.write() as db:
        set_aside(db, None, "a stranger called", clock() - timedelta(hours=1))
        set_aside(db, fleet["moth"].id, "it is from a newer version", clock())
    listed = client.get("/api/set-aside").json()["messages"]
    assert [message["trap"] for message in listed] == ["moth", None]
    assert "A stranger called." in client.get("/alerts/set-aside").text
    assert "from a newer version" in client.get(f"/traps/{fleet['moth'].id}/manage").text
