"""CPU time to identify a moth that stays 60 frames, against ResNet-50 on every detection.

    python benchmarks/identification/speed.py

Both run on ONNX Runtime, on one thread and in turns. ResNet-50 has random weights, which cost as
much as trained ones, and is given its crops decoded, resized and in batches.
"""

import time

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from trapline.shared.identification.classifier import (
    GROUPS,
    MOTH_SPECIES,
    Specimens,
    bundled,
    identify,
)
from trapline.shared.identification.encoder import Encoder, embed
from trapline.shared.identification.encoder_weights import SMALL, fetch_weights
from trapline.shared.simulation.insects import draw_moth
from trapline.shared.vision.picture import EncodedPicture, encode_jpeg
from trapline.shared.vision.runtime import onnx_session

FRAMES, RESNET_BATCH, MOTHS, ROUNDS = 60, 10, 3, 5
random = np.random.default_rng(0)


def resnet_50() -> bytes:
    """With its batch norms folded into the convolutions, as a runtime would."""
    nodes, tensors = [], []

    def op(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"v{len(nodes)}"], **attributes))
        return f"v{len(nodes) - 1}"

    def weight(*shape):
        values = random.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        tensors.append(numpy_helper.from_array(values, f"w{len(tensors)}"))
        return tensors[-1].name

    def conv(x, inputs, outputs, size, stride=1):
        kernel, bias = weight(outputs, inputs, size, size), weight(outputs)
        return op("Conv", x, kernel, bias, strides=[stride] * 2, pads=[size // 2] * 4)

    x = op("Relu", conv("pixels", 3, 64, 7, 2))
    x, inputs = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = op("Relu", conv(op("Relu", conv(x, inputs, width, 1)), width, width, 3, stride))
            shortcut = x if block else conv(x, inputs, 4 * width, 1, stride)
            x, inputs = op("Relu", op("Add", conv(y, width, 4 * width, 1), shortcut)), 4 * width
    scores = conv(op("GlobalAveragePool", x), inputs, 200, 1)
    given = helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [RESNET_BATCH, 3, 128, 128])
    result = helper.make_tensor_value_info(scores, TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "resnet-50", [given], [result], tensors)
    opsets = [helper.make_opsetid("", 20)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def cpu_s(work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    rival = onnx_session(resnet_50())
    batch = random.standard_normal((RESNET_BATCH, 3, 128, 128), np.float32)
    encoder = Encoder(SMALL, fetch_weights(SMALL, None))
    stages = [bundled(GROUPS), bundled(MOTH_SPECIES)]
    moths = [[encode_jpeg(draw_moth(random, 200)[..., :3].astype(np.uint8))] * 3] * MOTHS

    def ours() -> None:
        crops = [[EncodedPicture(jpeg).pixels() for jpeg in own] for own in moths]
        identify(stages, Specimens(np.full(MOTHS, np.nan), {SMALL: embed(encoder, crops)}))

    turns = [
        (cpu_s(ours), cpu_s(lambda: rival.run(None, {"pixels": batch}))) for _ in range(ROUNDS)
    ]
    once, every_frame = np.median(turns, axis=0) * (1 / MOTHS, FRAMES / RESNET_BATCH)
    print("| For each moth | CPU time |\n|---|---|")
    print(f"| trapline: three crops, once | {once * 1000:.0f} ms |")
    print(f"| ResNet-50 at 128 px, on {FRAMES} detections | {every_frame * 1000:.0f} ms |")
    print(f"| Ratio | {every_frame / once:.1f}× less |")


if __name__ == "__main__":
    main()
