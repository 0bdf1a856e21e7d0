"""Each step's crops and targets, made on spare cores when a GPU would otherwise wait."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from trapline.models.detector.loss import Targets, targets_for
from trapline.models.detector.samples import Sampler

_SETTLING_FROM = 0.82
_MOST_WORKERS = 4


@dataclass(frozen=True)
class Batches:
    """Step n always has the same crops, so a resumed run ends as an unbroken one would."""

    sampler: Sampler
    steps: int

    def settling(self, step: int) -> bool:
        """The last steps meet what detection will: fixed batch norms and more plain photos."""
        return step > _SETTLING_FROM * self.steps

    def __getitem__(self, step: int) -> tuple[Tensor, Targets]:
        samples = self.sampler.batch(np.random.default_rng(step), self.settling(step))
        return torch.from_numpy(np.stack([s.pixels for s in samples])), targets_for(samples)

    def from_step(self, first: int, spare_cores: bool) -> Iterable[tuple[Tensor, Targets]]:
        loader: Iterable[tuple[Tensor, Targets]] = DataLoader(
            self,
            batch_size=None,
            sampler=range(first, self.steps),
            num_workers=min((os.cpu_count() or 1) - 1, _MOST_WORKERS) if spare_cores else 0,
            worker_init_fn=_one_thread,
        )
        return loader


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)
