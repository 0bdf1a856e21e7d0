"""`trapline count --mode duct` on videos, folders and MOT text."""

import json
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from trapline.shared.errors import UserError
from trapline.shared.mot import mot_frames
from trapline.shared.simulation.duct.colony import Colony
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.videos import Video

START = datetime(2026, 1, 1, tzinfo=UTC)
KEYS = "forward", "backward", "net", "female", "male"
CLEAN = "1,-1,10.5,20,30,40,0.9\n1,-1,50,60,30,40,1\n3,-1,12,20,30,40,0.8\n"


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    colony = Colony(1, Rig(width=480, height=272, groups_per_minute=12), 4)
    video = cv2.VideoWriter(
        str(folder / "duct.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (480, 272)
    )
    (folder / "frames").mkdir()
    for number, frame in enumerate(colony.frames(), 1):
        video.write(frame.picture.pixels())
        (folder / "frames" / f"{number}.jpg").write_bytes(frame.picture.jpeg())
    video.release()
    return folder, colony


def test_a_video_its_frames_and_its_tracks_give_the_same_count(trapline, footage, tmp_path):
    def count(source, *options, **more):
        done = trapline("count", "--mode", "duct", source, "--json", *options, **more)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    folder, colony = footage
    video = count(folder / "duct.avi", "--out", tmp_path, "--crops", tmp_path / "crops")
    assert {key: video[key] for key in KEYS} == colony.truth
    assert (video["frames_used"], video["frames_skipped"]) == (colony.length, [])
    assert (
        len({p.name.split("-")[0] for p in tmp_path.glob("crops/*/*.jpg")}) == video["individuals"]
    )

    (folder / "frames" / "9.jpg").write_bytes(b"")
    frames = count(folder / "frames")
    assert {key: frames[key] for key in KEYS} == colony.truth
    assert [skipped["file"] for skipped in frames["frames_skipped"]] == ["9.jpg"]

    tracks = (tmp_path / "tracks.txt").read_text()
    piped = count("/dev/stdin", "--detections", "--fps", 5, "--size", "480x272", input=tracks)
    assert piped["net"] == piped["unknown"] == 4


def test_detect_finds_the_crickets_in_one_frame(trapline, footage):
    folder, colony = footage
    number, left = next(
        (number, points[:, 0].min())
        for number, frame in enumerate(colony.frames(), 1)
        for _, points in colony.scene.outlines(frame.time)
        if number > 9 and 150 < points[:, 0].min() < 300
    )
    done = trapline("detect", "--mode", "duct", folder / "frames" / f"{number}.jpg")
    lefts = [annotation["bbox"][0] for annotation in json.loads(done.stdout)["annotations"]]
    assert pytest.approx(left, abs=15) in lefts


def test_a_video_that_is_cut_short_says_so(counted, footage, tmp_path):
    whole = (footage[0] / "duct.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 5])
    (skipped,) = counted(Video(tmp_path / "cut.avi").frames(START, "file"))["frames_skipped"]
    assert skipped["file"].endswith(f"to {footage[1].length}")
    (tmp_path / "boxes.txt").write_text(CLEAN * 200)
    with pytest.raises(UserError, match="add --detections"):
        Video(tmp_path / "boxes.txt")


def read(tmp_path, text):
    (tmp_path / "mot.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    frames = mot_frames(tmp_path / "mot.txt", 0.2, (100, 100), START)
    return [np.column_stack([f.given.found.boxes, f.given.found.scores]).tolist() for f in frames]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        "Run 4\nframe,id,x,y,w,h,conf\n" + CLEAN + ",,,,,,\n",
        "".join(CLEAN.splitlines(True)[line] for line in (2, 0, 1)),
        CLEAN.replace("1,-1", "0,-1").replace("3,-1", "2,-1"),
        CLEAN.replace("40,1\n", "40,-1,-1,-1,-1\n") + "3,7,1,1,9,9,0\n",
    ],
)
def test_mot_text_as_people_save_it(tmp_path, text):
    assert [len(frame) for frame in read(tmp_path, CLEAN)] == [2, 0, 1]
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "4,1,10,20\n", "line 4: expected frame"),
        (CLEAN + "4,1,nan,20,3,4\n", "line 4: this is not a box"),
        (CLEAN + "999999999,1,1,2,3,4\n", "line 4: the frame must be"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("hello\n", "not MOT text"),
        ("1,1,900,20,30,40\n" * 5, "check --size"),
        ("1,1,0.1,0.2,0.05,0.04\n" * 5, "in pixels"),
    ],
)
def test_bad_mot_text_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)
