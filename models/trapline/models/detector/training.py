"""From labelled photos to a calibrated int8 bundle with its card."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from trapline.models.detector.batches import Batches
from trapline.models.detector.cutouts import Cutout
from trapline.models.detector.fit import Fit
from trapline.models.detector.network import DetectorNetwork, as_input, fold_norms
from trapline.models.detector.onnx_file import onnx_file
from trapline.models.detector.quantize import quantize
from trapline.models.detector.recipes import RECIPES
from trapline.models.detector.restoring import restore_network
from trapline.models.detector.samples import Sampler
from trapline.models.detector.tflite_file import tflite_file
from trapline.models.evaluation import Trial, score_table
from trapline.models.labels.photo import LabelledSet
from trapline.shared.bundle import CARD, Bundle, write_bundle
from trapline.shared.errors import UserError
from trapline.shared.records import ModeName
from trapline.shared.vision.detector import (
    BUNDLE_KIND,
    ONNX_FILE,
    TFLITE_FILE,
    Detector,
    DetectorSettings,
)
from trapline.shared.vision.runtime import Network, OnnxNetwork

MIN_INSECTS = 20
_CALIBRATION_CROPS = 64
_FRESH_RATE, _TUNING_RATE = 2e-3, 2e-4

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


@dataclass(frozen=True)
class Plan:
    mode: ModeName
    sets: Sequence[LabelledSet]
    steps: int
    about: str  # the card's account of the data and its terms, in Markdown
    held: Sequence[Trial] = ()  # these choose the threshold
    tests: Sequence[Trial] = ()  # these are only scored
    start: Bundle | None = None  # by default ImageNet's weights
    portraits: Sequence[Cutout] = ()  # cut-outs from other photos


def train_detector(plan: Plan, out: Path, progress: Progress) -> Bundle:
    """Run again with the same plan, it goes on from its last checkpoint."""
    insects = sum(len(photo.boxes()) for labelled in plan.sets for photo in labelled.photos)
    if insects < MIN_INSECTS:
        raise UserError(
            f"{insects} labelled insects are too few to train on: {MIN_INSECTS} at least"
        )
    if plan.start:
        network, rate = restore_network(plan.start), _TUNING_RATE
    else:
        network, rate = DetectorNetwork(), _FRESH_RATE
        network.load_imagenet()
    sampler = Sampler(plan.mode, plan.sets, plan.portraits)
    checkpoint = out.with_name(f"{out.name}.{_fingerprint(plan)}.checkpoint")
    fit = Fit(network, Batches(sampler, plan.steps), rate, checkpoint)
    for _ in progress(fit.run(), "Training", plan.steps - fit.step):
        pass
    bundle = _finish(plan, fit.result, sampler, out)
    checkpoint.unlink()
    return bundle


def _finish(plan: Plan, network: DetectorNetwork, sampler: Sampler, out: Path) -> Bundle:
    random = np.random.default_rng(0)
    crops = [sampler.sample(random, plain_share=0.6).pixels for _ in range(_CALIBRATION_CROPS)]
    folded, batch = copy.deepcopy(network), as_input(torch.from_numpy(np.stack(crops)))
    fold_norms(folded)
    folded.even_out(batch)
    operations = quantize(folded, batch)
    files = {ONNX_FILE: onnx_file(operations), TFLITE_FILE: tflite_file(operations)}
    int8 = OnnxNetwork(files[ONNX_FILE])
    settings = RECIPES[plan.mode].settings
    if plan.held:
        threshold = Trial.best_threshold(plan.held, Detector(int8, settings))
        settings = msgspec.structs.replace(settings, threshold=threshold)
    sections = [f"# {out.name}", _WHAT.format(mode=plan.mode, steps=plan.steps), plan.about]
    sections += ["## Scores", _scores(plan, settings, {"int8": int8, "float": network.cells})]
    card = "\n\n".join(section.strip() for section in sections) + "\n"
    return write_bundle(out, BUNDLE_KIND, out.name, settings, {**files, CARD: card.encode()})


_WHAT = """
Finds insects in the {mode} mode. It is the first stages of MobileNetV4
(`timm/mobilenetv4_conv_small.e2400_r224_in1k`, Apache-2.0) with a head that gives a box for each
8-pixel cell, trained for {steps:,} steps. Both files hold the same int8 network.
"""


def _scores(plan: Plan, settings: DetectorSettings, networks: dict[str, Network]) -> str:
    if not (trials := [*plan.held, *plan.tests]):
        return "There were too few photos to hold any back, so it has no scores."
    int8, real = (
        [trial.run(Detector(network, settings)) for trial in trials]
        for network in networks.values()
    )
    rows = [own | {"f1 in float": other["f1"]} for own, other in zip(int8, real, strict=True)]
    chosen = f", chosen on {' and '.join(t.name for t in plan.held)}" if plan.held else ""
    method = f"In int8, at IoU 0.5 and a threshold of {settings.threshold}{chosen}."
    return f"{method}\n\n{score_table(rows)}"


def _fingerprint(plan: Plan) -> str:
    """A checkpoint of other photos or settings must not be taken up."""
    digest = hashlib.sha256(
        f"{plan.mode} {plan.steps} {plan.start and plan.start.checksum}".encode()
    )
    for labelled in plan.sets:
        for photo in labelled.photos:
            digest.update(photo.path.name.encode(errors="replace") + photo.boxes().tobytes())
    return digest.hexdigest()[:8]
