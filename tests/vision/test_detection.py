"""Finding insects in one frame."""

from collections import defaultdict

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.models import public_sets
from trapline.models.evaluation import Tally
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.simulation.insects import draw_fly, draw_moth, paste
from trapline.shared.vision import boxes, tiling
from trapline.shared.vision.detector import Detector
from trapline.shared.vision.picture import Picture


@pytest.fixture(scope="module")
def sticky():
    return Detector.load("sticky")


def printed_card(width=2000, height=700):
    card = np.full((height, width, 3), (45, 205, 222), np.uint8)
    card[::100], card[:, ::100] = 40, 40
    cv2.putText(card, "TRAP 7  2026-06-01", (80, 660), cv2.FONT_HERSHEY_SIMPLEX, 2, (30, 30, 30), 4)
    return card


def test_a_printed_card_has_no_insects(sticky):
    assert len(sticky.detect(Picture(printed_card()))) == 0


@settings(max_examples=6)
@given(st.integers(-60, 10))
def test_an_insect_on_a_seam_is_found_once(sticky, offset):
    card, random = printed_card(), np.random.default_rng(1)
    seam = tiling._cuts(0, card.shape[1])[1]
    for place in ((120, 120), (520, 330), (seam + offset, 220), (1420, 130), (1730, 420)):
        paste(card, draw_fly(random, 60), *place)
    assert len(sticky.detect(Picture(card))) == 5


@pytest.mark.parametrize("length_px", [90, 400, 1100, 1500])
def test_a_moth_of_any_size_is_found_whole(length_px):
    screen, moth = (
        np.full((2160, 3840, 3), 225, np.uint8),
        draw_moth(np.random.default_rng(2), length_px),
    )
    paste(screen, moth, 1300, 200)
    (found,) = Detector.load("moth").detect(Picture(screen)).boxes
    assert boxes.iou(found, boxes.from_xywh([1300, 200, *moth.shape[1::-1]]))[0] > 0.6


def test_the_runtimes_agree(board):
    for mode in ("sticky", "moth"):
        picture = Picture(board(mode).showing(20))
        onnx, litert = (
            Detector.load(mode, CountingSettings(runtime=runtime)).detect(picture)
            for runtime in ("onnx", "litert")
        )
        assert len(onnx) == len(litert) == 20
        overlaps = boxes.iou(onnx.boxes[:, None], litert.boxes)
        assert overlaps.max(1).min() > 0.85
        assert np.abs(onnx.scores - litert.scores[overlaps.argmax(1)]).max() < 0.06


def test_a_region_and_size_limits_keep_things_out():
    card, random = printed_card(1200), np.random.default_rng(0)
    for length_px, left in ((50, 120), (50, 520), (110, 830)):
        paste(card, draw_fly(random, length_px), left, 220)

    def lefts(**counting):
        found = Detector.load("sticky", CountingSettings(**counting)).detect(Picture(card))
        return sorted(round(left / 100) for left in found.boxes[:, 0].tolist())

    assert lefts() == [1, 5, 8]
    assert lefts(region=(0.3, 0.1, 1, 1)) == [5, 8]
    assert lefts(px_per_mm=10, min_length_mm=8) == [8]
    assert lefts(px_per_mm=10, max_length_mm=8) == [1, 5]


@pytest.mark.parametrize(
    ("mode", "trials", "least_f1"),
    [("sticky", public_sets.sticky_tests, 0.87), ("moth", public_sets.moth_tests, 0.92)],
)
def test_accuracy_on_real_photos(real_data, mode, trials, least_f1):
    detector, tallies = Detector.load(mode), defaultdict(list)
    for trial in trials(real_data):
        name = "moth-clips" if trial.name.startswith("moth-clips") else trial.name
        tallies[name].append(trial.tally(detector, detector.threshold))
    for name, parts in tallies.items():
        scores = Tally.total(parts).at(detector.threshold)
        if scores["insects"]:
            assert scores["f1"] >= least_f1, name
        else:
            assert scores["false"] < scores["photos"], name
