"""How a cricket duct lies in the frame, and when it needs a person."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from trapline.shared.settings.base import Section

Heading = Literal["right", "left", "up", "down"]


class DuctSettings(Section):
    forward: Heading = "right"  # the way through the frame that counts as forward
    # By default the background, or the detector once `counting.model` names one.
    finder: Literal["background", "detector"] | None = None
    sex_model: Path | None = None  # a bundle from `trapline train sex`; by default, anatomy
    jam_after_s: float = Field(300, ge=10)
