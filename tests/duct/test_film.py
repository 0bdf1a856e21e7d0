"""The duct from its pixels, on simulated rigs."""

from dataclasses import replace
from datetime import timedelta

import cv2
import numpy as np
import pytest

from trapline.shared.frames import Frame
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture
from trapline.shared.simulation.duct.backdrop import clean_duct, soiled
from trapline.shared.simulation.duct.colony import START, Colony
from trapline.shared.simulation.duct.rigs import TUNING_RIGS, Rig, small_rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.simulation.duct.walks import STEP_S, Walk
from trapline.shared.vision.picture import Picture

RIG = Rig(width=400, height=160, body_share=0.2)


def walk(start_s, *stops, lane=0.5, female=False, rig=RIG, size=1.0):
    """`stops` are seconds and shares of the frame; by default it crosses in six seconds."""
    seconds, shares = np.array(stops or ((0, -0.3), (6, 1.3))).T
    along = np.interp(np.arange(0, seconds[-1] + STEP_S, STEP_S), seconds, shares) * rig.width
    heading = 0 if shares[-1] > shares[0] else np.pi
    path = np.column_stack(np.broadcast_arrays(along, lane * rig.height, heading, along, 0))
    return Walk(round(abs(start_s)) + 3, female, size * rig.body_px, start_s, path)


def altered(frames, change):
    for frame in frames:
        pixels = change(frame.picture.pixels().copy(), (frame.time - START).total_seconds())
        yield replace(frame, picture=Picture(pixels))


@pytest.fixture(scope="module")
def three():
    """A female, a male and a female, the last going backward."""
    walks = [walk(1, female=True), walk(8), walk(15, (0, 1.3), (6, -0.3), female=True)]
    return list(Colony(0, RIG, walks).frames())


def totals(summary):
    return *summary.ways, summary["female"], summary["male"]


@pytest.mark.parametrize("seed", TUNING_RIGS[33:35])
def test_colonies_on_varied_rigs(counted, seed):
    colony = Colony(seed, replace(small_rig(seed), groups_per_minute=8), 6)
    summary = counted(colony.frames(), duct={"forward": colony.scene.rig.forward})
    assert summary["net"] == 6
    assert abs(summary["female"] - colony.truth["female"]) <= 1


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pixels, _: pixels, id="as drawn"),
        pytest.param(lambda pixels, _: 255 - pixels, id="pale on dark"),
        pytest.param(lambda p, _: cv2.resize(p, None, fx=4, fy=4), id="four times the size"),
        pytest.param(lambda p, s: p // 4 if 10.5 < s < 18 else p, id="room light off"),
        pytest.param(
            lambda p, s: cv2.convertScaleAbs(p, alpha=1 + 0.15 * np.sin(17 * s)), id="flicker"
        ),
        pytest.param(
            lambda p, s: np.vstack([p[:40] // 3, p[40:120], p[120:] // 3]) if s > 10.5 else p,
            id="only the duct stays lit",
        ),
        pytest.param(lambda p, s: np.roll(p, 9, axis=0) if s > 7.5 else p, id="camera knocked"),
    ],
)
def test_light_colour_and_scale_change_nothing(counted, three, change):
    assert totals(counted(altered(three, change))) == (2, 1, 0, 1)


def test_tiny_crickets_are_counted(counted):
    rig = Rig(width=800, height=160, body_share=0.04)
    walks = [walk(n, (0, -0.1), (7, 1.1), rig=rig, lane=0.3 + n / 10) for n in (1, 3, 5)]
    assert counted(Colony(0, rig, walks).frames()).ways == (3, 0)


def test_a_blackout_is_dropped_frames_and_loses_no_cricket(counted, three):
    summary = counted(altered(three, lambda pixels, s: pixels * (not 10.5 < s < 11.5)))
    assert summary.ways == (2, 1)
    assert summary.captures[0].dropped_frames == 5


@pytest.mark.parametrize(("rests_s", "place"), [(0, 0.18), (8, 0.18), (4, 0.4)])
def test_a_cricket_in_view_at_start_up_leaves_no_ghost(counted, rests_s, place):
    first = walk(0, (0, place), (rests_s + 0.01, place), (rests_s + 4, 1.3))
    summary = counted(Colony(0, RIG, [first, walk(rests_s + 5), walk(rests_s + 9)]).frames())
    assert summary.ways == (3, 0)


def test_one_that_rests_for_minutes_counts_once_and_raises_the_jam(counted):
    resting = walk(1, (0, -0.3), (3, 0.5), (128, 0.5), (131, 1.3), lane=0.3)
    frames = Colony(0, RIG, [resting, walk(20, lane=0.7)]).frames()
    sparse = (f for n, f in enumerate(frames) if not 150 < n < 620 or n % 5 == 0)
    summary = counted(sparse, duct={"jam_after_s": 90})
    assert summary.ways == (2, 0)
    assert [capture.jammed for capture in summary.captures] == [False, True, True]


def test_touching_crickets_of_different_sizes(counted):
    walks = [walk(0), walk(7, lane=0.43), walk(7.2, lane=0.57), walk(14), walk(14.75)]
    walks += [walk(22, size=1.35), walk(29, size=0.72)]
    assert counted(Colony(0, RIG, walks).frames()).ways == (7, 0)


def test_two_that_meet_head_on_and_cover_each_other_both_pass(counted):
    against = walk(7, (0, 1.3), (9, -0.3), lane=0.52)
    walks = [walk(0), walk(7, (0, -0.3), (9, 1.3), lane=0.48, female=True), against]
    assert totals(counted(Colony(0, RIG, walks).frames())) == (2, 1, 1, 0)


def test_a_file_of_crickets_is_not_taken_for_a_band_of_shade(counted):
    rig = replace(RIG, body_share=0.23, floor=(110, 115, 110), body=(60, 80, 105))
    walks = [walk(start_s, rig=rig) for start_s in (0, 7, 8, 9, 10, 11)]
    assert counted(Colony(0, rig, walks).frames()).ways == (6, 0)


def test_droppings_are_no_crickets_but_make_the_duct_dirty(counted):
    def frames(droppings):
        for n in range(30):
            pixels = soiled(clean, RIG, 0, droppings + n // 3)
            yield Frame(START + timedelta(seconds=n / 5), Picture(pixels))

    clean = clean_duct(RIG, 0)
    fresh, filthy = counted(frames(0)), counted(frames(300))
    assert fresh.ways == filthy.ways == (0, 0)
    assert fresh.captures[0].covered < 0.04 < 0.08 < filthy.captures[0].covered


def test_crickets_are_counted_over_a_carpet_of_droppings(counted):
    rig = replace(RIG, floor=(72, 56, 73), body=(47, 104, 117), droppings_per_hour=600)
    walks = [walk(1500 + 7 * n, rig=rig, lane=0.3 + n / 10) for n in range(4)]
    scene = DuctScene(0, START, rig, walks)
    times = (START + timedelta(seconds=1499 + n / 5) for n in range(150))
    assert counted(Frame(time, Picture(scene.render(time))) for time in times).ways == (4, 0)


def test_restoring_at_any_frame_gives_the_same_records(three):
    def run(restore_every):
        pipeline, records, images = Pipeline("duct"), [], {}
        for number, frame in enumerate(three):
            if number % restore_every == 0:
                saved, pipeline = pipeline.save(), Pipeline("duct")
                pipeline.restore(saved)
            step = pipeline.process(frame)
            records, images = records + step.records, images | step.images
        step = pipeline.finish()
        return records + step.records, images | step.images

    records, images = run(1000)
    assert (records, images) == run(7)
    crops = [crop.sha256 for r in records if not isinstance(r, Capture) for crop in r.crops]
    assert len(crops) >= 3
    assert set(crops) == set(images)


def test_minutes_account_for_every_frame_and_follow_a_clock_that_is_set(counted):
    empty = Picture(clean_duct(RIG, 0))
    frames = [
        Frame(START + timedelta(seconds=n / 5), empty, "untrusted", dropped_before=n == 5)
        for n in range(400)
    ]
    frames[7] = replace(frames[7], picture=None)
    later = timedelta(days=400)
    frames[350:] = [replace(f, time=f.time + later, time_source="ntp") for f in frames[350:]]
    first, second = counted(frames).captures
    assert (first.frames, first.dropped_frames, first.time) == (299, 2, START)
    assert (second.frames, second.time_source) == (100, "ntp")
    assert abs(second.time - (START + later + timedelta(minutes=1))) < timedelta(seconds=0.01)


@pytest.mark.parametrize("runtime", ["onnx", "litert"])
def test_the_detector_counts_too(counted, three, runtime):
    summary = counted(three, runtime=runtime, duct={"finder": "detector"})
    assert totals(summary) == (2, 1, 0, 1)
