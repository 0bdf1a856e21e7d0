"""The part of a trap's reported settings that every version of the server understands."""

from pydantic import BaseModel, Field

from trapline.shared.records import ModeName
from trapline.shared.settings.site import Site


class _Outline(BaseModel, defer_build=True):
    mode: ModeName
    site: Site = Field(default_factory=Site)


def read_setup(settings_json: str) -> tuple[ModeName, Site]:
    """Raises ValueError if they are no trap's settings."""
    outline = _Outline.model_validate_json(settings_json)
    return outline.mode, outline.site
