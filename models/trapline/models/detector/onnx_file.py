"""The int8 graph as an ONNX file: uint8 pixels in, float cells out, both channels last."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from trapline.models.detector.quantize import Activation, Convolution, Operation, Sum

_OPSET, _IR_VERSION = 17, 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}

    def node(self, kind: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, name: str, value: object, dtype: type) -> str:
        self.constants[name] = numpy_helper.from_array(np.array(value, dtype), name)
        return name

    def range_of(self, tensor: Activation) -> list[str]:
        return [
            self.constant(f"{tensor.name}.scale", tensor.scale, np.float32),
            self.constant(f"{tensor.name}.zero", tensor.zero, np.uint8),
        ]

    def add(self, operation: Operation) -> None:
        name = operation.result.name
        if isinstance(operation, Convolution):
            inputs = [
                operation.source.name,
                *self.range_of(operation.source),
                self.constant(f"{name}.weights", operation.weights, np.int8),
                self.constant(f"{name}.weight_scales", operation.weight_scales, np.float32),
                self.constant("weight_zero", 0, np.int8),
                *self.range_of(operation.result),
                self.constant(f"{name}.bias", operation.bias, np.int32),
            ]
            outputs, _, kernel, _ = operation.weights.shape
            self.node(
                "QLinearConv", inputs, name, pads=[kernel // 2] * 4,
                strides=[operation.stride] * 2, group=outputs if operation.depthwise else 1,
            )  # fmt: skip
        elif isinstance(operation, Sum):
            # ONNX has no integer sum; the runtime fuses these four nodes into its own.
            terms = [
                self.node("DequantizeLinear", [s.name, *self.range_of(s)], f"{name}.{s.name}")
                for s in operation.sources
            ]
            total = self.node("Add", terms, f"{name}.real")
            self.node("QuantizeLinear", [total, *self.range_of(operation.result)], name)
        else:
            twice = self.constant("twice", [1, 1, 2, 2], np.float32)
            self.node(
                "Resize", [operation.source.name, "", twice], name, mode="nearest",
                coordinate_transformation_mode="asymmetric", nearest_mode="floor",
            )  # fmt: skip


def onnx_file(operations: Sequence[Operation]) -> bytes:
    first, last = operations[0], operations[-1].result
    assert isinstance(first, Convolution)
    graph = _Graph()
    graph.node("Transpose", ["pixels"], first.source.name, perm=[0, 3, 1, 2])
    # The runtime's fast convolution needs channels in fours, so a fourth is given no weight.
    padded = replace(first, weights=np.pad(first.weights, ((0, 0), (0, 1), (0, 0), (0, 0))))
    for operation in (padded, *operations[1:]):
        graph.add(operation)
    graph.node("Transpose", [last.name], "quantized_cells", perm=[0, 2, 3, 1])
    graph.node("DequantizeLinear", ["quantized_cells", *graph.range_of(last)], "cells")
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "height", "width", 4])
    cells = helper.make_tensor_value_info(
        "cells", TensorProto.FLOAT, [1, "rows", "columns", last.channels]
    )
    body = helper.make_graph(
        graph.nodes, "detector", [pixels], [cells], list(graph.constants.values())
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=_IR_VERSION)
    onnx.checker.check_model(model)
    content: bytes = model.SerializeToString()
    return content
