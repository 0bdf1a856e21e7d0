"""Counting on a moth screen."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from trapline.shared.frames import Given
from trapline.shared.records import Capture
from trapline.shared.simulation.scenes import StillScene
from trapline.shared.summary import summarise
from trapline.shared.vision.detections import Detections

DUSK = datetime(2026, 6, 1, 22, tzinfo=UTC)


def moths_at(*corners):
    corners = np.array(corners, np.float32).reshape(-1, 4)
    return Given(Detections(corners, np.ones(len(corners), np.float32)), 3840, 2160)


@pytest.mark.parametrize("every_s", [0.5, 10, 600])
def test_a_resting_moth_that_is_missed_twice_is_one(series, every_s):
    run = series("moth", timedelta(seconds=every_s), DUSK)
    for frame in range(180):
        run.feed(None, given=moths_at() if frame in (60, 61) else moths_at(900, 900, 1100, 1050))
    run.keep(run.pipeline.finish())
    (moth,) = run.individuals
    assert (moth.last_seen - moth.first_seen).total_seconds() == pytest.approx(179 * every_s)


def test_a_walker_is_one_and_a_newcomer_another(board, series):
    screen, run = board("moth"), series("moth", timedelta(seconds=2), DUSK)
    for step in range(8):
        run.feed(screen.showing([0], {0: (60 + 45 * step, 300)}))
    run.feed(screen.showing([0, 1], {0: (375, 300), 1: (600, 80)}), 3)
    assert [one.first_capture for one in run.individuals] == [1, 9]
    assert run.summary["nights"][0]["most_at_once"] == 2


@pytest.mark.parametrize("fault", ["dark", "fogged"])
def test_spoilt_frames_end_no_stay(board, series, spoil, fault):
    screen = board("moth").showing(10)
    run = series("moth", timedelta(minutes=10), DUSK)
    run.feed(screen, 3).feed(spoil(screen, fault), 3).feed(screen, 3)
    assert [bool(c.unusable) for c in run.captures] == [False] * 3 + [True] * 3 + [False] * 3
    assert len(run.individuals) == 10


def test_a_screen_that_empties_is_usable(board, series):
    screen = board("moth")
    run = (
        series("moth", timedelta(minutes=10), DUSK).feed(screen.showing(8), 3).feed(screen.blank, 3)
    )
    assert [(c.unusable, c.in_view) for c in run.captures[2:4]] == [(None, 8), (None, 0)]


def test_a_drawn_night_is_counted(series):
    scene = StillScene("moth", 3, DUSK - timedelta(hours=10))
    run, visitors = series("moth", timedelta(minutes=15), DUSK - timedelta(hours=2)), set()
    for _ in range(32):
        visitors |= {visit.arrival_s for visit in scene.visits_at(run.now)}
        run.feed(scene.render(run.now))
    assert len(run.individuals) == pytest.approx(len(visitors), rel=0.05)


def nights_of(times):
    captures = [
        Capture(number=n, mode="moth", time=time, time_source="file")
        for n, time in enumerate(times)
    ]
    return [night["frames"] for night in summarise("moth", captures, [], UTC)["nights"]]


def test_nights_run_from_noon_to_noon():
    noon = DUSK.replace(hour=12)
    assert nights_of([noon + timedelta(minutes=10 * n) for n in range(432)]) == [144] * 3


def test_a_daytime_test_shot_adds_no_effort():
    midnight = DUSK + timedelta(hours=2)
    assert nights_of([midnight + timedelta(minutes=m) for m in (240, -10, 10, 900)]) == [3]


def test_each_night_is_counted_afresh(board, series):
    run = series("moth", timedelta(minutes=10), DUSK)
    for moths in (6, 6, 0):
        run.feed(board("moth").showing(moths), 3)
        run.now += timedelta(hours=23.5)
    run.feed(None, 3)
    assert [night["individuals"] for night in run.summary["nights"]] == [6, 6, 0, None]
    assert run.summary["individuals"] == 12


@pytest.mark.parametrize("every", [timedelta(minutes=10), timedelta(days=3)])
def test_a_few_moths_that_come_and_go_spoil_no_frame(board, series, every):
    screen, run = board("moth"), series("moth", every, DUSK)
    script = [[0], [0, 1], [1], [5], [], [2, 3], [3], []]
    for moths in script:
        run.feed(screen.showing(moths))
    assert [(c.unusable, c.in_view) for c in run.captures] == [(None, len(m)) for m in script]


def test_fog_does_not_make_two_of_a_lone_moth(board, series, spoil):
    screen = board("moth").showing(1)
    run = series("moth", timedelta(minutes=5), DUSK)
    run.feed(screen, 3).feed(spoil(screen, "fogged"), 6).feed(screen, 3)
    assert (len(run.individuals), run.summary["frames_used"]) == (1, 6)
