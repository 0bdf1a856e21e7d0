"""How insects are found and counted. Every value has a default that works."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from trapline.shared.settings.base import Section
from trapline.shared.settings.duct import DuctSettings

RuntimeName = Literal["onnx", "litert"]


class CountingSettings(Section):
    model: Path | None = None  # a bundle; by default the mode's own
    runtime: RuntimeName = "onnx"
    threshold: float | None = Field(None, gt=0, lt=1)  # by default the bundle's
    px_per_mm: float | None = Field(None, gt=0, le=1000)
    min_length_mm: float | None = Field(None, ge=0)
    max_length_mm: float | None = Field(None, gt=0)
    # Left, top, right and bottom, as shares of the frame.
    region: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    duct: DuctSettings = Field(default_factory=DuctSettings.model_construct)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        left, top, right, bottom = self.region
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError("region is left, top, right, bottom, each from 0 to 1")
        shortest, longest = self.min_length_mm, self.max_length_mm
        if self.px_per_mm is None and (shortest is not None or longest is not None):
            raise ValueError("a limit in millimetres needs px_per_mm")
        if shortest is not None and longest is not None and shortest >= longest:
            raise ValueError("min_length_mm must be below max_length_mm")
        return self
