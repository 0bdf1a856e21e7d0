"""The `[identify]` table of server.toml."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from trapline.shared.settings.base import Section


class IdentifySettings(Section):
    encoder_folder: Path | None = None  # holds the weights; by default Hugging Face's cache does
    # For heads that are fitted here. The bundled ones always use the small encoder.
    encoder: Literal["facebook/dinov2-small", "facebook/dinov2-base"] = "facebook/dinov2-small"
    threads: int = Field(1, ge=1, le=256)
