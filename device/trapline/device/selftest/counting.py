"""Tests of the model: that it loads, that it can use the camera's frame, and how fast it runs."""

import time
from datetime import UTC, datetime, timedelta
from typing import get_args

from trapline.device.hardware.camera import FILM_PERIOD_S
from trapline.device.selftest.finding import Finding
from trapline.shared.errors import UserError
from trapline.shared.frames import Frame
from trapline.shared.modes.sticky import CARD_FULL_SHARE
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture
from trapline.shared.settings.counting import RuntimeName
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.simulation.scenes import scene_for
from trapline.shared.vision.picture import Picture

_ANY_TIME = datetime(2026, 7, 1, 23, tzinfo=UTC)
_WORTH_SWITCHING = 1.2
_DUCT_FRAMES = 100
_MEND_PICTURE = {
    "dark": "take off the lens cap, check the lights, or leave camera.exposure_us out",
    "overexposed": "shade the trap, or leave camera.exposure_us and camera.gain out",
    "fogged": "wipe the lens and its window",
    "blurred": "run the focus sweep on the set-up page, or turn the lens by hand",
    "blocked": "clear whatever is before the lens",
}


def trial_capture(settings: TrapSettings, picture: Picture) -> Capture:
    """Raises UserError if the model cannot be loaded."""
    pipeline = Pipeline(settings.mode, settings.counting, settings.site)
    records = pipeline.process(Frame(_ANY_TIME, picture)).records + pipeline.finish().records
    return next(record for record in records if isinstance(record, Capture))


def check_counting(settings: TrapSettings, picture: Picture | None) -> list[Finding]:
    try:
        if picture is None:
            return [_speed(settings, _drawn(settings))]
        capture = trial_capture(settings, picture)
        speed = _speed(settings, picture)
    except UserError as error:
        return [Finding("model", "fail", str(error), "leave counting.model and runtime out")]
    return [_picture(capture), speed]


def _picture(capture: Capture) -> Finding:
    if reason := capture.unusable:
        return Finding("picture", "fail", f"it is {reason}", _MEND_PICTURE.get(reason, ""))
    if capture.mode == "sticky" and capture.covered >= CARD_FULL_SHARE:
        detail = f"insects cover {capture.covered:.0%} of the card"
        return Finding("picture", "warn", detail, "put in a new card")
    return Finding("picture", "ok", f"it can be counted; insects in view: {capture.in_view}")


def _speed(settings: TrapSettings, picture: Picture) -> Finding:
    chosen = settings.counting.runtime
    seconds, notes = {}, []
    # A duct that is watched by its background alone runs no network, so its runtime is moot.
    finder = settings.counting.duct.finder or ("detector" if settings.counting.model else None)
    has_network = settings.mode != "duct" or finder == "detector"
    for runtime in get_args(RuntimeName) if has_network else [chosen]:
        try:
            seconds[runtime] = _seconds_a_frame(settings, runtime, picture)
            notes.append(f"{runtime} {seconds[runtime] * 1000:.1f} ms")
        except UserError as error:
            if runtime == chosen:
                raise
            notes.append(f"{runtime} not timed ({error})")
    detail = f"a frame takes {', '.join(notes)}; {chosen} is in use"
    if not has_network:
        detail = f"a busy frame takes {seconds[chosen] * 1000:.1f} ms"
    fastest = min(seconds, key=seconds.__getitem__)
    every_s = settings.capture_schedule().every.total_seconds()
    if seconds[chosen] > (FILM_PERIOD_S if settings.mode == "duct" else every_s):
        mend = "lower camera.size, narrow counting.region, or capture less often"
        return Finding("model", "fail", f"{detail}, which cannot keep up", mend)
    if seconds[chosen] > seconds[fastest] * _WORTH_SWITCHING:
        return Finding("model", "ok", detail, f'counting.runtime = "{fastest}" would save battery')
    return Finding("model", "ok", detail)


def _seconds_a_frame(settings: TrapSettings, runtime: RuntimeName, picture: Picture) -> float:
    counting = settings.counting.model_copy(update={"runtime": runtime})
    if settings.mode != "duct":
        # Each round has a new pipeline, or the unchanged frame would skip the detector.
        rounds = (Pipeline(settings.mode, counting, settings.site) for _ in range(2))
        return min(_timed(pipeline, Frame(_ANY_TIME, picture)) for pipeline in rounds)
    # An empty duct costs nothing, so time drawn crickets, at the camera's size.
    pipeline, scene = Pipeline("duct", counting, settings.site), scene_for("duct", 0, _ANY_TIME)
    seconds = []
    for number in range(_DUCT_FRAMES):
        instant = _ANY_TIME + timedelta(seconds=number * FILM_PERIOD_S)
        drawn = Picture(scene.render(instant)).resized(picture.width, picture.height)
        seconds.append(_timed(pipeline, Frame(instant, Picture(drawn))))
    return sorted(seconds)[_DUCT_FRAMES * 9 // 10]


def _timed(pipeline: Pipeline, frame: Frame) -> float:
    began = time.perf_counter()
    pipeline.process(frame)
    return time.perf_counter() - began


def _drawn(settings: TrapSettings) -> Picture:
    return Picture(scene_for(settings.mode, 0, _ANY_TIME).render(_ANY_TIME))
