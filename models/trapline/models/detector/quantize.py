"""From the trained network to one int8 graph, which both runtimes' files are written from."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx

from trapline.models.detector.network import (
    INPUT_SCALE,
    INPUT_ZERO,
    DetectorNetwork,
    Unit,
    as_input,
)
from trapline.shared.vision.arrays import Floats, Image
from trapline.shared.vision.geometry import OUTPUT_RANGE

# Without VNNI, x86 sums pairs of products in 16 bits, which full 8-bit weights would overflow.
_DENSE_WEIGHT_MAX, _DEPTHWISE_WEIGHT_MAX = 63, 127
_KEPT_VALUES = 20_000  # of each activation of each calibration crop


@dataclass(frozen=True)
class Activation:
    """A uint8 tensor whose real value is (q − zero) × scale."""

    name: str
    channels: int
    scale: float
    zero: int


@dataclass(frozen=True)
class Convolution:
    source: Activation
    result: Activation  # a ReLU is implied by a zero point of 0
    weights: NDArray[np.int8]  # outputs × inputs × rows × columns
    weight_scales: Floats
    bias: NDArray[np.int32]
    stride: int
    depthwise: bool


@dataclass(frozen=True)
class Sum:
    sources: tuple[Activation, Activation]
    result: Activation


@dataclass(frozen=True)
class Doubling:
    """Nearest-neighbour upsampling by two."""

    source: Activation
    result: Activation


Operation = Convolution | Sum | Doubling


class _UnitTracer(fx.Tracer):
    def is_leaf_module(self, m: torch.nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, Unit)


class _Observer(fx.Interpreter):
    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.values: dict[fx.Node, list[torch.Tensor]] = {}
        self.means: dict[fx.Node, list[torch.Tensor]] = {}
        self._random = torch.Generator().manual_seed(0)

    def run_node(self, n: fx.Node) -> Any:
        result = super().run_node(n)
        flat = result.permute(0, 2, 3, 1).flatten()
        chosen = torch.randint(len(flat), (_KEPT_VALUES,), generator=self._random)
        self.values.setdefault(n, []).append(flat[chosen])
        self.means.setdefault(n, []).append(result.mean((0, 2, 3)))
        return result


@torch.no_grad()
def quantize(network: DetectorNetwork, crops: Iterable[Image]) -> list[Operation]:
    """Calibrate on `crops`. The network's batch norms are folded away in passing."""
    traced = fx.GraphModule(network, _UnitTracer().trace(network.folded()))
    observer = _Observer(traced)
    for crop in crops:
        observer.run(as_input(torch.from_numpy(crop[None])))

    activations: dict[fx.Node, Activation] = {}
    operations: list[Operation] = []
    for node in list(traced.graph.nodes)[:-1]:
        sources = [activations[source] for source in node.all_input_nodes]
        if node.op == "placeholder":
            scale, zero = INPUT_SCALE, INPUT_ZERO
        elif node.next.op == "output":
            scale, zero = OUTPUT_RANGE / 128, 128
        elif node.target is torch.nn.functional.interpolate:
            scale, zero = sources[0].scale, sources[0].zero
        else:
            scale, zero = _best_range(torch.cat(observer.values[node]))
        result = activations[node] = Activation(
            node.name, len(observer.means[node][0]), scale, zero
        )
        if node.op == "call_module":
            mean = torch.stack(observer.means[node.all_input_nodes[0]]).mean(0)
            conv = traced.get_submodule(f"{node.target}.conv")
            assert isinstance(conv, torch.nn.Conv2d)
            operations.append(_convolution(conv, sources[0], result, mean))
        elif node.target is operator.add:
            operations.append(Sum((sources[0], sources[1]), result))
        elif sources:
            operations.append(Doubling(sources[0], result))
    return operations


def _best_range(values: torch.Tensor) -> tuple[float, int]:
    """The scale and zero point with the least error, large errors weighing most.

    Insects are the rare large values, so plain squared error would clip them.
    """
    low, high = min(float(values.min()), 0), max(float(values.max()), 1e-6)
    zero = round(-low / (high - low) * 255)

    def error(scale: float) -> float:
        rounded = ((values / scale).round().clamp(-zero, 255 - zero)) * scale
        return float((rounded - values).abs().pow(3).mean())

    return min(((high - low) / 255 * share for share in (1, 0.85, 0.7, 0.6, 0.5)), key=error), zero


def _convolution(
    conv: torch.nn.Conv2d, source: Activation, result: Activation, source_mean: torch.Tensor
) -> Convolution:
    depthwise = conv.groups > 1
    largest = _DEPTHWISE_WEIGHT_MAX if depthwise else _DENSE_WEIGHT_MAX
    real = conv.weight
    scales = real.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-4) / largest
    weights = (real / scales).round()
    # Rounding shifts each output's mean; the bias takes that back.
    per_input = source_mean.view(-1, 1, 1, 1) if depthwise else source_mean.view(1, -1, 1, 1)
    bias = conv.get_parameter("bias") - ((weights * scales - real) * per_input).sum((1, 2, 3))
    scales = scales.flatten()
    return Convolution(
        source,
        result,
        weights.numpy().astype(np.int8),
        scales.numpy(),
        (bias / (scales * source.scale)).round().numpy().astype(np.int32),
        conv.stride[0],
        depthwise,
    )
