"""What each cell of the network's output is taught."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trapline.models.detector.samples import Sample
from trapline.shared.vision import boxes
from trapline.shared.vision.geometry import LOG_SIDE_STEP, OFFSET_STEP, STRIDE_PX, USUAL_SIDE_PX

# Distances from an insect's centre, in half sides of its box.
_CORE = 0.3  # cells this near should fire
_RING = 0.75  # cells this near learn the box, and may fire or not


class Targets(NamedTuple):
    background: Tensor  # per cell, how firmly it is taught to stay silent
    cells: Tensor  # flat indices of the cells that learn a box
    offsets: Tensor  # their boxes' centres, from the cell's own
    sides: Tensor
    box_weights: Tensor
    fire_weights: Tensor
    insects: int


def targets_for(samples: Sequence[Sample]) -> Targets:
    side = len(samples[0].pixels) // STRIDE_PX
    grid = (np.mgrid[:side, :side][::-1].reshape(2, -1).T + 0.5) * STRIDE_PX
    background = np.ones((len(samples), side * side), np.float32)
    rows = [np.zeros((0, 7))]
    for index, sample in enumerate(samples):
        if len(sample.ignored):
            reach = np.maximum(boxes.sides(sample.ignored) * 0.4, STRIDE_PX)
            inside = np.abs(grid[:, None] - boxes.centres(sample.ignored)) < reach
            background[index, np.any(inside.all(2), axis=1)] = 0
        if not len(sample.boxes):
            continue
        sides = np.maximum(boxes.sides(sample.boxes), 2)
        offsets = boxes.centres(sample.boxes) - grid[:, None]
        # The floor gives even the smallest insect a cell or two, wherever it lies on the grid.
        distances = np.linalg.norm(offsets / np.maximum(sides / 2, 0.8 * STRIDE_PX / _CORE), axis=2)
        owner, distance = distances.argmin(1), distances.min(1)
        cells = np.flatnonzero(distance < _RING)
        owner, distance = owner[cells], distance[cells]
        core = distance < _CORE
        background[index, cells] *= np.clip((distance - _CORE) / (_RING - _CORE) * 1.5, 0, 1) ** 2
        # However many cells an insect covers, it counts once.
        nearness = np.exp(-((distance / _CORE) ** 2))
        box_weights = nearness / np.bincount(owner, nearness)[owner]
        fire_weights = core / np.sqrt(np.maximum(np.bincount(owner, core)[owner], 1))
        flat = cells + index * side * side
        rows.append(
            np.column_stack([flat, offsets[cells, owner], sides[owner], box_weights, fire_weights])
        )
    table = torch.from_numpy(np.concatenate(rows)).float()
    return Targets(
        torch.from_numpy(background).flatten(),
        table[:, 0].long(), table[:, 1:3], table[:, 3:5], table[:, 5], table[:, 6],
        insects=sum(len(sample.boxes) for sample in samples),
    )  # fmt: skip


def detection_loss(maps: Tensor, targets: Targets) -> Tensor:
    """Focal loss towards the chance that a cell's box would match, plus generalised IoU."""
    device = maps.device
    cells = maps.permute(0, 2, 3, 1).reshape(-1, 5)
    logits, chosen = cells[:, 0], cells[targets.cells.to(device)]
    true_centres, true_sides = targets.offsets.to(device), targets.sides.to(device)
    sides = USUAL_SIDE_PX * torch.exp(chosen[:, 3:].clamp(-10, 10) * LOG_SIDE_STEP)
    centres = chosen[:, 1:3] * OFFSET_STEP * sides
    lows = torch.stack([centres - sides / 2, true_centres - true_sides / 2])
    highs = torch.stack([centres + sides / 2, true_centres + true_sides / 2])
    shared = (highs.amin(0) - lows.amax(0)).clamp(min=0).prod(1)
    union = sides.prod(1) + true_sides.prod(1) - shared
    hull = (highs.amax(0) - lows.amin(0)).prod(1)
    overlap = shared / union
    box_loss = (targets.box_weights.to(device) * (2 - overlap - union / hull)).sum()

    wanted = (0.25 + 1.15 * overlap.detach()).clamp(max=1)
    fire = torch.nn.functional.binary_cross_entropy_with_logits(
        chosen[:, 0], wanted, reduction="none"
    )
    fire_loss = (
        targets.fire_weights.to(device) * fire * (wanted - chosen[:, 0].sigmoid()).abs()
    ).sum()
    silence = torch.nn.functional.softplus(logits) * logits.sigmoid()
    background_loss = (targets.background.to(device) * silence).sum()
    return (fire_loss + background_loss + 3 * box_loss) / max(targets.insects, 2 * len(maps))
