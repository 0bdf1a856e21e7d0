"""The float network that an int8 bundle stands for, as a start for further training."""

import onnx
import torch
from onnx import numpy_helper

from trapline.models.detector.network import DetectorNetwork, Unit, fold_norms
from trapline.shared.bundle import Bundle
from trapline.shared.errors import UserError
from trapline.shared.vision.detector import ONNX_FILE


def restore_network(bundle: Bundle) -> DetectorNetwork:
    graph = onnx.load_from_string(bundle.read(ONNX_FILE)).graph
    constants = {c.name: torch.tensor(numpy_helper.to_array(c)) for c in graph.initializer}
    convolutions = {node.output[0]: node.input for node in graph.node}
    network = DetectorNetwork()
    fold_norms(network)
    for path, unit in network.named_modules():
        if isinstance(unit, Unit):
            inputs = convolutions.get(path.replace(".", "_"))
            if inputs is None:
                raise UserError(f"{bundle.folder} was not trained by trapline, so it cannot go on")
            source_scale, weights, scales, bias = (constants[inputs[i]] for i in (1, 3, 4, 8))
            weights = weights[:, : unit.conv.weight.shape[1]]  # the first may have a spare channel
            unit.conv.weight.data.copy_(weights * scales.view(-1, 1, 1, 1))
            unit.conv.get_parameter("bias").data.copy_(bias * scales * source_scale)
    return network
