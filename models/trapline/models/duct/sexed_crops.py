"""A farm's crops, sorted by hand into folders called female and male."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from trapline.shared.errors import UserError
from trapline.shared.folders import name_within, photo_files
from trapline.shared.modes.duct.portraits import PORTRAIT_SIZE
from trapline.shared.vision.arrays import Image
from trapline.shared.vision.picture import DamagedPhotoError, Picture

MIN_CRICKETS, MAX_CROPS = 10, 20_000  # of each sex; in all
_FOLDERS = {"female": True, "females": True, "f": True, "male": False, "males": False, "m": False}
_VIEW = re.compile(r"(?<=\d)-\d$")


@dataclass(frozen=True)
class SexedCrop:
    portrait: Image
    female: bool
    cricket: str  # views of one cricket share it


def read_sexed(folder: Path, warn: Callable[[str], None]) -> list[SexedCrop]:
    paths = [path for path in photo_files(folder) if path.parent.name.lower().strip() in _FOLDERS]
    if len(paths) > MAX_CROPS:
        raise UserError(f"{folder} holds more than {MAX_CROPS:,} crops; a few thousand are plenty")
    crops = []
    for path in paths:
        try:
            picture = Picture.open(path)
            if abs(picture.width / picture.height - PORTRAIT_SIZE[0] / PORTRAIT_SIZE[1]) > 0.1:
                raise DamagedPhotoError("not a crop from trapline, which is twice as wide as high")
            female = _FOLDERS[path.parent.name.lower().strip()]
            cricket = str(path.parent / _VIEW.sub("", path.stem))
            crops.append(SexedCrop(picture.resized(*PORTRAIT_SIZE), female, cricket))
        except DamagedPhotoError as error:
            warn(f"{name_within(folder, path)}: {error}")
    for sex in ("female", "male"):
        crickets = len({crop.cricket for crop in crops if crop.female == _FOLDERS[sex]})
        if crickets < MIN_CRICKETS:
            raise UserError(
                f"{folder / sex} holds crops of {crickets} crickets, and needs {MIN_CRICKETS}"
            )
    return crops
