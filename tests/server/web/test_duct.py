import io
import re
import zipfile
from datetime import timedelta

import pytest

from trapline.server.fleet.tables import Alert


@pytest.fixture
def duct(reporter, clock):
    return reporter("duct", "duct", since=clock() - timedelta(days=1))


def film(duct, clock, *passages, **minute):
    """One minute, in which these pass: `f`, `m` or `u`, in capitals if backward."""
    capture = duct.capture(frames=300, **minute)
    for passage in passages:
        sex = {"f": "female", "m": "male", "u": "unknown"}[passage.lower()]
        duct.catch(capture, sex=sex, direction="forward" if passage.islower() else "backward")
    clock.advance(minutes=1)


def start(client, duct, **body):
    return client.post(f"/api/traps/{duct.id}/batches", json=body)


def test_a_batch_counts_what_passes_between_start_and_stop(client, duct, clock):
    film(duct, clock, *"ff")
    started = client.post(f"/duct/{duct.id}", data={"name": "<b>Box 12"})
    assert "&lt;b&gt;Box 12 has started" in started.text
    assert "still running" in start(client, duct).json()["detail"]
    film(duct, clock, *"fffmmuF", dropped_frames=7)
    live = client.get(f"/api/traps/{duct.id}/live").json()
    assert (live["totals"]["net"], live["net_per_hour"], live["filming"]) == (5, 210, True)

    clock.advance(minutes=5)
    assert "Not counting" in client.get(f"/duct/{duct.id}", headers={"hx-target": "live"}).text
    film(duct, clock, "m", jammed=True)
    batch = live["batch"]["id"]
    client.post(f"/batches/{batch}/stop")
    film(duct, clock, *"mmm")
    clock.advance(minutes=5)

    report = client.get(f"/api/batches/{batch}").json()
    totals, effort = report["totals"], report["effort"]
    keys = "forward", "backward", "net", "female", "male", "unknown"
    assert [totals[key] for key in keys] == [7, 1, 6, 2, 3, 1]
    assert totals["female_share"]["estimate"] == 0.4
    assert [effort[f"minutes_{key}"] for key in ("filmed", "missed", "jammed")] == [2, 5, 1]
    assert (effort["frames"], effort["dropped_frames"]) == (600, 7)
    assert report["chart"]["series"][1]["values"] == [2, *[None] * 5, 1]
    page = client.get(f"/batches/{batch}").text
    assert "no usable film of 5 minutes" in page
    assert re.search(r"\b180\b.*?over 2 minutes of film", page, re.S)
    assert client.post(f"/api/batches/{batch}/stop").status_code == 400


def test_a_duct_asleep_by_its_schedule_raises_no_alarm(client, reporter):
    duct = reporter("duct", "duct", schedule={"start": "19:00", "end": "05:00", "every": "1h"})
    duct.call(state="asleep")
    page = client.get(f"/duct/{duct.id}").text
    assert "Asleep until 19:00, by its schedule" in page
    assert "Not counting" not in page


def test_the_live_page_shows_alarms(client, server, duct, clock):
    film(duct, clock)
    with server.database.write() as db:
        db.add(Alert(trap_id=duct.id, kind="jam", detail="Blocked.", opened_at=clock()))
    assert "Duct jammed" in client.get(f"/duct/{duct.id}").text


def test_a_forgotten_start_is_mended_and_a_hand_count_is_compared(client, duct, clock):
    film(duct, clock, *"ffm")  # at 14:00 in Paris
    clock.advance(seconds=20)
    batch = start(client, duct).json()
    clock.advance(minutes=1)
    form = {"name": "A", "start": "2026-07-01T14:00", "end": "", "hand_count": "4"}
    assert "off by -25.0%" in client.post(f"/batches/{batch['id']}", data=form).text
    stopped = client.post(f"/api/batches/{batch['id']}/stop").json()
    client.post(
        f"/batches/{batch['id']}", data=form | {"end": "2026-07-01T14:02", "hand_count": ""}
    )
    saved = client.get(f"/api/batches/{batch['id']}").json()
    assert (saved["end"], saved["hand_count"], saved["totals"]["net"]) == (stopped["end"], None, 3)

    second = start(client, duct).json()["id"]
    for change, cause in [
        ({"start": "2026-07-01T14:01"}, "overlap A"),
        ({"end": "2026-07-02T14:00"}, "future"),
        ({"end": "2026-06-01T14:00"}, "before it starts"),
        ({"hand_count": 3, "hand_females": 4}, "hand count"),
    ]:
        assert cause in client.patch(f"/api/batches/{second}", json=change).json()["detail"]
    client.post(f"/batches/{second}/delete")
    assert len(client.get(f"/api/traps/{duct.id}/batches").json()["batches"]) == 1


def test_an_audit_of_a_random_sample_corrects_the_share(client, client_as, duct, clock):
    batch = start(client, duct).json()["id"]
    film(duct, clock, *"fm" * 20)
    path = f"/api/batches/{batch}/audit"
    offered = [cricket["individual_id"] for cricket in client.get(path).json()]
    assert offered != sorted(offered)
    other = next(number for number in range(1, 41) if number not in offered)
    assert client.post(path, json={"individual_id": other, "sex": "male"}).status_code == 400
    assert (
        client_as("viewer")
        .post(path, json={"individual_id": offered[0], "sex": "male"})
        .status_code
        == 403
    )

    page = client.post(f"/batches/{batch}/audit", data={"individual_id": offered[0], "sex": "male"})
    assert "Cricket 2" in page.text
    client.post(path, json={"individual_id": offered[0], "sex": "female"})  # a slip, put right
    for _ in range(19):
        cricket = client.get(path).json()[0]["individual_id"]
        totals = client.post(path, json={"individual_id": cricket, "sex": "female"}).json()
    assert sum(row["female"] for row in totals["audit"]) == 20
    assert totals["female_share"]["audited"]
    assert totals["female_share"]["low"] < totals["female_share"]["estimate"] == 1
    assert "corrected by this sample" in client.get(f"/batches/{batch}").text

    crops = zipfile.ZipFile(io.BytesIO(client.get(f"/api/traps/{duct.id}/sexed-crops").content))
    assert {name.split("/")[0] for name in crops.namelist()} == {"female"}


def test_only_a_duct_has_batches(client, reporter):
    assert "no batches" in start(client, reporter("card")).json()["detail"]
