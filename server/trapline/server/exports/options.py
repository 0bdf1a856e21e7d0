"""What a person asks of an export."""

from typing import Literal, Self

from pydantic import Field, model_validator

from trapline.server.selection import NO_CONTROL_CHARACTERS, Selection

Format = Literal["csv", "camtrap-dp", "dwca", "coco"]


class ExportOptions(Selection):
    format: Format = "csv"
    blur_km: float = Field(
        0, ge=0, le=1000, description="Move positions to a grid this coarse, and drop place names"
    )
    frames: bool = Field(False, description="COCO only: a zip of frames to train a detector on")
    confirmed: bool = Field(False, description="With frames: only what people have confirmed")
    title: str = Field("Insect camera traps", max_length=200, pattern=NO_CONTROL_CHARACTERS)
    contact: str = Field(
        "trapline", max_length=200, pattern=NO_CONTROL_CHARACTERS, description="Who to credit"
    )

    @model_validator(mode="after")
    def _for_training_only(self) -> Self:
        if self.frames and self.format != "coco":
            raise ValueError("only the coco format holds frames")
        if self.confirmed and not self.frames:
            raise ValueError("confirmed is for a zip of coco frames; other exports say who decided")
        return self
