"""How the bundled duct detector is made: from the simulator alone."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from trapline.models.detector.training import Plan, Progress, train_detector
from trapline.models.evaluation import Trial
from trapline.models.labels.photo import Label, LabelledPhoto, LabelledSet
from trapline.shared.bundle import Bundle
from trapline.shared.simulation.duct.colony import START
from trapline.shared.simulation.duct.rigs import TRAINING_RIGS, random_rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.vision.picture import encode_jpeg

_STEPS = 1000
_FRAMES_A_RIG = 4
_HELD_RIGS = 30
_SIDE_PX = 400
_ABOUT = """
## Data

Drawn crickets in drawn ducts, from trapline's simulator, boxed round the body without its limbs.
It has never seen a real cricket, and its scores are simulated: retrain it on a farm's own frames.
"""


def duct_detector(_data: Path, out: Path, progress: Progress) -> Bundle:
    seeds = progress(TRAINING_RIGS, "Drawing", len(TRAINING_RIGS))
    photos = [photo for seed in seeds for photo in _photos(seed)]
    held = _HELD_RIGS * _FRAMES_A_RIG
    plan = Plan(
        "duct", [LabelledSet(photos[2 * held :])], _STEPS, _ABOUT,
        held=[Trial(f"{_HELD_RIGS} simulated rigs, held back", photos[:held])],
        tests=[Trial(f"{_HELD_RIGS} other simulated rigs", photos[held : 2 * held])],
    )  # fmt: skip
    return train_detector(plan, out, progress)


def _photos(seed: int) -> Iterator[LabelledPhoto]:
    rig = replace(random_rig(seed).resized(_SIDE_PX), groups_per_minute=6, droppings_per_hour=4000)
    scene = DuctScene(seed, START, rig)
    times = [START + timedelta(seconds=second) for second in range(60)]
    # Huddles are rare and hard, so fuller frames are likelier to be chosen.
    odds = np.array([0.1 + len(scene.outlines(time)) ** 1.5 for time in times])
    for second in np.random.default_rng(seed).choice(60, _FRAMES_A_RIG, False, odds / odds.sum()):
        labels = [Label(points, outlined=True) for _, points in scene.outlines(times[second])]
        jpeg = encode_jpeg(scene.render(times[second]), 95)
        yield LabelledPhoto(Path(f"{seed}-{second}.jpg"), labels, jpeg)
