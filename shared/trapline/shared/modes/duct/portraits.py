"""A cricket turned and scaled to one pose: the crop that people and the sex model are shown."""

import cv2
import numpy as np

from trapline.shared.modes.duct.body import Body
from trapline.shared.vision.arrays import Image

BODY_PX = 112  # every cricket is shown at this length, with its tail to the right
PORTRAIT_SIZE = 224, 112
MIDDLE = 76, 56
_WHOLE = slice(0, PORTRAIT_SIZE[1]), slice(0, PORTRAIT_SIZE[0])


def portrait(
    pixels: Image, body: Body, tailward: complex, window: tuple[slice, slice] = _WHOLE
) -> Image:
    rows, columns = window
    step = tailward * body.length / BODY_PX
    corner = body.centre + step * complex(columns.start - MIDDLE[0], rows.start - MIDDLE[1])
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    size = columns.stop - columns.start, rows.stop - rows.start
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
