import csv
import io
import json
import shutil
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from sqlmodel import select

from trapline.cli.importing import count_series, import_folder
from trapline.device.clock import SystemClock
from trapline.device.firmware import Firmware
from trapline.device.store.store import Store
from trapline.device.sync.stick import sync_stick
from trapline.server.ageing import age_out
from trapline.server.identify.decisions import Review
from trapline.server.identify.resolve import resolve_changed
from trapline.server.imports import orders
from trapline.server.imports.intake import Intake, take_in
from trapline.server.imports.targets import open_target
from trapline.server.imports.worker import Worker
from trapline.server.records import summary_of
from trapline.server.sync.collect import collect
from trapline.server.sync.enrolment import enrol
from trapline.server.tables import COUNTED, CaptureRow, Deployment, IndividualRow
from trapline.server.taxa import learn
from trapline.server.traps import trap_named
from trapline.shared.bundle import Bundle, write_bundle
from trapline.shared.errors import UserError
from trapline.shared.folders import list_photos
from trapline.shared.pipeline import Pipeline
from trapline.shared.series import Count, photo_frames
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site
from trapline.shared.simulation.insects import draw_moth, paste
from trapline.shared.summary import summarise
from trapline.shared.taxonomy.tree import taxon_from
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.picture import encode_jpeg

DUSK = datetime(2026, 6, 20, 23, 30, tzinfo=UTC)
COMES = "Noctua comes"
IN_UTC, AS_BUNDLED = Site(timezone="UTC"), CountingSettings()
LEFT_HALF = CountingSettings(region=(0, 0, 0.45, 1))  # stands for a model that misses some


def photo(places, mode="moth", grain=0):
    """Drawn insects at some of eight places, in two rows of four."""
    colour = (232, 226, 228) if mode == "moth" else (45, 205, 222)
    pixels = np.full((480, 720, 3), colour, np.uint8)
    pixels += np.random.default_rng(grain).integers(0, 4, (480, 720, 1), np.uint8)
    for place in places:
        sprite = draw_moth(np.random.default_rng(place), 70 if mode == "moth" else 50)
        paste(pixels, sprite, 30 + place % 4 * 175, 60 + place // 4 * 220)
    return encode_jpeg(pixels)


def folder_of(path, frames, mode="moth", start=DUSK, only=None):
    """A photo every ten minutes, named as AMI's are."""
    path.mkdir(parents=True, exist_ok=True)
    for index, places in enumerate(frames):
        if only is None or index in only:
            time = start + timedelta(minutes=10 * index)
            name = f"{time:%Y%m%d%H%M%S}-snapshot.jpg"
            (path / name).write_bytes(photo(places, mode, int(time.timestamp())))
    return path


NIGHT = [[0], [0, 1], [0, 1, 6], [0, 1, 6], [0, 1, 6, 3], [0, 6, 3]]  # four moths
CARD = [[0, 1], [0, 1, 2], [0, 1, 2], [0, 1, 2, 7], [0, 1, 2, 7, 4], [0, 1, 2, 7, 4]]  # five


@pytest.fixture(autouse=True)
def dark_blots_are_insects(monkeypatch):
    """In place of the network, so that these counts do not hang on the bundled weights."""

    def scan(network, pixels, threshold, windows=None):
        dark = cv2.dilate((pixels[..., 2] < 205).astype(np.uint8), np.ones((5, 5), np.uint8))
        found = cv2.connectedComponentsWithStats(dark)[2][1:, :4].astype(np.float32)
        found = found[found[:, 2] > 30]
        found[:, 2:] += found[:, :2]
        return Detections(found, np.full(len(found), 0.95, np.float32))

    monkeypatch.setattr("trapline.shared.vision.detector.scan", scan)
    monkeypatch.setattr("trapline.shared.vision.detector.OnnxNetwork", lambda *_, **__: None)


@pytest.fixture
def bring(server):
    def run(folder, mode="moth", trap="wood", site=IN_UTC, counting=AS_BUNDLED):
        return import_folder(server, folder, trap, mode, site, counting)

    return run


@pytest.fixture
def held(server):
    def summary(trap="wood"):
        with server.database.read() as session:
            return summary_of(session, trap_named(session, trap))

    return summary


def counted(server):
    with server.database.read() as session:
        query = select(IndividualRow).where(COUNTED)
        return {place_of(row): row for row in session.exec(query.order_by(IndividualRow.id))}


def place_of(row):
    left, top, _, _ = row.record.track[0].box
    return left // 175 + top // 220 * 4


def reprocess(server, counting=AS_BUNDLED, first=None, last=None):
    for series_id in orders.reprocess(server, "wood", first, last, counting):
        count_series(server, series_id)


@contextmanager
def reviewing(server):
    with server.database.write() as session:
        learn(session, [taxon_from({"order": "Lepidoptera", "species": COMES})])
        yield Review(session, "ann", server.clock())


def as_count_gives(folder, mode):
    count = Count(mode)
    count.add_series(photo_frames(list_photos(folder, UTC).photos))
    return summarise(mode, count.captures.values(), count.individuals, UTC)


@pytest.mark.parametrize(("mode", "frames", "total"), [("moth", NIGHT, 4), ("sticky", CARD, 5)])
def test_photos_in_any_order_and_any_number_of_times_give_what_count_does(
    bring, held, server, tmp_path, mode, frames, total
):
    bring(folder_of(tmp_path / "a", frames, mode, only=[0, 1, 3]), mode)
    ids = {place: row.id for place, row in counted(server).items()}
    bring(folder_of(tmp_path / "b", frames, mode, only=[4, 5]), mode)
    report = bring(folder_of(tmp_path / "all", frames, mode), mode)  # the third comes last

    assert (report["new"], report["repeats"]) == (1, {"wood": 5})
    assert held() == as_count_gives(tmp_path / "all", mode)
    assert held()["individuals"] == total
    assert len(held().get("nights") or held()["cards"]) == 1
    assert ids.items() <= {place: row.id for place, row in counted(server).items()}.items()
    assert bring(tmp_path / "all", mode)["new"] == 0
    assert held() == as_count_gives(tmp_path / "all", mode)


def test_a_new_card_and_a_new_night_leave_the_earlier_ones_alone(bring, held, server, tmp_path):
    frames = [*CARD, [], [5], [5], [5, 3]]
    for part in (range(8), range(8, 10)):
        bring(folder_of(tmp_path / "card", frames, "sticky", only=part), "sticky", "orchard")
    assert held("orchard") == as_count_gives(tmp_path / "card", "sticky")
    assert [card["individuals"] for card in held("orchard")["cards"]] == [5, 2]

    bring(folder_of(tmp_path / "moths", NIGHT))
    first_night = counted(server)[6]
    bring(folder_of(tmp_path / "moths", [[0, 5], [0, 5]], start=DUSK + timedelta(days=1)))
    assert [night["individuals"] for night in held()["nights"]] == [4, 2]
    assert counted(server)[6].revision == first_night.revision


def test_nights_are_those_of_the_site(bring, held, tmp_path):
    """In Sydney, noon in UTC falls between these two spells of one night."""
    for hour in (20, 23):
        folder_of(tmp_path / "a", [[0]], start=DUSK.replace(hour=hour))
    bring(tmp_path / "a", site=Site(timezone="Australia/Sydney"))
    assert [(night["frames"], night["individuals"]) for night in held()["nights"]] == [(2, 1)]


def test_a_card_goes_on_after_its_frames_have_been_aged_out(bring, held, server, tmp_path):
    bring(folder_of(tmp_path / "a", CARD, "sticky", only=range(4)), "sticky")
    age_out(server, server.clock(), imported=True, dry_run=False)
    bring(folder_of(tmp_path / "b", CARD, "sticky", only=range(4, 6)), "sticky")
    assert (held()["frames_used"], held()["individuals"]) == (6, 5)
    with pytest.raises(UserError, match="holds 3 of the 6 frames"):
        reprocess(server)


def test_a_count_that_is_cut_off_goes_on_where_it_stopped(server, held, tmp_path, monkeypatch):
    photos = list_photos(folder_of(tmp_path / "a", NIGHT), UTC).photos
    target = open_target(server, "wood", "moth", IN_UTC, AS_BUNDLED)
    list(take_in(server, target, photos[:5], Intake()))
    assert not Worker(server)()  # more may follow
    server.clock.advance(minutes=6)

    seen, process = [], Pipeline.process
    monkeypatch.setattr(
        Pipeline, "process", lambda self, f: seen.append(f.name) or process(self, f)
    )
    for _ in range(3):
        assert Worker(server, step_s=0)()  # a new process each time
    assert held()["frames_used"] == 0
    list(take_in(server, target, photos, Intake()))
    orders.count_now(server, target)
    count_series(server, target.series_id)
    assert seen == [photo.name for photo in photos]
    assert held() == as_count_gives(tmp_path / "a", "moth")


def test_the_command_reports_what_it_cannot_use(trapline, tmp_path):
    folder = tmp_path / "Forêt 1"
    folder_of(folder / "night", [[0, 1]] * 6)
    good = photo([0, 1])
    exif = PIL.Image.Exif()
    exif[0x132] = "2026:06:21 00:40:00"
    for name in ("IMG_0001.JPG", "20260621003000.JPG"):
        PIL.Image.open(io.BytesIO(good)).save(folder / name, quality=90 + len(name) // 4, exif=exif)
    for name, content in {
        "20260621010000.jpg": b"",
        "20260621011000.jpg": good[: len(good) // 2],
        "IMG_0002.JPG": good,
        "._x.jpg": b"x",
        "Thumbs.db": b"x",
    }.items():
        (folder / name).write_bytes(content)

    done = trapline("import", folder, "--mode", "moth", "--data", tmp_path / "data", "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["new"], report["traps"]["Foret-1"]["captures"]) == (8, 8)
    assert {one["file"]: one["reason"].split(":")[0] for one in report["skipped"]} == {
        "20260621010000.jpg": "the file is empty",
        "20260621011000.jpg": "the photo is cut short or corrupt",
        "IMG_0002.JPG": "undated",
    }
    assert "its name says 2026-06-21 00:30 but its EXIF data 2026-06-21 00:40" in done.stderr
    assert "--timezone" in done.stderr


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_the_dashboard_shows_a_turned_photo_upright_under_its_marks(
    bring, client, tmp_path, suffix
):
    exif = PIL.Image.Exif()
    exif[0x112] = 6
    turned = PIL.Image.open(io.BytesIO(photo([3]))).rotate(90, expand=True)
    turned.save(tmp_path / f"20260620233000.{suffix}", exif=exif)
    bring(tmp_path / f"20260620233000.{suffix}")
    frame = client.get("/api/traps/1/latest").json()
    shown = PIL.Image.open(io.BytesIO(client.get(f"/images/{frame['picture']['sha256']}").content))
    assert (
        PIL.ImageOps.exif_transpose(shown).size == (frame["width"], frame["height"]) == (720, 480)
    )
    assert [mark["box"][0] // 175 for mark in frame["marks"]] == [3]
    assert not frame["can_be_requested"]


def test_a_test_shot_adds_no_effort(bring, client, tmp_path):
    client.app.state.analyses.patience_s = 600
    for clock in ("20 23:50", "21 00:10", "21 04:00", "20 15:00"):
        folder_of(tmp_path / "a", [[]], start=datetime.fromisoformat(f"2026-06-{clock}Z"))
    bring(tmp_path / "a")
    (night,) = csv.DictReader(client.get("/api/export").text.splitlines())
    assert (night["day"], night["captures"], night["status"]) == ("2026-06-20", "3", "zero")


def test_the_zone_can_be_corrected_and_the_trap_moved(bring, server, tmp_path):
    bring(folder_of(tmp_path / "a", NIGHT[:2]), site=Site())
    paris = Site(timezone="Europe/Paris", latitude=48.85, longitude=2.35)
    bring(tmp_path / "a", site=paris)
    later = folder_of(tmp_path / "b", [[0, 1, 5]], start=DUSK + timedelta(days=3))
    bring(later, site=Site(latitude=45, longitude=5))
    assert bring(tmp_path / "a", site=Site())["new"] == 0

    with server.database.read() as session:
        times = session.exec(select(CaptureRow.time).order_by(CaptureRow.number)).all()
        places = session.exec(select(Deployment.latitude, Deployment.timezone)).all()
    assert [f"{time:%d %H:%M}" for time in times] == ["20 21:30", "20 21:40", "23 21:30"]
    assert sorted(places) == [(45, "Europe/Paris"), (48.85, "Europe/Paris")]
    assert {place: row.first_seen.hour for place, row in counted(server).items()} == dict.fromkeys(
        (0, 1, 5), 21
    )


def test_two_cameras_in_one_folder_become_two_traps(bring, tmp_path):
    for device, places in (("0a5bb6f4", [0]), ("1b6cc705", [1, 2])):
        for minute in (10, 30):
            name = f"{device}.2020-06-30_20-{minute}-05.jpg"
            (tmp_path / name).write_bytes(photo(places, "sticky", minute))
    with pytest.raises(UserError, match="cannot be one trap"):
        bring(tmp_path, "sticky", "both")
    traps = bring(tmp_path, "sticky", None)["traps"]
    assert {name: t["individuals"] for name, t in traps.items()} == {"0a5bb6f4": 1, "1b6cc705": 2}


def test_an_import_can_be_undone_and_done_again(bring, client, server, held, tmp_path):
    folder = folder_of(tmp_path / "a", NIGHT[:2])
    bring(folder, "sticky")
    assert client.get("/api/taxa").json()["individuals"]
    with pytest.raises(UserError, match="wood is a sticky trap"):
        bring(folder)
    assert orders.remove_photos(server, "wood") == 2
    assert counted(server) == {}
    assert list(server.images) == []
    assert client.get("/api/taxa").json()["individuals"] == 0
    bring(folder)
    assert bring(folder, trap="twin")["repeats"] == {"wood": 2}
    fleet = client.get("/api/fleet").json()
    assert (fleet["traps"], fleet["individuals"]) == (1, 2)
    assert held() == as_count_gives(folder, "moth")


@pytest.fixture
def own_trap(server, tmp_path):
    """Real firmware replays a card's photos. Gives a function that carries its stick over."""
    credentials = enrol(server, "wood", usb_only=True)
    folder_of(tmp_path / "replayed", CARD[:4], "sticky")
    config = tmp_path / "trap.toml"
    config.write_text('mode = "sticky"\n[camera]\nkind = "folder"\nfolder = "replayed"\n')
    Firmware(config, tmp_path / "trap", SystemClock(), syncing=False).run()
    (stick := tmp_path / "stick").mkdir()

    def carry():
        collect(server, stick)
        with closing(Store(tmp_path / "trap")) as store:
            assert sync_stick(store, credentials, stick)
        collect(server, stick)
        while Worker(server)():
            pass

    return carry


@pytest.mark.parametrize("photos_first", [False, True])
def test_a_traps_own_captures_are_not_counted_again(
    bring, held, own_trap, server, tmp_path, photos_first
):
    more = folder_of(tmp_path / "more", CARD, "sticky")  # two were never reported
    if photos_first:
        bring(more, "sticky", site=Site())
        with reviewing(server) as review:
            review.name(review.rows([counted(server)[2].id]), COMES)
    own_trap()
    own_trap()
    assert bring(tmp_path / "replayed", "sticky", None, Site())["repeats"] == {"wood": 4}
    bring(more, "sticky", site=Site())
    assert (held()["frames_used"], held()["individuals"]) == (6, 5)
    assert counted(server)[2].taxon == (COMES if photos_first else "")
    reprocess(server)
    assert (held()["frames_used"], held()["individuals"]) == (6, 5)

    orders.remove_photos(server, "wood")  # the trap's own records name some of the same files
    with server.database.read() as session:
        frames = set(session.exec(select(CaptureRow.frame_sha256)))
    crops = {crop.sha256 for row in counted(server).values() for crop in row.record.crops}
    assert len(frames) == len(counted(server)) == 4
    assert frames | crops <= set(server.images)


def test_a_traps_series_is_processed_again_once_its_frames_are_held(
    bring, held, own_trap, server, tmp_path
):
    own_trap()
    with pytest.raises(UserError, match="holds 0 of the 4 frames"):
        reprocess(server)
    (tmp_path / "card").mkdir()
    for number, path in enumerate((tmp_path / "replayed").iterdir()):
        shutil.copy(path, tmp_path / "card" / f"{number}.jpg")  # with no time in its name
    assert bring(tmp_path / "card", None, None, Site())["repeats"] == {"wood": 4}

    ids = {place: row.id for place, row in counted(server).items()}
    reprocess(server, LEFT_HALF)
    assert counted(server).keys() == {0, 1}
    reprocess(server, CountingSettings(region=(0, 0, 1, 0.999)))
    assert {place: row.id for place, row in counted(server).items()} == ids
    assert held()["frames_used"] == 4


def test_decisions_stand_through_a_late_photo_and_another_model(bring, server, tmp_path):
    frames = [[0, 1, 7], [0, 1, 7], [0, 1, 7], *[[0, 7]] * 5, [0, 7, 5], [0, 7, 5], [0, 7, 5, 2]]
    bring(folder_of(tmp_path / "a", frames, only=range(1, 11)))
    before = counted(server)
    assert before.keys() == {0, 1, 2, 5, 7}
    with reviewing(server) as review:
        review.merge(review.rows([before[1].id, before[5].id]))
        review.name(review.rows([before[1].id, before[7].id]), COMES)
        review.name(review.rows([before[0].id]), "debris")

    def names():
        resolve_changed(server)
        return {place: (row.id, row.taxon) for place, row in counted(server).items()}

    decided = {1: (before[1].id, COMES), 7: (before[7].id, COMES)}
    bring(folder_of(tmp_path / "a", frames))
    assert names() == decided | {2: (before[2].id, "")}

    bundled = Bundle.load("moth-detector")
    contents = {name: bundled.read(name) for name in bundled.manifest.sha256}
    blind = bundled.manifest.settings | {"min_length_share": 0.9}
    write_bundle(tmp_path / "model", "detector", "blind", blind, contents)
    reprocess(server, CountingSettings(model=tmp_path / "model"))
    assert names() == decided  # what a person has seen stays, though the model misses it
    reprocess(server)
    assert names() == decided | {2: (before[2].id, "")}


def test_a_split_stays_at_its_photo_when_an_earlier_one_comes(bring, server, tmp_path):
    bring(folder_of(tmp_path / "a", [[0]] * 5, only=range(1, 5)))
    with reviewing(server) as review:
        review.split(counted(server)[0], 3)
    bring(folder_of(tmp_path / "a", [[0]] * 5))
    with server.database.read() as session:
        arrivals = session.exec(select(IndividualRow.first_seen).where(COUNTED)).all()
    assert sorted(arrivals) == [DUSK, DUSK + timedelta(minutes=30)]


def test_uploading(client_as, server, held, tmp_path):
    client = client_as("reviewer")
    wanted = {"trap": "wood", "mode": "moth", "timezone": "UTC", "latitude": ""}
    assert client.post("/api/imports", json=wanted).json()["stamps"] == []

    def put(name, content):
        query = {"name": name, "stamp": name}
        return client.put("/api/photos/wood", params=query, content=content).json()

    paths = sorted(folder_of(tmp_path / "a", NIGHT).iterdir(), reverse=True)
    assert {put(path.name, path.read_bytes())["outcome"] for path in paths} == {"new"}
    content = paths[0].read_bytes()
    assert put(f"copy/{paths[0].name}", content) == {"outcome": "repeat", "detail": "wood"}
    assert put("IMG_1.jpg", photo([]))["detail"].startswith("undated")
    assert put("__MACOSX/20260101000000.jpg", content)["outcome"] == "passed over"
    for name in ("../x.jpg", "/x.jpg", "a/" * 20 + "x.jpg", "é" * 200, "."):
        assert "path within its folder" in put(name, content)["detail"]
    assert len(client.post("/api/imports", json={"trap": "wood"}).json()["stamps"]) == 6
    assert "6 photos received" in client.get("/upload").text

    client.post("/api/imports/wood/count")
    assert Worker(server, step_s=0)()
    assert "Frame 1 of 6" in client.get("/upload/progress").text
    while Worker(server)():
        pass
    (status,) = client.get("/api/imports").json()
    assert (status["state"], status["photos"], status["individuals_after"]) == ("done", 6, 4)
    assert held() == as_count_gives(tmp_path / "a", "moth")

    files = set(server.images)
    assert put("20260622000000.jpg", photo([2]))["outcome"] == "new"
    client.post("/upload/wood/stop")
    server.clock.advance(hours=1)
    assert not Worker(server)()
    assert set(server.images) == files
    assert client.delete("/api/imports/wood").status_code == 403
