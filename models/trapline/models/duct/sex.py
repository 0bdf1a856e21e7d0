"""Fits the small int8 network that looks for an ovipositor in a farm's own crops."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
import torch
from torch import nn

from trapline.models.detector.network import Unit, as_input, fold_norms
from trapline.models.detector.onnx_file import onnx_file
from trapline.models.detector.quantize import quantize
from trapline.models.detector.tflite_file import tflite_file
from trapline.models.detector.training import Progress
from trapline.models.duct.sexed_crops import SexedCrop
from trapline.shared.bundle import CARD, Bundle, write_bundle
from trapline.shared.errors import UserError
from trapline.shared.modes.duct.sex_model import BUNDLE_KIND, TAIL, SexModel
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.detector import ONNX_FILE, TFLITE_FILE
from trapline.shared.vision.runtime import OnnxNetwork

_BATCH = 24
_HELD_ONE_IN = 5
_CALIBRATION_CROPS = 64
_LEAST_RIGHT = 0.65  # guessing gets a half
_CARD = """# {name}

Tells female crickets from males by their tails. It is a network of five convolutions, fitted for
{steps:,} steps on {fitted:,} crops from one farm. Both files hold the same int8 network.

## Data

Terms: {terms}.

## Scores

In int8, on single crops of the fifth of the crickets that was held back. A count weighs many views.

| Sex | Crops | Right |
| --- | --- | --- |
{rows}
"""


class SexNetwork(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            Unit(3, 12, 3, 2),
            Unit(12, 24, 3, 2),
            Unit(24, 32, 3, 2),
            Unit(32, 32, 3, 2),
            Unit(32, 32, 3),
            Unit(32, 1, relu=False, norm=False),
        )


def train_sex(
    crops: Sequence[SexedCrop], steps: int, terms: str, out: Path, progress: Progress
) -> Bundle:
    random = np.random.default_rng(0)
    held = set()
    for female in (True, False):
        crickets = sorted({crop.cricket for crop in crops if crop.female == female})
        held |= set(random.permutation(crickets)[::_HELD_ONE_IN].tolist())
    fitted = [crop for crop in crops if crop.cricket not in held]
    network = _fit(fitted, steps, random, progress)
    samples = (fitted[i] for i in random.integers(len(fitted), size=_CALIBRATION_CROPS))
    tails = np.stack([_varied(crop.portrait, random) for crop in samples])
    fold_norms(network)
    operations = quantize(network, as_input(torch.from_numpy(tails)))
    files = {ONNX_FILE: onnx_file(operations), TFLITE_FILE: tflite_file(operations)}

    model, rows, shares = SexModel(OnnxNetwork(files[ONNX_FILE])), [], []
    for sex, female in (("female", True), ("male", False)):
        own = (crop for crop in crops if crop.cricket in held and crop.female == female)
        right = [(model.logit(crop.portrait[TAIL]) > 0) == female for crop in own]
        rows.append(f"| {sex} | {len(right)} | {mean(right):.1%} |")
        shares.append(mean(right))
    if mean(shares) < _LEAST_RIGHT:
        raise UserError(
            f"the classifier got only {mean(shares):.0%} of the held-back crops right, so it was"
            " not kept: check their sorting, or give more crops or more --steps"
        )
    card = _CARD.format(
        name=out.name, steps=steps, fitted=len(fitted), terms=terms, rows="\n".join(rows)
    )
    return write_bundle(out, BUNDLE_KIND, out.name, {}, {**files, CARD: card.encode()})


def _fit(
    crops: Sequence[SexedCrop], steps: int, random: np.random.Generator, progress: Progress
) -> SexNetwork:
    torch.manual_seed(0)
    network = SexNetwork().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    pools = [[crop.portrait for crop in crops if crop.female == female] for female in (False, True)]
    labels = torch.arange(_BATCH) % 2  # as many of each sex, whatever the colony's ratio
    for _ in progress(range(steps), "Training", steps):
        chosen = [pools[sex][random.integers(len(pools[sex]))] for sex in labels.tolist()]
        batch = torch.from_numpy(np.stack([_varied(portrait, random) for portrait in chosen]))
        logits = network(as_input(batch)).amax((1, 2, 3))
        loss = nn.functional.binary_cross_entropy_with_logits(logits, labels.float())
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    trained: SexNetwork = network.eval()
    return trained


def _varied(portrait: Image, random: np.random.Generator) -> Image:
    """The tail, posed and lit a little differently."""
    height, width = portrait.shape[:2]
    pivot = 0.6 * width, height / 2
    matrix: Floats = cv2.getRotationMatrix2D(pivot, random.normal(0, 4), random.uniform(0.88, 1.15))
    matrix[:, 2] += random.normal(0, (4, 2))
    posed = cv2.warpAffine(portrait, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    tail = np.ascontiguousarray(posed[TAIL][:: random.choice([-1, 1])])
    return cv2.transform(tail, np.diag(random.uniform(0.55, 1.2) * random.uniform(0.92, 1.08, 3)))
