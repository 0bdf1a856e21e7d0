"""A head: the cosine between an embedding and each label's prototypes, once noise is damped."""

import io
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from trapline.shared.vision.arrays import Floats, Integers

# What a length far from a label's takes from its cosine, at the most.
_SIZE_PENALTY = 0.15
_FAR_SPREADS = 4.0


@dataclass(frozen=True)
class Head:
    centre: Floats
    spread: Floats
    # The directions in which pictures of one label differ (pose, light, background), and the
    # share of each that is taken out.
    noise: Floats
    damping: Floats
    prototypes: Floats  # unit vectors, in the order of their labels
    first_prototype: Integers  # of each label
    log_length: Floats  # labels × (mean, spread) of ln mm; NaN where sizes were not known

    def project(self, embeddings: Floats) -> Floats:
        """Unit vectors in which likeness means the same kind."""
        standard = (embeddings.astype(np.float32) - self.centre) / self.spread
        return unit(standard - (standard @ self.noise.T * self.damping) @ self.noise)

    def evidence(self, embeddings: Floats, lengths_mm: Floats) -> Floats:
        """Individuals × labels. A length of NaN counts neither way."""
        cosines = self.project(embeddings) @ self.prototypes.T
        mean, spread = self.log_length.T
        misfit = (np.log(np.maximum(lengths_mm, 0.01))[:, None] - mean) / spread / _FAR_SPREADS
        penalty = _SIZE_PENALTY * np.nan_to_num(misfit**2).clip(max=1)
        nearest: Floats = np.maximum.reduceat(cosines, self.first_prototype, axis=1) - penalty
        return nearest

    def to_bytes(self) -> bytes:
        arrays = asdict(self)
        for large in ("noise", "prototypes"):
            arrays[large] = arrays[large].astype(np.float16)
        packed = io.BytesIO()
        np.savez_compressed(packed, **arrays)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        with np.load(io.BytesIO(packed)) as stored:
            arrays = dict(stored)
        for large in ("noise", "prototypes"):
            arrays[large] = arrays[large].astype(np.float32)
        return cls(**arrays)


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(min=1e-9)
    return scaled
