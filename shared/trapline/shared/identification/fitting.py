"""Fit a head: shrinkage discriminant analysis, which needs only a few examples of each label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trapline.shared.identification.head import Head, unit
from trapline.shared.vision.arrays import Floats, Integers

SHRINKAGE = 0.15
# Few labels span few directions, along which anything at all looks like one of them. Others are
# added, so that a stranger has somewhere else to lie.
MIN_DIRECTIONS, MAX_DIRECTIONS = 128, 512
# A label with many examples may have several looks: two sexes, two poses, dirt and print.
# With many more looks it would learn each site's camera, and do worse at the next site.
EXAMPLES_PER_PROTOTYPE = 50
MAX_PROTOTYPES = 3
_HANDICAP, _LOOK_ALIKES = 0.3, 3
_MIN_HANDICAPPED = 20  # among fewer labels, the nearest three are no look-alikes
_MIN_LOG_SPREAD = 0.15  # no kind's measured lengths agree better than this
_MIN_LENGTHS = 5


@dataclass(frozen=True)
class Example:
    """One labelled insect, as it looked once."""

    label: str
    group: str  # its night or its photo: a group is held back whole
    views: Floats  # the embeddings of its views
    length_mm: float | None = None
    testable: bool = True  # whether it is like what the head will be asked about

    @property
    def embedding(self) -> Floats:
        mean: Floats = self.views.mean(axis=0, dtype=np.float32)
        return mean


def fit_head(examples: Sequence[Example], labels: Sequence[str]) -> Head:
    """Each of `labels` needs an example."""
    number = {label: index for index, label in enumerate(labels)}
    label_of = np.array([number[example.label] for example in examples])
    views = np.concatenate([example.views for example in examples], dtype=np.float32)
    centre, spread = views.mean(axis=0), views.std(axis=0) + np.float32(1e-4)
    points = (np.array([example.embedding for example in examples]) - centre) / spread

    look_of, first = np.empty(len(examples), int), [0]
    for label in range(len(labels)):
        own = label_of == label
        look_of[own] = first[-1] + _looks(points[own])
        first.append(look_of[own].max() + 1)
    means = _means(points, look_of)
    views -= centre
    views /= spread
    views -= means[np.repeat(look_of, [len(example.views) for example in examples])]
    middle = means.mean(axis=0)
    projection = _discriminants(means - middle, views)
    prototypes = unit((means - middle) @ projection)

    starts = np.array(first[:-1])
    lengths = np.array([example.length_mm or np.nan for example in examples])
    log_length = np.array([_log_length(lengths[label_of == n]) for n in range(len(labels))])
    handicap = _handicaps(prototypes, starts)
    return Head(
        centre + middle * spread, spread, projection, prototypes, starts, handicap, log_length
    )


def evidence_for(head: Head, examples: Sequence[Example]) -> Floats:
    lengths = np.array([example.length_mm or np.nan for example in examples])
    return head.evidence(np.array([example.embedding for example in examples]), lengths)


def _means(rows: Floats, kind_of: Integers) -> Floats:
    return np.array([rows[kind_of == kind].mean(axis=0) for kind in np.unique(kind_of)])


def _discriminants(means: Floats, residuals: Floats) -> Floats:
    """Directions that span `means`, and along which `residuals` are alike and uncorrelated."""
    (count, width), random = residuals.shape, np.random.default_rng(0)
    floor = np.float32(
        SHRINKAGE * np.einsum("ij,ij->", residuals, residuals) / residuals.size + 1e-4
    )
    extra = max(0, MIN_DIRECTIONS - len(means))
    # Drawn from the noise itself, these favour no direction once it is whitened.
    others = random.standard_normal((extra, count), np.float32) @ residuals / count**0.5
    others += random.standard_normal((extra, width), np.float32) * floor**0.5
    spanned = np.vstack([means, others / width**0.5], dtype=np.float32).T
    if count < width:  # Woodbury's identity gives the same from the smaller matrix
        inner = residuals @ residuals.T + count * floor * np.eye(count, dtype=np.float32)
        whitened = (spanned - residuals.T @ np.linalg.solve(inner, residuals @ spanned)) / floor
    else:
        noise = residuals.T @ residuals / count + floor * np.eye(width, dtype=np.float32)
        whitened = np.linalg.solve(noise, spanned)
    energies, axes = np.linalg.eigh(spanned.T.astype(float) @ whitened)
    kept = np.flatnonzero(energies > 1e-6 * energies[-1])[-MAX_DIRECTIONS:]
    directions: Floats = (whitened @ (axes[:, kept] / np.sqrt(energies[kept]))).astype(np.float32)
    return directions


def _looks(points: Floats) -> Integers:
    """Which of its label's looks each example has, by k-means on the sphere."""
    count = min(MAX_PROTOTYPES, len(points) // EXAMPLES_PER_PROTOTYPE)
    look_of = np.zeros(len(points), int)
    if count > 1:
        points = unit(points - points.mean(axis=0))
        centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
        for _ in range(10):
            look_of = np.unique((points @ centres.T).argmax(axis=1), return_inverse=True)[1]
            centres = unit(_means(points, look_of))
    return look_of


def _handicaps(prototypes: Floats, starts: Integers) -> Floats:
    if len(starts) < _MIN_HANDICAPPED:
        return np.zeros(len(starts), np.float32)
    alike = np.maximum.reduceat(np.maximum.reduceat(prototypes @ prototypes.T, starts), starts, 1)
    nearest = np.sort(alike, axis=1)[:, -1 - _LOOK_ALIKES : -1]  # the last is itself
    handicaps: Floats = _HANDICAP * (nearest.mean(axis=1) - nearest.mean())
    return handicaps


def _log_length(lengths_mm: Floats) -> tuple[float, float]:
    known = np.log(lengths_mm[~np.isnan(lengths_mm)])
    if len(known) < _MIN_LENGTHS:
        return np.nan, np.nan
    return float(np.median(known)), max(float(known.std()), _MIN_LOG_SPREAD)
