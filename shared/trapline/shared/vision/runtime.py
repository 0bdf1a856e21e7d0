"""ONNX Runtime and LiteRT behind one call."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import cv2
import numpy as np

from trapline.shared.errors import UserError
from trapline.shared.vision.arrays import Floats, Image


class Network(Protocol):
    def __call__(self, pixels: Image) -> Floats:
        """Run on one B, G, R image, and give rows × columns × channels."""


def onnx_session(
    model: bytes | str,
    *,
    threads: int = 1,
    providers: Sequence[str] = ("CPUExecutionProvider",),
    weights: Mapping[str, Floats] | None = None,
) -> Any:
    """The one way into ONNX Runtime, which reports to Microsoft unless told not to.

    `weights` fill the tensors that the graph marks as external.
    """
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Spinning threads drain a battery, and a plan for each input size would hold memory.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False
    if weights:
        # They may be rounded to the whole range of int8, which overflows AVX2's fastest product.
        options.add_session_config_entry("session.x64quantprecision", "1")
        tensors = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), tensors)
    return onnxruntime.InferenceSession(model, options, providers=list(providers))


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxNetwork:
    def __init__(self, model: bytes, threads: int = 1) -> None:
        self._session = onnx_session(model, threads=threads)
        (source,) = self._session.get_inputs()
        self._input, self._padded = source.name, source.shape[-1] == 4

    def __call__(self, pixels: Image) -> Floats:
        if self._padded:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
        batch = np.ascontiguousarray(pixels)[None]
        maps: Floats = self._session.run(None, {self._input: batch})[0][0]
        return maps


class LiteRtNetwork:
    def __init__(self, model: bytes, threads: int = 1) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError:
            raise UserError("the litert runtime needs the extra trapline[device]") from None
        open_model: Any = Interpreter  # untyped
        self._interpreter = open_model(model_content=model, num_threads=threads)
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._shape: tuple[int, ...] = ()

    def __call__(self, pixels: Image) -> Floats:
        if pixels.shape != self._shape:
            self._interpreter.resize_tensor_input(self._input, (1, *pixels.shape))
            self._interpreter.allocate_tensors()
            self._shape = pixels.shape
        self._interpreter.set_tensor(self._input, np.ascontiguousarray(pixels)[None])
        self._interpreter.invoke()
        maps: Floats = self._interpreter.get_tensor(self._output)[0]
        return maps
