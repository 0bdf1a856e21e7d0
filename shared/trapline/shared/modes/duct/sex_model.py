"""A farm's own int8 classifier of tails, in place of the anatomical rule."""

from pathlib import Path
from typing import Self

from trapline.shared.bundle import Bundle
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.portraits import portrait
from trapline.shared.settings.counting import RuntimeName
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.detector import network_of
from trapline.shared.vision.runtime import Network

BUNDLE_KIND = "sex classifier"
TAIL = slice(8, 104), slice(96, 208)  # the part of a portrait that the network is shown
_DOUBT = 0.3  # a logit


class SexModel:
    def __init__(self, network: Network) -> None:
        self._network = network

    @classmethod
    def load(cls, folder: Path, runtime: RuntimeName = "onnx") -> Self:
        return cls(network_of(Bundle.load(folder, BUNDLE_KIND), runtime))

    def logit(self, tail: Image) -> float:
        """Each cell says whether it holds an ovipositor, and the surest speaks for the tail."""
        return float(self._network(tail).max())

    def ovipositor_seen(
        self, pixels: Image, _: Image, body: Body, tailward: complex
    ) -> bool | None:
        logit = self.logit(portrait(pixels, body, tailward, TAIL))
        return logit > 0 if abs(logit) > _DOUBT else None
