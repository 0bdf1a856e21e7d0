"""The options of the commands that look at photos."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from trapline.shared.errors import UserError

if TYPE_CHECKING:
    from trapline.shared.settings.counting import CountingSettings
    from trapline.shared.settings.site import Site


def _option(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Detection", **more)


Mode = Annotated[
    Literal["sticky", "moth", "duct"],
    typer.Option(case_sensitive=False, help="A sticky card, a moth screen or a cricket duct."),
]
Model = Annotated[Path | None, _option("A detector's folder, in place of the bundled one.")]
Runtime = Annotated[Literal["onnx", "litert"], _option("What runs the network.")]
Threshold = Annotated[
    float | None, _option("The least score, from 0 to 1; by default the model's.")
]
PxPerMm = Annotated[float | None, _option("The photos' scale, for lengths in millimetres.")]
MinLength = Annotated[float | None, _option("Pass over shorter insects.")]
MaxLength = Annotated[float | None, _option("Pass over longer insects.")]
Region = Annotated[
    str, _option("Look only here; shares of the frame.", metavar="LEFT,TOP,RIGHT,BOTTOM")
]
WHOLE_FRAME = "0,0,1,1"


def counting_settings(region: str = WHOLE_FRAME, **values: object) -> "CountingSettings":
    from pydantic import ValidationError

    from trapline.shared.settings.base import explained
    from trapline.shared.settings.counting import CountingSettings

    edges = region.split(",")
    if len(edges) != 4:
        raise UserError("--region takes four shares of the frame, such as 0.1,0,0.9,1")
    try:
        return CountingSettings.model_validate({"region": edges, **values})
    except ValidationError as error:
        raise explained(error, "options") from None


def site_in(timezone: str | None, **position: float | None) -> "Site":
    from pydantic import ValidationError

    from trapline.shared.settings.base import explained
    from trapline.shared.settings.site import Site

    try:
        given = {"timezone": timezone, **position}
        return Site.model_validate({key: v for key, v in given.items() if v is not None})
    except ValidationError as error:
        raise explained(error, "options") from None
