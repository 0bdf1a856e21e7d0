"""A photo or a camera frame, decoded no further than its user needs."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np

from trapline.shared.errors import UserError
from trapline.shared.vision.arrays import Image

MAX_PIXELS = 70_000_000  # a 64 MP camera's frame, with room to spare
MAX_FILE_BYTES = 600_000_000  # the same frame as an uncompressed 16-bit TIFF
MIN_SIDE_PX, MAX_SIDE_PX = 16, 32_000
PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff"})

_JPEG_REDUCTIONS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
_ORIENTATION_TAG, _EXIF_DIRECTORY = 0x0112, 0x8769
_READ_AT_ONCE_BYTES = 20_000_000
_OPTIMISED_PIXELS = 1024**2  # it doubles the time, which pays only for what is sent to the server
_EMPTY = "the file is empty"


class DamagedPhotoError(UserError):
    """The file cannot be used as a photo. The message says why, without the file's name."""


class Picture:
    """Upright B, G, R pixels of `width` × `height`, whatever the file's orientation and depth."""

    def __init__(self, pixels: Image) -> None:
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]
        self._pixels = pixels

    @staticmethod
    def open(path: Path, min_side_px: int = MIN_SIDE_PX) -> "EncodedPicture":
        try:
            if path.stat().st_size > _READ_AT_ONCE_BYTES:
                read_header(path)  # refuses a photo that is too large before it is read
            return EncodedPicture(path.read_bytes(), min_side_px)
        except OSError as error:
            raise DamagedPhotoError(f"cannot be read: {error.strerror}") from None

    def pixels(self, min_width: int | None = None) -> Image:
        """The frame at its full size or, given `min_width`, at any cheaper size that wide."""
        return self._pixels

    def resized(self, width: int, height: int) -> Image:
        return resize(self.pixels(width), width, height)

    def jpeg(self, max_side_px: int | None = None, quality: int = 90) -> bytes:
        scale = min(1.0, max_side_px / max(self.width, self.height)) if max_side_px else 1.0
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return encode_jpeg(self.resized(*size), quality)


class EncodedPicture(Picture):
    """A JPEG, PNG or TIFF. Only its header is read until pixels are asked for."""

    def __init__(self, content: bytes, min_side_px: int = MIN_SIDE_PX) -> None:
        if not content:
            raise DamagedPhotoError(_EMPTY)
        header = _parse_header(io.BytesIO(content), min_side_px)
        self.width, self.height, self._is_jpeg = header.width, header.height, header.is_jpeg
        self.content = content
        self._decoded: dict[int, Image] = {}
        self.first_width: int | None = None  # that its pixels were asked for at

    def pixels(self, min_width: int | None = None) -> Image:
        self.first_width = self.first_width or min_width or self.width
        return self.decode_ahead(min_width)

    def decode_ahead(self, min_width: int | None) -> Image:
        # The reduction depends on the request alone, so results never hang on what was cached.
        most = self.width // min_width if min_width and self._is_jpeg else 1
        reduction = next(factor for factor in _JPEG_REDUCTIONS if factor <= max(most, 1))
        if reduction not in self._decoded:
            pixels = cv2.imdecode(
                np.frombuffer(self.content, np.uint8), _JPEG_REDUCTIONS[reduction]
            )
            if pixels is None:
                raise DamagedPhotoError("the photo is cut short or corrupt")
            self._decoded[reduction] = pixels
        return self._decoded[reduction]


@dataclass(frozen=True)
class Header:
    width: int  # upright
    height: int
    is_jpeg: bool
    exif: dict[int, Any]  # with the EXIF sub-directory as a dictionary of its own


def read_header(path: Path) -> Header:
    try:
        size = path.stat().st_size
        if not 0 < size <= MAX_FILE_BYTES:
            raise DamagedPhotoError(f"larger than {MAX_FILE_BYTES // 10**6} MB" if size else _EMPTY)
        with path.open("rb") as file:
            return _parse_header(file)
    except OSError as error:
        raise DamagedPhotoError(f"cannot be read: {error.strerror}") from None


def _parse_header(file: BinaryIO, min_side_px: int = MIN_SIDE_PX) -> Header:
    import PIL.Image  # a trap's own frames have no header, and it starts faster without this

    too_large = DamagedPhotoError(f"larger than {MAX_PIXELS // 10**6} megapixels")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            PIL.Image.open(file, formats=("JPEG", "PNG", "TIFF")) as photo,
        ):
            width, height = photo.size
            # The base class reads what the header holds; PNG's own would decode the pixels.
            tags = PIL.Image.Image.getexif(photo)
            exif = {**tags, _EXIF_DIRECTORY: tags.get_ifd(_EXIF_DIRECTORY)}
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise DamagedPhotoError("not a whole JPEG, PNG or TIFF photo") from None
    if width * height > MAX_PIXELS:
        raise too_large
    if min(width, height) < min_side_px or max(width, height) > MAX_SIDE_PX:
        raise DamagedPhotoError(f"its sides must be from {min_side_px} to {MAX_SIDE_PX} pixels")
    # Pillow gives a TIFF's size upright already.
    if photo.format != "TIFF" and exif.get(_ORIENTATION_TAG) in (5, 6, 7, 8):
        width, height = height, width
    return Header(width, height, photo.format in ("JPEG", "MPO"), exif)


def resize(pixels: Image, width: int, height: int) -> Image:
    """Resize without aliasing. Halving is OpenCV's fast case, so large steps go by halves."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: rows * 2, : columns * 2]
        pixels = cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA)
    if pixels.shape[:2] == (height, width):
        return pixels
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def encode_jpeg(pixels: Image, quality: int = 90) -> bytes:
    optimise = pixels.shape[0] * pixels.shape[1] <= _OPTIMISED_PIXELS
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(optimise)]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()
