"""A head: the cosine between an embedding and each label's prototypes, once it is projected."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from trapline.shared.vision.arrays import Floats, Integers

# What a length far from a label's takes from its cosine, at the most.
_SIZE_PENALTY = 0.15
_FAR_SPREADS = 4.0
_HALVED = ("projection", "prototypes")  # the large arrays, stored as float16


@dataclass(frozen=True)
class Head:
    centre: Floats
    spread: Floats
    projection: Floats  # to where kinds differ much, and pose, light and background little
    prototypes: Floats  # unit vectors, in the order of their labels
    first_prototype: Integers  # of each label
    handicap: Floats  # of each label: one with look-alikes is near to much that it is not
    log_length: Floats  # labels × (mean, spread) of ln mm; NaN where sizes were not known

    def project(self, embeddings: Floats) -> Floats:
        """Unit vectors in which likeness means the same kind."""
        return unit((embeddings.astype(np.float32) - self.centre) / self.spread @ self.projection)

    def evidence(self, embeddings: Floats, lengths_mm: Floats) -> Floats:
        """Individuals × labels. A length of NaN counts neither way."""
        cosines = self.project(embeddings) @ self.prototypes.T
        evidence: Floats = (
            np.maximum.reduceat(cosines, self.first_prototype, axis=1) - self.handicap
        )
        if not np.isnan(self.log_length).all():
            mean, spread = self.log_length.T
            misfit = (np.log(np.maximum(lengths_mm, 0.01))[:, None] - mean) / spread / _FAR_SPREADS
            evidence -= _SIZE_PENALTY * np.nan_to_num(misfit**2).clip(max=1)
        return evidence

    def to_bytes(self) -> bytes:
        arrays = asdict(self)
        packed = io.BytesIO()
        np.savez_compressed(packed, **arrays | {n: arrays[n].astype(np.float16) for n in _HALVED})
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        with np.load(io.BytesIO(packed)) as stored:
            arrays = dict(stored)
        return cls(**arrays | {name: arrays[name].astype(np.float32) for name in _HALVED})


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)
    return scaled
