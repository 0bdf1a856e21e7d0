"""Turning, flipping and scaling pixels together with their labels."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from trapline.models.labels.photo import Label
from trapline.shared.vision.arrays import Floats, Image


def random_pose(random: Generator, scale: float, any_angle: bool) -> Floats:
    """A box is no longer tight once turned, so only outlines may turn by any angle."""
    angle = random.uniform(0, 2 * np.pi) if any_angle else random.integers(4) * np.pi / 2
    stretch = np.exp(random.normal(0, 0.07))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    pose: Floats = turn * np.array([stretch * random.choice([-1, 1]), 1 / stretch]) * scale
    return pose


def warped(
    pixels: Image, matrix: Floats, offset: Floats, side_px: int, beyond: Sequence[float]
) -> Image:
    # Labels count from pixel edges, OpenCV from pixel centres.
    affine = np.column_stack([matrix, offset + matrix.sum(1) / 2 - 0.5])
    return cv2.warpAffine(pixels, affine, (side_px, side_px), borderValue=beyond)


def moved_box(label: Label, matrix: Floats, offset: Floats) -> Floats:
    return Label(label.points @ matrix.T + offset).box


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())
