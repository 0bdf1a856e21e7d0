"""The int8 graph as a LiteRT file, written with LiteRT's own schema, so no converter is needed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated
from numpy.typing import NDArray

from trapline.models.detector.quantize import Activation, Convolution, Operation, Sum

schema: Any = schema_py_generated  # untyped
_TYPES = {"int8": "INT8", "uint8": "UINT8", "int32": "INT32", "float32": "FLOAT32"}
_OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "ADD": "AddOptions",
    "CONCATENATION": "ConcatenationOptions",
    "DEPTH_TO_SPACE": "DepthToSpaceOptions",
}
_NOMINAL_SIDE_PX = 64  # the interpreter works out every shape anew from its input's


class _Graph:
    def __init__(self) -> None:
        self.model, self.body = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.body]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.body.tensors, self.body.operators = [], []
        self._indices: dict[str, int] = {}

    def tensor(
        self, shape: Sequence[int], dtype: str, scales: Any = None, zero: int = 0, axis: int = 0
    ) -> int:
        tensor = schema.TensorT()
        tensor.name = f"t{len(self.body.tensors)}"
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, _TYPES[dtype])
        if scales is not None:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = [float(scale) for scale in scales]
            tensor.quantization.zeroPoint = [zero] * len(scales)
            tensor.quantization.quantizedDimension = axis
        self.body.tensors.append(tensor)
        return len(self.body.tensors) - 1

    def constant(self, value: NDArray[Any], scales: Any = None, axis: int = 0) -> int:
        index = self.tensor(value.shape, value.dtype.name, scales, axis=axis)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(value.tobytes(), np.uint8)
        self.body.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return index

    def activation(self, tensor: Activation) -> int:
        if tensor.name not in self._indices:
            shape = 1, _NOMINAL_SIDE_PX, _NOMINAL_SIDE_PX, tensor.channels
            self._indices[tensor.name] = self.tensor(
                shape, "int8", [tensor.scale], tensor.zero - 128
            )
        return self._indices[tensor.name]

    def operator(self, kind: str, inputs: Sequence[int], output: int, **options: object) -> int:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, kind)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs, operator.outputs = list(inputs), [output]
        if kind in _OPTIONS:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, _OPTIONS[kind])
            operator.builtinOptions = getattr(schema, f"{_OPTIONS[kind]}T")(**options)
        self.model.operatorCodes.append(code)
        self.body.operators.append(operator)
        return output

    def add(self, operation: Operation) -> None:
        result = self.activation(operation.result)
        if isinstance(operation, Convolution):
            self._convolve(operation, result)
        elif isinstance(operation, Sum):
            self.operator("ADD", [self.activation(s) for s in operation.sources], result)
        else:
            # LiteRT's resize needs a fixed size. Four copies of each cell, spread out, need none.
            source = operation.source
            copies = replace(source, name=f"{source.name}.copies", channels=4 * source.channels)
            stacked = self.activation(copies)
            self.operator("CONCATENATION", [self.activation(source)] * 4, stacked, axis=3)
            self.operator("DEPTH_TO_SPACE", [stacked], result, blockSize=2)

    def _convolve(self, conv: Convolution, result: int) -> None:
        source, padding = self.activation(conv.source), schema.Padding.SAME
        if conv.stride > 1:  # SAME would pad one side only, where torch pads both
            margin = conv.weights.shape[2] // 2
            margins = np.array([[0, 0], [margin] * 2, [margin] * 2, [0, 0]], np.int32)
            padded = self.activation(replace(conv.source, name=f"{conv.result.name}.padded"))
            source = self.operator("PAD", [source, self.constant(margins)], padded)
            padding = schema.Padding.VALID
        options = {"padding": padding, "strideW": conv.stride, "strideH": conv.stride}
        bias = self.constant(conv.bias, conv.weight_scales * np.float32(conv.source.scale))
        if conv.depthwise:
            weights = self.constant(conv.weights.transpose(1, 2, 3, 0), conv.weight_scales, axis=3)
            inputs = [source, weights, bias]
            self.operator("DEPTHWISE_CONV_2D", inputs, result, depthMultiplier=1, **options)
        else:
            weights = self.constant(conv.weights.transpose(0, 2, 3, 1), conv.weight_scales)
            self.operator("CONV_2D", [source, weights, bias], result, **options)


def tflite_file(operations: Sequence[Operation]) -> bytes:
    first, last = operations[0], operations[-1].result
    assert isinstance(first, Convolution)
    graph = _Graph()
    shape = 1, _NOMINAL_SIDE_PX, _NOMINAL_SIDE_PX
    pixels = graph.tensor((*shape, 3), "uint8", [first.source.scale], first.source.zero)
    graph.operator("QUANTIZE", [pixels], graph.activation(first.source))
    for operation in operations:
        graph.add(operation)
    cells = graph.tensor((*shape, last.channels), "float32")
    graph.operator("DEQUANTIZE", [graph.activation(last)], cells)
    graph.body.inputs, graph.body.outputs = [pixels], [cells]
    builder = flatbuffers.Builder()
    builder.Finish(graph.model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
