"""From the trained network to one int8 graph, which both runtimes' files are written from."""

import operator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import fx

from trapline.models.detector.network import INPUT_SCALE, INPUT_ZERO, Unit
from trapline.shared.vision.arrays import Floats
from trapline.shared.vision.geometry import OUTPUT_RANGE

# Without VNNI, x86 sums pairs of products in 16 bits, which full 8-bit weights would overflow.
_DENSE_WEIGHT_MAX, _DEPTHWISE_WEIGHT_MAX = 63, 127
_CLIP = 0.6  # each try narrows an activation's range to this share
_HARMLESS = 1e-4  # squared error in the scores, as a share of their squares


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


class _Calibration(fx.Interpreter):
    """Runs the float network, keeping each activation, and again with one of them rounded."""

    def __init__(self, module: fx.GraphModule, batch: torch.Tensor) -> None:
        super().__init__(module, garbage_collect_values=False)
        self._chances = self.run(batch)[:, 0].sigmoid()
        self.values = dict(self.env)

    def best_range(self, node: fx.Node) -> tuple[float, int]:
        """The scale and zero point that disturb the scores least: rare peaks may be clipped."""
        values = self.values[node]
        low, high = min(float(values.min()), 0), max(float(values.max()), 1e-6)
        scale, zero = (high - low) / 255, round(-low / (high - low) * 255)
        error = self._error(node, scale, zero)
        while error > _HARMLESS and (less := self._error(node, _CLIP * scale, zero)) < 0.9 * error:
            scale, error = _CLIP * scale, less
        return scale, zero

    def _error(self, node: fx.Node, scale: float, zero: int) -> float:
        known = {earlier: value for earlier, value in self.values.items() if earlier < node}
        known[node] = (self.values[node] / scale).round().clamp(-zero, 255 - zero) * scale
        chances = self.run(initial_env=known, enable_io_processing=False)[:, 0].sigmoid()
        return float((chances - self._chances).square().sum() / self._chances.square().sum())


@torch.no_grad()
def quantize(network: torch.nn.Module, batch: torch.Tensor) -> list[Operation]:
    """Calibrate on `batch` a network whose norms have been folded."""
    traced = fx.GraphModule(network, _UnitTracer().trace(network))
    calibration = _Calibration(traced, batch)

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
            scale, zero = calibration.best_range(node)
        result = activations[node] = Activation(
            node.name, calibration.values[node].shape[1], scale, zero
        )
        if node.op == "call_module":
            mean = calibration.values[node.all_input_nodes[0]].mean((0, 2, 3))
            conv = traced.get_submodule(f"{node.target}.conv")
            assert isinstance(conv, torch.nn.Conv2d)
            operations.append(_convolution(conv, sources[0], result, mean))
        elif node.target is operator.add:
            operations.append(Sum((sources[0], sources[1]), result))
        elif sources:
            operations.append(Doubling(sources[0], result))
    return operations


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
