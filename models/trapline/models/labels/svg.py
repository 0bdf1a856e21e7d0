"""Sticky Pi's SVG: one embedded photo, with a path drawn round each insect."""

import base64
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import svgelements

from trapline.models.labels.photo import Label, LabelledPhoto
from trapline.shared.errors import UserError
from trapline.shared.vision.picture import EncodedPicture

_ALONG_A_CURVE = (0.25, 0.5, 0.75, 1)


def read_svg(path: Path, content: bytes) -> LabelledPhoto:
    try:
        drawing = svgelements.SVG.parse(io.BytesIO(content), reify=False, on_error="raise")
        elements = list(drawing.elements())
        images = [element for element in elements if isinstance(element, svgelements.Image)]
        if len(images) != 1 or "base64," not in (images[0].url or ""):
            raise UserError(f"{path} must have exactly one photo embedded in it")
        photo = base64.b64decode(images[0].url.partition("base64,")[2].strip("\"'"))
        to_pixels = _to_pixels(images[0], EncodedPicture(photo))
    except (ElementTree.ParseError, ValueError, ZeroDivisionError, RecursionError) as error:
        raise UserError(f"{path} is not a drawing that can be read: {error}") from None
    labels = []
    for shape in elements:
        if isinstance(shape, svgelements.Shape):
            for part in abs(svgelements.Path(shape) * to_pixels).as_subpaths():
                points = [
                    tuple(segment.point(share))
                    for segment in part
                    if not isinstance(segment, svgelements.Move)
                    for share in (_ALONG_A_CURVE if isinstance(segment, svgelements.Curve) else [1])
                ]
                if len(points) >= 3:
                    boxed = isinstance(shape, svgelements.Rect)
                    labels.append(Label(np.array(points, np.float32), outlined=not boxed))
    return LabelledPhoto(path, labels, photo)


def _to_pixels(image: svgelements.Image, picture: EncodedPicture) -> svgelements.Matrix:
    """The photo may be placed and scaled anywhere. Older files spell its size w and h."""
    x, y, width, height = (
        svgelements.Length(image.values.get(name[0]) or image.values["attributes"].get(name, usual))
        for name, usual in (
            ("x", 0), ("y", 0), ("width", picture.width), ("height", picture.height)
        )
    )  # fmt: skip
    scale = picture.width / width.value(ppi=96), picture.height / height.value(ppi=96)
    placed = svgelements.Matrix.translate(-x.value(ppi=96), -y.value(ppi=96))
    return ~image.transform * placed * svgelements.Matrix.scale(*scale)
