"""Quick, seeded versions of the counting benchmarks, which fail when accuracy drops."""

import importlib.util
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from trapline.models.matcher.lifting import Insect, LiftedCard
from trapline.models.public_sets import labelled
from trapline.shared.folders import list_photos
from trapline.shared.series import Count, photo_frames
from trapline.shared.simulation.insects import draw_fly

_spec = importlib.util.spec_from_file_location(
    "composite", Path(__file__).parents[2] / "benchmarks/counting/composite.py"
)
composite = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(composite)


def drawn_card(random):
    insects = []
    for _ in range(30):
        alpha = draw_fly(random, random.uniform(26, 50))[..., 3:] / np.float32(255)
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * alpha.shape[1::-1] / 2
        insects.append(Insect(np.repeat(0.85 * alpha, 3, 2), corners, np.zeros(2)))
    bare = np.clip((45, 205, 222) + random.normal(0, 1.5, (600, 800, 1)), 0, 255)
    return LiftedCard(bare.astype(np.uint8), insects)


@pytest.mark.parametrize("source", ["drawn", "real"])
def test_two_composited_cards_are_counted_and_dated(request, series, source):
    random = np.random.default_rng(4)
    if source == "real":
        photos = labelled(request.getfixturevalue("real_data"), "sticky-pi/val")
        lifted = [LiftedCard.of(photo, 2) for photo in photos[1:3]]
    else:
        lifted = [drawn_card(random) for _ in range(2)]
    run = series("sticky", timedelta(minutes=20), datetime(2026, 7, 1, tzinfo=UTC))
    camera, arrivals, spoilt = composite.Camera(random), [], 0
    for bare in lifted:
        landings = random.integers(1, 42, 40).tolist()
        small = [insect for insect in bare.insects if max(insect.shade.shape) < 90]
        card, shown = composite.Card(bare, small, landings, 50, random), set()
        for frame in range(50):
            canvas, here, _ = card.advance(frame)
            pixels, _, fault = camera.shoot(canvas, run.now, may_fail=3 < frame < 45)
            run.feed(pixels)
            spoilt += fault is not None
            if fault is None:
                arrivals += [len(run.captures)] * len({*here} - shown)
                shown |= {*here}
    cards = run.summary["cards"]
    assert len(run.summary["frames_skipped"]) == spoilt
    assert [c["individuals"] - c["already_there"] for c in cards] == [pytest.approx(40, abs=4)] * 2
    dated = [one.first_capture for one in run.individuals if not one.already_there]
    on_time = np.minimum(np.bincount(dated, minlength=101), np.bincount(arrivals, minlength=101))
    assert on_time.sum() >= 0.88 * len(dated)


@pytest.mark.parametrize(("clip", "stayers"), [("five-minutes", 10), ("one-minute", 5)])
def test_real_moths_that_stay_keep_their_identities(real_data, clip, stayers):
    count = Count("moth")
    count.add_series(photo_frames(list_photos(real_data / "moth-clips" / clip, UTC).photos))
    whole_clip = (1, len(count.captures))
    assert (
        sum((i.first_capture, i.last_capture) == whole_clip for i in count.individuals) >= stayers
    )
    assert len(count.individuals) <= 18
