"""Photos as people bring them, through the commands."""

import csv
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import PIL.Image
import pytest

from trapline.shared.folders import list_photos, time_in_name
from trapline.shared.vision import boxes
from trapline.shared.vision.picture import DamagedPhotoError, Picture

PARIS = ZoneInfo("Europe/Paris")


def save(path, pixels=None, taken=None, orientation=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.full((32, 32, 3), 200, np.uint8) if pixels is None else pixels
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken
    PIL.Image.fromarray(pixels[..., ::-1]).save(path, exif=exif, quality=92)
    return path


@pytest.mark.parametrize(
    ("name", "utc"),
    [
        ("0a5bb6f4.2020-06-30_20-41-05.jpg", "2020-06-30 20:41:05"),
        ("20220622000459-108-snapshot.jpg", "2022-06-21 22:04:59"),
        ("84-20220916202959-snapshot.jpg", "2022-09-16 18:29:59"),
        ("20220810232637-00-16.jpg", "2022-08-10 21:26:37"),
        ("Project_20230801023001_4393.JPG", "2023-08-01 00:30:01"),
        ("name_2025_06_01__22_15_00_HDR0.jpg", "2025-06-01 20:15:00"),
        ("host_2025-06-01_10-15-00-123456_timelapse.jpg", "2025-06-01 08:15:00.123456"),
    ],
)
def test_other_traps_names_are_read(name, utc):
    assert time_in_name(name, PARIS) == datetime.fromisoformat(utc).replace(tzinfo=UTC)


def test_what_is_no_frame_is_passed_over_and_a_shared_second_keeps_its_order(tmp_path):
    frames = ["63-20190826004553-00.jpg", "63-20190826004553-01.jpg"]
    for name in (*reversed(frames), "a_2025_06_01__22_15_00_HDR1.jpg",
                 "patches/a_2025_06_01__22_15_00_HDR0_3_yolo.pt.jpg",
                 "h_2025-06-01_10-15-00-123456_ID3_crop.jpg",
                 "h_2025-06-01_10-15-00-123456_overlay.jpg"):  # fmt: skip
        save(tmp_path / name)
    assert [photo.name for photo in list_photos(tmp_path, UTC).photos] == frames


def test_the_name_wins_over_exif_and_no_time_is_invented(tmp_path):
    save(tmp_path / "20220622210200-1.jpg", taken="2022:06:22 22:03:00")
    save(tmp_path / "IMG_0001.JPG", taken="2022:06:23 01:00:00")
    save(tmp_path / "IMG_0002.JPG")
    listing = list_photos(tmp_path, UTC)
    assert [f"{photo.time:%H:%M}" for photo in listing.photos] == ["21:02", "01:00"]
    assert "21:02" in listing.warnings[0] and "22:03" in listing.warnings[0]
    assert [(s.file, s.reason.split(":")[0]) for s in listing.skipped] == [
        ("IMG_0002.JPG", "undated")
    ]


def test_a_huge_photo_is_refused_from_its_header(tmp_path):
    content = bytearray(save(tmp_path / "a.jpg").read_bytes())
    sizes = content.index(b"\xff\xc0") + 5
    content[sizes : sizes + 4] = (9000).to_bytes(2) * 2
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(DamagedPhotoError, match="megapixels"):
        Picture.open(tmp_path / "a.jpg")


def test_count_takes_a_messy_folder(tmp_path, board, trapline):
    card, source = board("sticky"), tmp_path / "in"
    for hour in range(8):
        name = (
            f"{'sub/' * (hour > 5)}0a5bb6f4.2020-06-30_0{hour}-00-00.{'JPG' if hour % 2 else 'jpg'}"
        )
        last = save(source / name, card.showing(5 + (hour > 2)))
    (source / "0a5bb6f4.2020-06-30_08-00-00.jpg").write_bytes(b"")
    (source / "=0a5bb6f4.2020-06-30_09-00-00.jpg").write_bytes(last.read_bytes()[:9000])
    (source / "._x.jpg").write_bytes(b"\0\5\26\7")
    (source / "Thumbs.db").write_bytes(b"x")
    out = tmp_path / "out"
    done = trapline("count", "--mode", "sticky", source, "--json", "--out", out,
                    "--timezone", "Europe/Paris")  # fmt: skip
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["frames_used"], summary["individuals"]) == (0, 8, 6)
    assert len(summary["frames_skipped"]) == 2
    assert all(entry["file"] in done.stderr for entry in summary["frames_skipped"])
    assert [card["start"] for card in summary["cards"]] == ["2020-06-30T02:00:00+02:00"]
    with (out / "individuals.csv").open(encoding="utf-8-sig") as file:
        arrivals = [row["first_seen"][11:16] for row in csv.DictReader(file)]
    assert arrivals == ["02:00"] * 5 + ["05:00"]
    assert "'=0a5" in (out / "captures.csv").read_text()
    tracks = np.loadtxt(out / "tracks.txt", delimiter=",")
    assert (len(tracks), len(set(tracks[:, 1])), tracks[0, 0]) == (45, 6, 1)
    assert cv2.imread(str(out / "chart.png")).std() > 10


def test_two_traps_in_one_folder_are_not_mixed(tmp_path, board, trapline):
    for hour in range(5):
        save(tmp_path / f"0a5bb6f4.2020-06-30_0{hour}-00-00.jpg", board("sticky").showing(6))
        save(tmp_path / f"1b74105a.2020-06-30_0{hour}-10-00.jpg", board("sticky", 1).showing(9))
    summary = json.loads(trapline("count", "--mode", "sticky", tmp_path, "--json").stdout)
    assert [card["individuals"] for card in summary["cards"]] == [6, 9]


def test_detect_finds_the_same_insects_however_a_scene_is_saved(tmp_path, board, trapline):
    scene, source = board("sticky").showing(7), tmp_path / "in"
    for orientation, quarter_turns in {1: 0, 3: 2, 6: 1, 8: 3}.items():
        for suffix in ("jpg", "png", "tif"):
            turned = np.ascontiguousarray(np.rot90(scene, quarter_turns))
            if suffix == "tif":
                photo = PIL.Image.fromarray(turned[..., ::-1])
                photo.save(source / f"{orientation}.tif", tiffinfo={0x0112: orientation})
            else:
                save(source / f"{orientation}.{suffix}", turned, orientation=orientation)
    cv2.imwrite(str(source / "grey.png"), cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY))
    cv2.imwrite(str(source / "rgba.png"), cv2.cvtColor(scene, cv2.COLOR_BGR2BGRA))
    for suffix in ("png", "tif"):
        cv2.imwrite(str(source / f"deep.{suffix}"), scene.astype(np.uint16) * 257)
    (source / "broken.png").write_bytes((source / "grey.png").read_bytes()[:4000])
    done = trapline("detect", "--mode", "sticky", source, "--out", tmp_path / "found.json",
                    "--draw", tmp_path / "drawn", "--px-per-mm", 10)  # fmt: skip
    assert done.returncode == 0 and done.stderr.count("\n") == 1 and "broken.png" in done.stderr
    coco = json.loads((tmp_path / "found.json").read_text())
    assert len(coco["images"]) == len(list((tmp_path / "drawn").iterdir())) == 16
    first = boxes.from_xywh([a["bbox"] for a in coco["annotations"] if a["image_id"] == 1])
    for image in coco["images"]:
        own = [a for a in coco["annotations"] if a["image_id"] == image["id"]]
        assert (image["width"], image["height"], len(own)) == (800, 608, 7), image
        assert (
            boxes.iou(boxes.from_xywh([a["bbox"] for a in own])[:, None], first).max(1).min() > 0.7
        )
        assert all(2.5 < a["length_mm"] < 7 and len(a["segmentation"][0]) >= 6 for a in own)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["count", "--mode", "moth", ".", "--timezone", "Mars/Olympus"], "Mars/Olympus"),
        (["count", "--mode", "moth", "."], "no JPEG"),
        (["detect", "--mode", "moth", "nowhere"], "nowhere"),
        (["detect", "--mode", "moth", ".", "--region", "1,1,0,0"], "region"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, trapline, arguments, cause):
    done = trapline(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
