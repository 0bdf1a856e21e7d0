import csv
import io
import json
import math
import threading
import zipfile
from collections import Counter
from datetime import UTC, datetime, timedelta

import frictionless
import jsonschema
import numpy as np
import PIL.Image
import pytest
from dwca.read import DwCAReader
from hypothesis import given
from hypothesis import strategies as st
from sqlmodel import select

from trapline.server.deployments import Stay, save_deployment
from trapline.server.exports.positions import position_of
from trapline.server.records import save_records
from trapline.server.selection import Placement
from trapline.server.tables import IndividualRow, Trap
from trapline.server.taxa import learn
from trapline.server.traps import add_trap, series_id_of
from trapline.server.web.slow_work import SlowWork
from trapline.shared.health import Gap
from trapline.shared.records import Capture, Crop, Individual, Waypoint
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from
from trapline.shared.vision.picture import encode_jpeg

DUSK = datetime(2026, 6, 27, 20, tzinfo=UTC)  # the clock stands at noon on 1 July
NOCTUID = {"order": "Lepidoptera", "family": "Noctuidae"}
COMES = "Noctua comes"
FORMULA = '=HYPERLINK("x"), "ré"'
NAMES = [
    {"taxon": COMES, "given_name": COMES, "identified_how": "model", "identified_by": "moths 1"},
    {"taxon": COMES, "given_name": "Triphaena comes", "identified_how": "model"},
    {"taxon": FORMULA, "given_name": FORMULA, "identified_how": "person", "identified_by": "ann"},
    {},
    {"dismissed": True, "identified_how": "person"},
    {"withdrawn": True},
]
CAUGHT = 4


@pytest.fixture
def nights(server):
    """Four nights of one trap: a catch, an empty screen, fog, and a flat battery."""
    now = server.clock()
    frame = server.images.put(encode_jpeg(np.zeros((300, 400, 3), np.uint8)))
    records = [
        Capture(
            number=night * 10 + hour,
            mode="moth",
            time=DUSK + timedelta(days=night, hours=hour),
            time_source="ntp",
            name=f"secret-wood-{night}-{hour}.jpg",
            width=400,
            height=300,
            unusable="fogged" if night == 2 else None,
            frame_sha256=frame if (night, hour) == (0, 1) else None,
        )
        for night in range(3)
        for hour in range(5)
    ]
    shot = DUSK + timedelta(days=3, hours=-5)
    records.append(Capture(number=30, mode="moth", time=shot, time_source="ntp", test=True))
    dead = DUSK + timedelta(days=3)
    records.append(Gap(number=1, time=dead, last=dead, captures=5, reason="battery"))
    for number in range(len(NAMES)):
        box, seen = (50 * number, 10, 40, 30), DUSK + timedelta(hours=min(number, 1))
        records.append(
            Individual(
                number=number,
                mode="moth",
                first_capture=min(number, 1),
                first_seen=seen,
                last_capture=2,
                last_seen=DUSK + timedelta(hours=2),
                already_there=number == 0,
                track=(Waypoint(min(number, 1), box),),
                crops=(Crop(1, box, frame),),
            )
        )
    with server.database.write() as session:
        trap = add_trap(session, "wood", now, mode="moth")
        where = {"latitude": 48.85123, "longitude": -2.35123, "timezone": "Europe/Paris"}
        save_deployment(session, trap, Stay(start=DUSK, place="Secret wood", **where))
        save_records(session, trap, series_id_of(session, trap.id, "e", now), records)
        taxa = [
            taxon_from(NOCTUID | {"genus": "Noctua", "species": COMES}, 10),
            taxon_from(NOCTUID | {"morphospecies": FORMULA}),
        ]
        learn(session, Taxonomy(taxa, {"Triphaena comes": COMES}))
        for row in session.exec(select(IndividualRow)).all():
            row.sqlmodel_update(NAMES[row.number])


@pytest.fixture
def download(client, nights):
    def get(**query):
        reply = client.get("/api/export", params=query)
        assert reply.status_code == 200, reply.text
        return reply.content

    return get


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_count_a_zero_with_its_effort_and_missing_nights_with_their_reasons(download, client):
    days = {
        (row["day"], row["status"], row["count"], row["trap_hours"], row["missing_reason"])
        for row in rows_of(download())
    }
    assert days == {
        ("2026-06-27", "caught", "1", "4.0", ""),
        ("2026-06-28", "zero", "0", "4.0", ""),
        ("2026-06-29", "missing", "", "0.0", "no usable capture (fogged)"),
        ("2026-06-30", "missing", "", "0.0", "the battery was low"),
    }
    client.app.state.analyses.patience_s = 600
    chart = client.get("/api/analysis").json()["analysis"]["charts"]["season"]
    assert chart["series"][0]["values"] == [0.75, 0, None, None]
    assert chart["series"][1]["values"] == [4, 4, 0, 0]
    assert chart["missing"] == [None, None, "no usable capture (fogged)", "the battery was low"]


def test_the_csv_names_each_individual_and_who_identified_it(download):
    content = download()
    first, second, third, unnamed = rows_of(content)[:CAUGHT]
    assert content.startswith(b"\xef\xbb\xbf")
    assert first["individual_id"] == "wood.e.i0"
    assert (first["first_seen"], first["first_seen_local"]) == (
        "2026-06-27T20:00:00Z",
        "2026-06-27 22:00:00",
    )
    assert (first["in_rate"], second["in_rate"]) == ("FALSE", "TRUE")
    assert (first["family"], first["identified_by"]) == ("Noctuidae", "moths 1")
    assert (second["taxon"], second["given_name"]) == (COMES, "Triphaena comes")
    assert (third["taxon"], third["identified_how"]) == (f"'{FORMULA}", "person")
    assert (unnamed["taxon"], unnamed["longitude"]) == ("", "-2.35123")


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ({}, CAUGHT),
        ({"taxon": "noctuidae"}, 3),
        ({"taxon": "Triphaena comes"}, 2),
        ({"first": "2026-06-28"}, 0),
    ],
)
def test_totals_agree_everywhere(download, client, query, total):
    client.app.state.analyses.patience_s = 600
    camtrap, darwin = (unzipped(download(format=f, **query)) for f in ("camtrap-dp", "dwca"))

    def added(table, column):
        return sum(int(row[column] or 0) for row in rows_of(table))

    totals = [
        added(download(**query), "count"),
        added(camtrap["observations.csv"], "count"),
        added(camtrap["effort.csv"], "individuals"),
        added(darwin["occurrence.csv"], "individualCount"),
        len(json.loads(download(format="coco", **query))["annotations"]),
        client.get("/api/analysis", params=query).json()["analysis"]["catch"]["individuals"],
    ]
    assert totals == [total] * 6


def test_camtrap_dp_is_flat_and_has_an_id_for_each_individual(download):
    files = unzipped(download(format="camtrap-dp"))
    observations = rows_of(files["observations.csv"])
    assert not any("/" in name for name in files)
    assert Counter(row["observationType"] for row in observations) == {"animal": CAUGHT, "blank": 1}
    assert len({row["individualID"] for row in observations} - {""}) == CAUGHT
    names = {
        taxon["scientificName"] for taxon in json.loads(files["datapackage.json"])["taxonomic"]
    }
    assert names == {row["scientificName"] for row in observations} - {""}
    assert names == {COMES, "Noctuidae", "Insecta"}
    assert len(rows_of(files["media.csv"])) == 15


@pytest.mark.parametrize("placed", [True, False])
def test_camtrap_dp_validates(download, server, real_data, tmp_path, placed):
    if not placed:
        with server.database.write() as session:
            save_deployment(session, session.exec(select(Trap)).one(), Stay(start=DUSK), 1)
    files = unzipped(download(format="camtrap-dp"))
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    descriptor = json.loads(files["datapackage.json"])

    # The schemas that the profile refers to on the web are left out, so nothing is fetched.
    profile = json.loads((real_data / "camtrap-dp/camtrap-dp-profile.json").read_text())
    del profile["allOf"][0], profile["allOf"][0]["properties"]["spatial"]["$ref"]
    jsonschema.Draft4Validator(profile).validate(descriptor)
    del descriptor["profile"]
    for resource in descriptor["resources"][:3]:
        schema = real_data / "camtrap-dp" / resource["schema"].rpartition("/")[2]
        resource["schema"] = json.loads(schema.read_text())
    report = frictionless.Package(descriptor, basepath=str(tmp_path)).validate()
    assert report.flatten(["message"]) == []
    assert [task.stats["rows"] for task in report.tasks] == [1, 15, CAUGHT + 1, 4]


def test_the_darwin_core_archive_reads_back(download, tmp_path):
    (tmp_path / "dwca.zip").write_bytes(download(format="dwca", title="Moths <&> more"))
    with DwCAReader(str(tmp_path / "dwca.zip")) as archive:
        assert archive.metadata.findtext("dataset/title") == "Moths <&> more"
        rows = [{t.rpartition("/")[2]: v for t, v in row.data.items()} for row in archive.rows]
    assert [row["occurrenceStatus"] for row in rows] == ["present"] * CAUGHT + ["absent"]
    assert rows[1]["verbatimIdentification"] == "Triphaena comes"
    assert (rows[2]["scientificName"], rows[2]["identifiedBy"]) == ("Noctuidae", "ann")
    assert rows[2]["verbatimIdentification"] == f"'{FORMULA}"
    assert json.loads(rows[0]["dynamicProperties"])["inRate"] is False
    assert (rows[4]["eventDate"], rows[4]["sampleSizeValue"]) == (
        "2026-06-28T20:00:00Z/2026-06-29T00:00:00Z",
        "4.0",
    )


def test_coco_puts_each_individual_on_its_best_frame(download):
    coco = json.loads(download(format="coco"))
    (image,) = coco["images"]
    assert (image["file_name"], image["width"]) == ("secret-wood-0-1.jpg", 400)
    assert {box["image_id"] for box in coco["annotations"]} == {image["id"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    second = coco["annotations"][1]
    assert (second["bbox"], names[second["category_id"]]) == ([50, 10, 40, 30], COMES)


def test_frames_for_training_ignore_what_nobody_confirmed(download):
    files = unzipped(download(format="coco", frames=True, confirmed=True))
    coco = json.loads(files["annotations.json"])
    assert PIL.Image.open(io.BytesIO(files[coco["images"][0]["file_name"]])).size == (400, 300)
    ignored = {box["bbox"][0]: box["iscrowd"] for box in coco["annotations"]}
    assert ignored == {0: 1, 50: 1, 100: 0, 150: 1}


@pytest.mark.parametrize("file_format", ["csv", "camtrap-dp", "dwca", "coco"])
def test_blurring_leaves_no_trace_of_the_place(download, file_format):
    content = download(format=file_format, blur_km=10)
    text = b"".join(unzipped(content).values()) if content.startswith(b"PK") else content
    assert not [trace for trace in (b"48.851", b"2.351", b"ecret") if trace in text]


@given(st.floats(-90, 90), st.floats(-180, 180), st.sampled_from([0.1, 1, 10, 100, 1000]))
def test_the_true_position_lies_within_the_stated_uncertainty(latitude, longitude, blur_km):
    trap = Trap(name="a", latitude=latitude, longitude=longitude)
    blurred = position_of(Placement(trap, "moth", None, None, None), blur_km)
    a, b, east = map(math.radians, (latitude, blurred.latitude, longitude - blurred.longitude))
    haversine = math.sin((a - b) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(east / 2) ** 2
    assert 2 * 6_371_000 * math.asin(math.sqrt(haversine)) <= blurred.uncertainty_m


def test_a_move_starts_another_deployment_and_loses_nothing(download, server):
    with server.database.write() as session:
        moved = Stay(start=DUSK + timedelta(minutes=30), latitude=50, longitude=3)
        save_deployment(session, session.exec(select(Trap)).one(), moved)
    caught = [row["latitude"] for row in rows_of(download()) if row["status"] == "caught"]
    assert caught == ["48.85123", "50.0", "50.0", "50.0"]


def test_the_command_writes_the_same_records(download, server, trapline, tmp_path):
    out = tmp_path / "out.csv"
    done = trapline("export", "--data", server.data, "--to", "2026-06-29", "--out", out)
    assert done.returncode == 0, done.stderr
    assert out.read_bytes() == download(last="2026-06-29")

    done = trapline("export", "--data", server.data, "--trap", "nowhere", "--out", out)
    assert (done.returncode, done.stderr) == (2, "error: there is no trap named nowhere\n")
    assert out.read_bytes() == download(last="2026-06-29")


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("taxon=Unheard", 400),
        ("format=camtrap-dp&last=2020-01-01", 400),
        ("format=coco&frames=true&first=2026-06-28", 400),
        ("first=2026-06-28&last=2026-06-01", 422),
        ("format=xlsx", 422),
    ],
)
def test_a_refusal_comes_before_the_download(client, nights, query, status):
    assert client.get(f"/api/export?{query}").status_code == status


def test_the_pages_with_and_without_records(client, request):
    client.app.state.analyses.patience_s = 600
    assert "Nothing to analyse" in client.get("/analysis").text
    assert "Nothing to export" in client.get("/export").text
    request.getfixturevalue("nights")
    page = client.get("/analysis?trap=&first=&rank=&taxon=").text
    assert "Actogram" in page and FORMULA not in page
    assert rows_of(client.get("/analysis?csv=season").content)[0]["All"] == "0.75"
    pooled = client.get("/api/analysis?rank=family").json()["analysis"]["taxa"]
    assert [(row["taxon"], row["individuals"]) for row in pooled] == [("Noctuidae", 3), ("", 1)]
    assert "Camtrap DP" in client.get("/export?trap=wood").text


def test_slow_work_reports_its_progress_and_is_kept_for_a_while(clock):
    slow, started, release, runs = SlowWork(clock, 0), threading.Event(), threading.Event(), []

    def work(report):
        report(1, 4)
        started.set()
        release.wait()
        runs.append(1)
        return len(runs)

    slow.get("key", work)
    started.wait()
    job = slow.get("key", work)
    assert (job.future.done(), job.share_done) == (False, 0.25)
    release.set()
    assert job.future.result() == slow.get("key", work).future.result() == 1
    clock.advance(minutes=6)
    assert slow.get("key", work).future.result() == 2
