"""Write the encoders' ONNX graphs, which name their weights but hold none.

    python -m trapline.models.classifier.encoder_graph

Tensors have the names and shapes of the published safetensors, so filling a graph needs no table.
Each encoder has two graphs. The float one, for GPUs, uses only standard operators. The int8 one,
for CPUs, rounds the same weights as it loads, and is about twice as fast.
"""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from trapline.shared.files import write_atomically
from trapline.shared.identification.encoder import GRID, PATCH_PX, POOLED_LAYERS, SIDE_PX
from trapline.shared.identification.encoder_weights import ENCODERS

ORT = "com.microsoft"  # the domain of ONNX Runtime's own operators
LAYERS = 12
HEAD_WIDTH = 64
TRAINED_GRID = 37  # the published position embeddings are for 518 px
MEAN_RGB = np.array([0.485, 0.456, 0.406], np.float32) * 255
SPREAD_RGB = np.array([0.229, 0.224, 0.225], np.float32) * 255


class _Dinov2:
    def __init__(self, width: int, int8: bool) -> None:
        self.width = width
        self.int8 = int8
        self.nodes: list[NodeProto] = []
        self.tensors: list[TensorProto] = []

    def model(self) -> ModelProto:
        tokens, kept = self.embed("pixels"), []
        for layer in range(1, LAYERS + 1):
            tokens, attention = self.block(tokens, layer)
            if layer in POOLED_LAYERS:
                ones = np.ones(self.width, np.float32)
                normed = self.op("LayerNormalization", tokens, ones, epsilon=1e-6)
                kept.append(self.op("Unsqueeze", normed, [1]))
        self.nodes.append(helper.make_node("Concat", kept, ["tokens"], axis=1))
        self.nodes.append(
            helper.make_node("Identity", [self.op("Gather", attention, 0, axis=2)], ["attention"])
        )
        count = GRID**2 + 1
        shapes: dict[str, list[str | int]] = {
            "tokens": ["batch", len(kept), count, self.width],
            "attention": ["batch", self.width // HEAD_WIDTH, count],
        }
        pixels: list[str | int] = ["batch", SIDE_PX, SIDE_PX, 3]
        graph = helper.make_graph(
            self.nodes,
            "dinov2",
            [helper.make_tensor_value_info("pixels", TensorProto.UINT8, pixels)],
            [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()],
            self.tensors,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(ORT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def embed(self, bgr: str) -> str:
        op, width = self.op, self.width
        rgb = op("Gather", op("Cast", bgr, to=TensorProto.FLOAT), [2, 1, 0], axis=3)
        planes = op("Transpose", op("Div", op("Sub", rgb, MEAN_RGB), SPREAD_RGB), perm=[0, 3, 1, 2])
        projection = "embeddings.patch_embeddings.projection"
        patches = op(
            "Conv",
            planes,
            self.weight(f"{projection}.weight", width, 3, PATCH_PX, PATCH_PX),
            self.weight(f"{projection}.bias", width),
            strides=[PATCH_PX, PATCH_PX],
        )
        places = self.weight("embeddings.position_embeddings", 1, TRAINED_GRID**2 + 1, width)
        trained = op("Transpose", op("Slice", places, [1], [2**31], [1]), perm=[0, 2, 1])
        trained = op("Reshape", trained, [1, width, TRAINED_GRID, TRAINED_GRID])
        grid = op("Resize", trained, "", "", [1, width, GRID, GRID], mode="cubic")
        patches = op("Reshape", op("Add", patches, grid), [0, width, GRID**2])
        first = self.weight("embeddings.cls_token", 1, 1, width)
        first = op("Add", first, op("Slice", places, [0], [1], [1]))
        firsts = op("Expand", first, op("Concat", op("Shape", bgr, end=1), [1, 1], axis=0))
        return op("Concat", firsts, op("Transpose", patches, perm=[0, 2, 1]), axis=1)

    def block(self, tokens: str, layer: int) -> tuple[str, str]:
        """One transformer layer's tokens and, of the last layer, its attention."""
        op, width, name = self.op, self.width, f"encoder.layer.{layer - 1}"
        # Rounding the first layer would double the error of all.
        multiply = self.int8_product if self.int8 and layer > 1 else self.float_product

        normed = self.norm(tokens, f"{name}.norm1")
        query, key, value = (
            multiply(normed, *self.linear(f"{name}.attention.attention.{part}", width, width))
            for part in ("query", "key", "value")
        )
        if self.int8 and layer < LAYERS:
            heads = width // HEAD_WIDTH
            mixed = op("MultiHeadAttention", query, key, value, num_heads=heads, domain=ORT)
            attention = ""
        else:
            mixed, attention = self.attend(query, key, value)
        dense = self.linear(f"{name}.attention.output.dense", width, width)
        tokens = op("Add", tokens, multiply(mixed, *self.scaled(dense, f"{name}.layer_scale1")))

        normed = self.norm(tokens, f"{name}.norm2")
        wide = op("Gelu", multiply(normed, *self.linear(f"{name}.mlp.fc1", width, 4 * width)))
        narrow = self.scaled(
            self.linear(f"{name}.mlp.fc2", 4 * width, width), f"{name}.layer_scale2"
        )
        if multiply == self.int8_product:
            multiply = self.int8_product_by_token
        return op("Add", tokens, multiply(wide, *narrow)), attention

    def attend(self, query: str, key: str, value: str) -> tuple[str, str]:
        op = self.op

        def heads(flat: str, order: list[int]) -> str:
            return op("Transpose", op("Reshape", flat, [0, 0, -1, HEAD_WIDTH]), perm=order)

        scores = op("MatMul", heads(query, [0, 2, 1, 3]), heads(key, [0, 2, 3, 1]))
        attention = op("Softmax", op("Mul", scores, np.float32(HEAD_WIDTH**-0.5)), axis=-1)
        mixed = op("MatMul", attention, heads(value, [0, 2, 1, 3]))
        return op(
            "Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, self.width]
        ), attention

    def float_product(self, rows: str, matrix: str, bias: str) -> str:
        return self.op("Add", self.op("MatMul", rows, matrix), bias)

    def int8_product(self, rows: str, matrix: str, bias: str) -> str:
        op = self.op
        step = op("Div", op("ReduceMax", op("Abs", matrix), [0], keepdims=0), np.float32(127))
        rounded = op("Cast", op("Round", op("Div", matrix, step)), to=TensorProto.INT8)
        return op("DynamicQuantizeMatMul", rows, rounded, step, "", bias, domain=ORT)

    def int8_product_by_token(self, rows: str, matrix: str, bias: str) -> str:
        """For GELU's output, where a few large tokens would leave the rest only a step or two."""
        op = self.op
        largest = op("Max", op("ReduceMax", rows, [-1]), np.float32(0.17))  # GELU's least is -0.17
        product = self.int8_product(op("Div", rows, largest), matrix, "")
        return op("Add", op("Mul", product, largest), bias)

    def linear(self, name: str, inputs: int, outputs: int) -> tuple[str, str]:
        """A layer's matrix and bias."""
        matrix = self.op("Transpose", self.weight(f"{name}.weight", outputs, inputs))
        return matrix, self.weight(f"{name}.bias", outputs)

    def scaled(self, linear: tuple[str, str], name: str) -> tuple[str, str]:
        scale = self.weight(f"{name}.lambda1", self.width)
        return self.op("Mul", linear[0], scale), self.op("Mul", linear[1], scale)

    def norm(self, rows: str, name: str) -> str:
        scale, bias = (self.weight(f"{name}.{part}", self.width) for part in ("weight", "bias"))
        return self.op("LayerNormalization", rows, scale, bias, epsilon=1e-6)

    def weight(self, name: str, *shape: int) -> str:
        tensor = TensorProto(
            name=name, dims=shape, data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value="unfilled")
        self.tensors.append(tensor)
        return name

    def op(self, kind: str, *inputs: object, **attributes: Any) -> str:
        """Add a node. An input is another's name, or a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def constant(self, value: object) -> str:
        name = f"c{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.array(value), name))
        return name


def encoder_graph(width: int, int8: bool) -> bytes:
    graph: bytes = _Dinov2(width, int8).model().SerializeToString()
    return graph


if __name__ == "__main__":
    for spec in ENCODERS:
        for int8 in (False, True):
            write_atomically(spec.graph_file(int8), encoder_graph(spec.width, int8))
