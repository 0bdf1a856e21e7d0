"""Fit a head: shrinkage discriminant analysis, which needs only a few examples of each label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trapline.shared.identification.head import Head, unit
from trapline.shared.vision.arrays import Floats, Integers

SHRINKAGE = 0.3
NOISE_DIRECTIONS = 384
# A label with many examples may have several looks: two sexes, two poses, dirt and print.
EXAMPLES_PER_PROTOTYPE = 50
MAX_PROTOTYPES = 8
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
    views = np.concatenate([example.views for example in examples]).astype(np.float32)
    view_label = np.repeat(label_of, [len(example.views) for example in examples])
    centre, spread = views.mean(axis=0), views.std(axis=0) + np.float32(1e-4)
    standard = (views - centre) / spread
    noise, damping = _noise(standard - _means(standard, view_label)[view_label])

    lengths = np.array([example.length_mm or np.nan for example in examples])
    log_length = np.array([_log_length(lengths[label_of == n]) for n in range(len(labels))])
    head = Head(centre, spread, noise, damping, np.empty(0), np.empty(0, int), log_length)
    projected = head.project(np.array([example.embedding for example in examples]))
    looks = [_looks(projected[label_of == n]) for n in range(len(labels))]
    first = np.cumsum([0, *map(len, looks[:-1])])
    return replace(head, prototypes=np.concatenate(looks), first_prototype=first)


def evidence_for(head: Head, examples: Sequence[Example]) -> Floats:
    lengths = np.array([example.length_mm or np.nan for example in examples])
    return head.evidence(np.array([example.embedding for example in examples]), lengths)


def _means(rows: Floats, kind_of: Integers) -> Floats:
    return np.array([rows[kind_of == kind].mean(axis=0) for kind in np.unique(kind_of)])


def _noise(residuals: Floats) -> tuple[Floats, Floats]:
    """The main directions of `residuals`, and how much of each to take out to whiten them."""
    count, width = residuals.shape
    few = count < width  # then the smaller matrix has the same eigenvalues
    variances, vectors = np.linalg.eigh(residuals @ residuals.T if few else residuals.T @ residuals)
    floor = SHRINKAGE * variances.sum() / width + 1e-6
    variances, vectors = variances[-NOISE_DIRECTIONS:].clip(min=0), vectors[:, -NOISE_DIRECTIONS:]
    directions = unit(vectors.T @ residuals) if few else vectors.T
    return directions, 1 - np.sqrt(floor / (floor + (1 - SHRINKAGE) * variances))


def _looks(points: Floats) -> Floats:
    """One label's prototypes, by k-means on the sphere."""
    count = min(MAX_PROTOTYPES, max(1, len(points) // EXAMPLES_PER_PROTOTYPE))
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(10 if count > 1 else 1):
        centres = unit(_means(points, (points @ centres.T).argmax(axis=1)))
    return centres


def _log_length(lengths_mm: Floats) -> tuple[float, float]:
    known = np.log(lengths_mm[~np.isnan(lengths_mm)])
    if len(known) < _MIN_LENGTHS:
        return np.nan, np.nan
    return float(np.median(known)), max(float(known.std()), _MIN_LOG_SPREAD)
