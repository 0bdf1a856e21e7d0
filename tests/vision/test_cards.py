"""Counting on a sticky card."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.shared.frames import Given
from trapline.shared.pipeline import Pipeline
from trapline.shared.vision.detections import Detections


@pytest.mark.parametrize("fault", ["dark", "fogged", "blurred", "blocked", "overexposed"])
def test_spoilt_frames_are_flagged_and_end_no_track(board, series, spoil, fault):
    card = board("sticky").showing(10)
    run = series("sticky").feed(card, 3).feed(spoil(card, fault), 3).feed(card, 3)
    assert [c.unusable for c in run.captures] == [None] * 3 + [fault] * 3 + [None] * 3
    assert [entry["individuals"] for entry in run.summary["cards"]] == [10]
    assert run.summary["frames_used"] == 6


def test_a_lens_covered_for_hours_is_no_new_card(board, series):
    card, random = board("sticky").showing(10), np.random.default_rng(0)
    run = series("sticky").feed(card, 5)
    for _ in range(14):  # the sensor's noise could pass for a card's grain
        run.feed(cv2.convertScaleAbs(random.normal((50, 60, 90), 4, card.shape)))
    assert [c.unusable for c in run.captures] == [None] * 5 + ["blocked"] * 14
    assert [entry["individuals"] for entry in run.summary["cards"]] == [10]


@pytest.mark.parametrize("fault", ["dark", "fogged", "blurred"])
def test_a_series_that_starts_spoilt_has_one_card_and_no_false_arrivals(
    board, series, spoil, fault
):
    card = board("sticky").showing(10)
    run = series("sticky").feed(spoil(card, fault), 2).feed(card, 5)
    assert [(c["individuals"], c["already_there"]) for c in run.summary["cards"]] == [(10, 10)]


def test_each_insect_is_dated_and_the_first_are_marked(board, series):
    card = board("sticky")
    run = (
        series("sticky").feed(card.showing(4), 3).feed(card.showing(5), 2).feed(card.showing(7), 5)
    )
    arrivals = sorted((one.first_capture, one.already_there) for one in run.individuals)
    assert arrivals == [(1, True)] * 4 + [(4, False), (6, False), (6, False)]
    for one in run.individuals:
        assert one.first_seen == run.captures[one.first_capture - 1].time
        assert one.crops and len(one.outline) >= 6


def test_a_swap_is_noticed(board, series):
    old, new = board("sticky"), board("sticky", seed=1)
    run = series("sticky").feed(old.showing(40), 5).feed(new.showing(0), 2).feed(new.showing(3), 5)
    assert [entry["individuals"] for entry in run.summary["cards"]] == [40, 3]
    assert run.summary["individuals"] == 43
    assert run.summary["cards"][1]["already_there"] == 0


def test_a_blank_card_of_a_fresher_colour_is_a_card(board, series):
    faded = cv2.transform(board("sticky").showing(20), np.diag([2, 0.75, 0.55]))
    run = series("sticky").feed(faded, 5).feed(board("sticky").blank, 3)
    assert [(c["individuals"], c["frames"]) for c in run.summary["cards"]] == [(20, 5), (0, 3)]


def test_a_swap_straight_to_a_card_with_insects(board, series):
    run = series("sticky").feed(board("sticky").showing(30), 5)
    run.feed(board("sticky", seed=1).showing(20), 5)
    assert [entry["individuals"] for entry in run.summary["cards"]] == [30, 20]


@pytest.mark.parametrize(("shift", "turn"), [(10, 0), (25, 0), (6, 2)])
def test_a_nudge_is_no_swap(board, series, shift, turn):
    card = board("sticky").showing(20)
    matrix = cv2.getRotationMatrix2D((400, 300), turn, 1) + np.array([[0, 0, shift], [0, 0, -4]])
    nudged = cv2.warpAffine(card, matrix, (800, 608), borderMode=cv2.BORDER_REPLICATE)
    run = series("sticky").feed(card, 5).feed(nudged, 5)
    assert [entry["individuals"] for entry in run.summary["cards"]] == [20]


def test_the_button_starts_a_card_but_never_counts_the_old_one_twice(board, series):
    card = board("sticky")
    run = series("sticky").feed(card.showing(2), 5)
    run.pipeline.new_card()
    run.feed(card.showing(2), 2).feed(card.showing(0), 2).feed(card.showing([7]), 5)
    assert [entry["individuals"] for entry in run.summary["cards"]] == [2, 1]


def test_insects_that_crawl_fade_escape_or_are_covered_count_once(board, series):
    card = board("sticky")
    left, top = card.places[0]
    run = series("sticky").feed(card.showing(8), 5)
    for step in (20, 45, 50):
        run.feed(card.showing(8, {0: (left + step, top + step // 3)}), 2)
    crawled = {0: (left + 50, top + 16)}
    run.feed(card.showing([0, *range(2, 8)], crawled), 50)  # one is hidden for 16 hours
    later = card.showing(7, crawled)  # it shows again, and another escapes
    run.feed(later, 5).feed(cv2.addWeighted(later, 0.7, card.blank, 0.3, 0), 5)
    assert len(run.individuals) == 8
    assert sum(one.present for one in run.individuals) == 7


def test_a_brief_visitor_is_withdrawn(board, series):
    card = board("sticky")
    run = series("sticky").feed(card.showing(5), 5).feed(card.showing(6)).feed(card.showing(5), 6)
    assert len(run.individuals) == 5


def test_one_photo_is_a_count(board, series):
    assert len(series("sticky").feed(board("sticky").showing(9)).individuals) == 9


def test_a_still_card_costs_one_record_a_frame(board, series):
    run = series("sticky").feed(board("sticky").showing(12), 30)
    assert [len(step.records) for step in run.steps[-8:]] == [1] * 8


def boxes_at(corners):
    corners = np.array(corners, np.float32).reshape(-1, 4)
    return Given(Detections(corners, np.ones(len(corners), np.float32)), 2592, 1944)


def test_a_merge_revises_what_was_sent(series):
    run = series("sticky").feed(None, 20, given=boxes_at([500, 500, 560, 540]))
    run.feed(None, 5, given=boxes_at([570, 520, 630, 560]))
    tombstone = next(r for r in run.records.values() if getattr(r, "withdrawn", False))
    assert [one.number for one in run.individuals] == [tombstone.merged_into] == [1]


@pytest.mark.parametrize("seed", range(3))
def test_true_boxes_with_some_dropped_give_the_true_count_and_times(series, seed):
    random = np.random.default_rng(seed)
    grid = np.mgrid[50:2400:110, 50:1800:110].reshape(2, -1).T
    corners = random.permutation(grid)[:150] + random.uniform(0, 25, (150, 2))
    corners = np.hstack([corners, corners + random.uniform(35, 80, (150, 2))])
    arrivals, run = random.integers(0, 280, 150), series("sticky")
    for frame in range(300):
        shown = corners[(arrivals <= frame) & (random.random(150) > 0.15)]
        run.feed(None, given=boxes_at(shown + random.normal(0, 1, shown.shape)))
    assert len(run.individuals) == 150
    places = np.array([one.track[0].box[:2] for one in run.individuals])
    true = arrivals[np.abs(places[:, None] - corners[:, :2]).sum(2).argmin(1)] + 1
    assert np.mean(np.abs(true - [one.first_capture for one in run.individuals]) <= 1) >= 0.93


@pytest.mark.parametrize("mode", ["sticky", "moth"])
@settings(max_examples=4)
@given(
    st.lists(st.tuples(st.integers(0, 14), st.sampled_from("aaaabf"), st.booleans()), min_size=8)
    .map(lambda script: script[:12])
)  # fmt: skip
def test_restoring_gives_the_same_records_as_never_stopping(board, series, spoil, mode, script):
    boards = {"a": board(mode), "b": board(mode, seed=1)}
    steady, stopped = (series(mode, timedelta(minutes=5)) for _ in range(2))
    for count, kind, stop in script:
        pixels = boards.get(kind, boards["a"]).showing(count)
        for run in (steady, stopped):
            run.feed(spoil(pixels, "fogged") if kind == "f" else pixels)
        if stop:
            saved, stopped.pipeline = stopped.pipeline.save(), Pipeline(mode)
            stopped.pipeline.restore(saved)
    assert [(s.records, s.images) for s in steady.steps] == [
        (s.records, s.images) for s in stopped.steps
    ]
