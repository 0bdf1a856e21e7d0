"""`train classifier`, with an encoder that sees only colour."""

import zlib

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from trapline.cli.app import app
from trapline.models.classifier import embedding
from trapline.shared.errors import UserError
from trapline.shared.identification.encoder import embedding_width
from trapline.shared.identification.encoder_weights import SMALL

COLOURS = {
    "Drosophila suzukii": (0, 0, 200),
    "Green lacewing": (0, 200, 0),
    "background": (0, 0, 0),
    "stranger": (200, 0, 0),
}


@pytest.fixture
def views_seen(monkeypatch):
    seen = []

    def noise(seed):
        return np.random.default_rng(seed).normal(size=embedding_width(SMALL))

    def encode(views):
        seen.extend(views)
        kinds = [(view[112, 112] > 100).astype(int) for view in views]
        grains = [zlib.crc32(view.tobytes()) for view in views]
        return np.array(
            [noise(kind) + noise(grain) for kind, grain in zip(kinds, grains, strict=True)]
        )

    monkeypatch.setattr(embedding, "fetch_weights", lambda *_: None)
    monkeypatch.setattr(embedding, "Encoder", lambda *_: encode)
    return seen


def photograph(folder, kind, count):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32(str(folder.name).encode()))
    for number in range(count):
        pixels = np.array(COLOURS[kind]) + random.integers(0, 40, (20, 20, 1))
        cv2.imwrite(
            str(folder / f"2026070{number % 4 + 1}230000-{number}.png"), pixels.astype("u1")
        )


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_class_folders_give_a_head_that_names_its_kinds_and_no_other(tmp_path, views_seen):
    for kind in list(COLOURS)[:3]:
        photograph(tmp_path / "classes" / kind, kind, 12)
    photograph(tmp_path / "classes" / "rare", "stranger", 1)
    (tmp_path / "classes" / "background" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    command = ["train", "classifier", tmp_path / "classes", "--out", tmp_path / "pests"]
    trained = run(*command, "--cache", tmp_path / "cache")
    assert "Held back by night in turn, 100.0% of 36" in trained.stdout
    (line,) = (line for line in trained.stdout.splitlines() if "suzukii" in line)
    assert line.split()[2:] == ["12", "0%", "100%", "-", "100%"]
    assert "cut.jpg" in trained.stderr and "rare has fewer than 2 photos" in trained.stderr

    views_seen.clear()
    again = run(*command, "--cache", tmp_path / "cache", "--against", tmp_path / "pests")
    assert (views_seen, again.stdout.count("100%")) == ([], 3 * 4)

    for number, kind in enumerate(COLOURS):
        photograph(tmp_path / "new" / str(number), kind, 1)
    rows = run("classify", "--model", tmp_path / "pests", tmp_path / "new").stdout.splitlines()
    assert [row.split(",")[3:] for row in rows[1:]] == [
        ["Drosophila suzukii", "species"],
        ["Green lacewing", "group"],
        ["debris", ""],
        ["Insecta", "class"],
    ]


def test_a_mistake_is_refused_before_anything_is_embedded(tmp_path, views_seen):
    photograph(tmp_path / "classes" / "flies", "background", 3)
    for out, cause in (("classes", "holds something else"), ("head", "two kinds or more")):
        with pytest.raises(UserError, match=cause):
            run("train", "classifier", tmp_path / "classes", "--out", tmp_path / out)
    assert views_seen == []
