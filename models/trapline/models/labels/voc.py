"""Pascal VOC XML, one file for each photo."""

from pathlib import Path
from xml.etree import ElementTree

from trapline.models.labels.photo import Label
from trapline.shared.errors import UserError


def read_voc(path: Path, content: bytes) -> list[Label]:
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not XML: {error}") from None
    if root.tag != "annotation":
        raise UserError(f"{path} is not Pascal VOC: it starts with <{root.tag}>")
    labels = []
    for number, thing in enumerate(root.iter("object"), 1):
        try:
            left, top, right, bottom = (
                float(thing.findtext(f"bndbox/{edge}", ""))
                for edge in ("xmin", "ymin", "xmax", "ymax")
            )
        except ValueError:
            raise UserError(f"{path}: object {number} has no whole bndbox") from None
        difficult = thing.findtext("difficult", "").strip() == "1"
        # VOC counts pixels from 1 and includes both ends.
        labels.append(Label.of_box(left - 1, top - 1, right, bottom, ignored=difficult))
    return labels
