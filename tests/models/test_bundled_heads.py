"""The real encoder and heads. Skipped until `trapline classify` has downloaded the encoder."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from trapline.models.classifier.bundled import screens
from trapline.models.classifier.bundled.trap_crops import annotated, crops_of
from trapline.models.classifier.copies import turned_copy
from trapline.models.classifier.encoder_graph import encoder_graph
from trapline.shared.identification import encoder
from trapline.shared.identification.classifier import MOTH_SPECIES, bundled
from trapline.shared.identification.encoder_weights import ENCODERS, SMALL, WEIGHTS_FILE


@pytest.fixture
def weights(users_hub_cache):
    found = try_to_load_from_cache(SMALL.name, WEIGHTS_FILE, users_hub_cache, SMALL.revision)
    if not isinstance(found, str):
        pytest.skip(f"{SMALL.name} is not downloaded; `trapline classify` fetches it")
    return Path(found)


@pytest.mark.parametrize("int8", [False, True])
def test_the_shipped_graphs_are_those_that_the_code_writes(int8):
    for spec in ENCODERS:
        assert spec.graph_file(int8).read_bytes() == encoder_graph(spec.width, int8)


def test_every_european_moth_has_a_family():
    labels = bundled(MOTH_SPECIES).settings.labels
    assert len(labels) == 200
    assert all(
        label.lineage["order"] == "Lepidoptera" and label.lineage["family"] for label in labels
    )


def test_the_gpu_s_graph_agrees_with_the_cpu_s(weights, real_data, monkeypatch):
    photo = cv2.imread(str(min((real_data / "moth-species" / "Arctia caja").iterdir())))
    rounded = encoder.embed(encoder.Encoder(SMALL, weights), [[photo]])
    monkeypatch.setattr(encoder, "_GPU_PROVIDERS", ("CPUExecutionProvider",))
    monkeypatch.setattr(encoder, "best_providers", lambda: ["CPUExecutionProvider"])
    exact = encoder.embed(encoder.Encoder(SMALL, weights), [[photo]])
    head = bundled(MOTH_SPECIES).model
    evidence = head.evidence(np.vstack([rounded, exact]), np.full(2, np.nan))
    assert 0 < np.abs(evidence[0] - evidence[1]).max() < 0.05


def test_classify_names_what_it_knows_and_nothing_else(trapline, weights, real_data, tmp_path):
    random = np.random.default_rng(1)
    for name in ("Arctia caja", "Deilephila elpenor", "Thyatira batis"):
        photo = cv2.imread(str(min((real_data / "moth-species" / name).iterdir())))
        cv2.imwrite(str(tmp_path / f"{name}.png"), turned_copy(photo, random))
    panama = [box for box in annotated(real_data, "moth-screen/train") if "/01-2023" in box.photo]
    for number, (_, crop) in enumerate(crops_of(real_data, panama[:6], 0.12)):
        cv2.imwrite(str(tmp_path / f"panama {number}.png"), crop)
    (tmp_path / "weevil.jpg").write_bytes(
        min((real_data / "insect-groups/weevil").iterdir()).read_bytes()
    )

    done = trapline(
        "classify", "--model", MOTH_SPECIES, tmp_path, "--encoder-folder", weights.parent
    )
    rows = {row["file"][:-4]: row for row in csv.DictReader(done.stdout.splitlines())}
    assert len(rows) == 10, done.stderr
    named = {name: row["taxon"] for name, row in rows.items() if row["rank"] == "species"}
    assert named == {name: name for name in ("Arctia caja", "Deilephila elpenor", "Thyatira batis")}
    assert rows["weevil"]["taxon"] in ("Coleoptera", "Curculionoidea")


def test_an_insect_is_lifted_without_its_ground_and_put_on_a_screen():
    random = np.random.default_rng(0)
    leaf = (random.integers(0, 30, (120, 160, 3)) + (0, 150, 0)).astype(np.uint8)
    cv2.ellipse(leaf, (80, 60), (35, 20), 0, 0, 360, (0, 0, 200), -1)
    crop = screens.on_screen(screens.lifted(leaf), random).astype(int)
    blue, green, red = crop[len(crop) // 2, len(crop) // 2]
    assert red > 3 * max(blue, green)
    assert np.mean(crop[..., 1] > crop[..., 2] + 60) == 0
