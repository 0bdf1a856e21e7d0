"""The training loop, which resumes from its checkpoint."""

import copy
import io
import math
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from trapline.models.detector.batches import Batches
from trapline.models.detector.loss import detection_loss
from trapline.models.detector.network import DetectorNetwork, as_input
from trapline.shared.files import write_atomically

_CHECKPOINT_EVERY = 250
_AVERAGE_EVERY = 8


class Fit:
    def __init__(
        self,
        network: DetectorNetwork,
        batches: Batches,
        peak_rate: float,
        checkpoint: Path,
    ) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device, memory_format=torch.channels_last)
        # Emulated, bf16 is several times slower than float32.
        self._half_precision = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if self._device.type == "cuda"
            else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        )
        self._batches, self._steps, self._checkpoint = batches, batches.steps, checkpoint
        self._peak_rate = peak_rate
        weights = [p for p in network.parameters() if p.ndim > 1]
        others = [p for p in network.parameters() if p.ndim <= 1]
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}],
            fused=True,
        )
        # The average forgets over about a thirtieth of the run.
        memory = max(0.0, 1 - 30 * _AVERAGE_EVERY / self._steps)
        self._average = AveragedModel(
            network, multi_avg_fn=get_ema_multi_avg_fn(memory), use_buffers=True
        )
        self.step = 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, self._device)
            self.step = saved["step"]
            for name, part in self._parts().items():
                part.load_state_dict(saved[name])

    @property
    def result(self) -> DetectorNetwork:
        network: DetectorNetwork = copy.deepcopy(self._average.module).cpu().eval()
        return network

    def run(self) -> Iterator[float]:
        """Take the remaining steps, giving the loss of each."""
        for pixels, targets in self._batches.from_step(self.step, self._device.type == "cuda"):
            self._network.train(not self._batches.settling(self.step))
            warm_up = min(1.0, (self.step + 1) / min(300, 0.1 * self._steps))
            decay = 0.505 + 0.495 * math.cos(math.pi * self.step / self._steps)
            for group in self._optimiser.param_groups:
                group["lr"] = self._peak_rate * warm_up * decay
            with torch.autocast(self._device.type, torch.bfloat16, self._half_precision):
                maps = self._network(as_input(pixels.to(self._device)))
            loss = detection_loss(maps.float(), targets)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), 10, foreach=True)
            self._optimiser.step()
            self.step += 1
            last = self.step == self._steps
            if self.step % _AVERAGE_EVERY == 0 or last:
                self._average.update_parameters(self._network)
            if self.step % _CHECKPOINT_EVERY == 0 or last:
                self._save()
            yield loss.item()

    def _parts(self) -> dict[str, torch.nn.Module | torch.optim.Optimizer]:
        return {"network": self._network, "average": self._average, "optimiser": self._optimiser}

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        content = io.BytesIO()
        torch.save({"step": self.step, **state}, content)
        write_atomically(self._checkpoint, content.getvalue())
