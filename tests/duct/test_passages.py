"""The counting rule and the tracker, on boxes alone."""

import itertools
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import lap
import numpy as np
import pytest
from benchmarks.duct import walkers
from hypothesis import given
from hypothesis import strategies as st

from trapline.shared.frames import Frame, Given
from trapline.shared.pipeline import Pipeline
from trapline.shared.vision import boxes
from trapline.shared.vision.detections import Detections

START = datetime(2026, 1, 1, tzinfo=UTC)
SIZE = 1920, 1080


def framed(boxes_by_frame, size=SIZE, fps=5):
    found = [
        Detections(boxes.from_xywh(here), np.ones(len(here), np.float32))
        for here in (boxes_by_frame.get(n, []) for n in range(int(max(boxes_by_frame)) + 2))
    ]
    for n in range(len(found) - 1):
        yield Frame(
            START + timedelta(seconds=n / fps), None, given=Given(found[n], *size, found[n + 1])
        )


def film(*walks, fps=5):
    """Each walk is its first frame, its lane, and its centre in each frame; None is a miss."""
    by_frame = defaultdict(list)
    for first, y, xs in walks:
        for n, x in enumerate(xs, first):
            if x is not None and -150 < x < SIZE[0] + 150:
                left, right = max(x - 190, 0), min(x + 190, SIZE[0])
                by_frame[n].append((left, y - 60, right - left, 120))
    return framed(by_frame, fps=fps)


def route(*stops, step=50):
    legs = [np.arange(a, b, step if b > a else -step) for a, b in itertools.pairwise(stops)]
    return np.concatenate(legs).tolist()


def test_jitter_on_the_line_counts_nothing_and_three_crossings_count_three(counted):
    jitter = route(-140, 960) + [940, 980] * 15 + route(960, -140)
    assert counted(film((0, 300, jitter))).ways == (0, 0)
    for turn in (1730, 2300):  # it turns at the frame's edge, or out of sight
        both = counted(film((0, 300, jitter), (20, 800, route(-140, turn, 1920 - turn, 2100))))
        assert (*both.ways, both["net"], both["unknown"]) == (2, 1, 1, 1)


@pytest.mark.parametrize("furthest", [500, 1100, 1500])
def test_leaving_as_it_came_counts_nothing(counted, furthest):
    assert counted(film((0, 500, route(-140, furthest, -140)))).ways == (0, 0)


@given(speed=st.integers(20, 900), phase=st.floats(0, 1), backward=st.booleans())
def test_a_passage_counts_at_any_speed(counted, speed, phase, backward):
    xs = np.arange(-140 + phase * speed, 2060, speed)
    ways = counted(film((3, 500, (1920 - xs if backward else xs).tolist()))).ways
    assert ways == ((0, 1) if backward else (1, 0))


def test_overtaking_meeting_and_following_closely(counted):
    slow, fast, against = route(-140, 2100, step=30), route(-140, 2100, step=130), route(2060, -200)
    walks = (0, 500, slow), (18, 560, fast), (10, 450, against), (14, 500, slow)
    assert counted(film(*walks)).ways == (3, 1)


@pytest.mark.parametrize("hidden_frames", [1, 4, 40, 900])
def test_one_that_is_lost_midway_is_counted_once(counted, hidden_frames):
    xs = route(-140, 900) + [None] * hidden_frames + route(950, 2100)
    assert counted(film((0, 500, xs))).ways == (1, 0)


def test_a_detector_that_misses_and_imagines(counted):
    random = np.random.default_rng(0)
    walks = []
    for n in range(60):
        xs = np.array(route(-140, 2100, step=int(random.uniform(35, 130))), float)
        xs = [None if random.random() < 0.1 else x + random.normal(0, 6) for x in xs]
        walks.append((45 * n, random.uniform(150, 950), xs))
    ghosts = [(n, y, [x]) for n, y, x in random.integers(0, (2700, 1000, 1900), (80, 3)).tolist()]
    assert counted(film(*walks)).ways == (60, 0)
    # Two false boxes in a row, far apart in one lane, are just what a dash looks like.
    forward, backward = counted(film(*walks, *ghosts)).ways
    assert 60 <= forward <= 63
    assert backward == 0


def test_one_false_box_neither_starts_nor_ends_a_passage(counted):
    before = (0, 500, [1450]), (3, 500, route(1900, -140))
    after = (0, 500, route(-140, 1900)), (43, 560, [1500])
    assert counted(film(*before)).ways == (0, 1)
    (passage,) = counted(film(*after, (400, 900, [30]))).individuals
    assert passage.direction == "forward"


def test_other_frame_rates(counted):
    walks = (0, 400, route(-140, 2100, step=9)), (60, 700, route(2060, 900, 2100, step=12))
    assert counted(film(*walks, fps=30)).ways == (1, 0)


def test_direction_region_and_length_are_settable(counted):
    walks = (0, 200, route(-140, 2100)), (0, 800, route(-140, 2100))
    assert counted(film(*walks), duct={"forward": "left"}).ways == (0, 2)
    assert counted(film(*walks), region=(0.2, 0, 0.8, 0.5)).ways == (1, 0)
    assert counted(film(*walks), px_per_mm=20, min_length_mm=25).ways == (0, 0)
    assert counted(film(*walks), px_per_mm=20).individuals[0].length_mm == 19


def identity_scores(rows, size):
    """Switches and IDF1. The boxes are the true ones, so they need no matching."""
    by_frame = {n - 1: rows[rows[:, 0] == n, 2:6] for n in np.unique(rows[:, 0]).astype(int)}
    pipeline = Pipeline("duct")
    ids = np.concatenate([pipeline.process(f).sightings.track_ids for f in framed(by_frame, size)])
    truth = np.unique(rows[:, 1], return_inverse=True)[1]
    switches = sum(np.count_nonzero(np.diff(ids[truth == one])) for one in set(truth))
    shared = np.zeros((truth.max() + 1, ids.max() + 1))
    np.add.at(shared, (truth, ids), 1)
    return switches, -lap.lapjv(-shared, extend_cost=True)[0] / len(rows)


@pytest.mark.parametrize("scene", [walkers.arena, walkers.trail])
def test_walking_tracks_keep_their_identities(scene):
    assert identity_scores(*scene(1))[1] >= 0.92


@pytest.mark.parametrize("first_frame", [1, 5])
def test_bees_keep_their_identities_as_well_as_with_bytetrack(real_data, first_frame):
    rows = walkers.at_five_fps(real_data / "bee-tracks" / "BEE2420.txt", first_frame)
    switches, idf1 = identity_scores(rows, (950, 548))
    assert switches <= 137
    assert idf1 >= 0.90
