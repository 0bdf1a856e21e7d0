"""Sex from the tail: a female has one long straight ovipositor between the cerci that both have."""

import cv2
import numpy as np

from trapline.shared.modes.duct.background import strongest
from trapline.shared.modes.duct.body import Body
from trapline.shared.vision.arrays import Floats, Image, Integers

BODY_PX = 112  # a portrait shows every cricket at this length, with its tail to the right
PORTRAIT_SIZE = 224, 112
_MIDDLE = 76, 56
_TAIL = slice(8, 104), slice(104, 208)  # from the last quarter of the abdomen on
_TIP = _MIDDLE[0] + BODY_PX // 2 - _TAIL[1].start, _MIDDLE[1] - _TAIL[0].start
TAIL_BODIES = 1.02  # from the middle of the body to the last place that is looked at

# Log odds of a female. An ovipositor is hidden far more often than a leg passes for one, so
# seeing it says more than missing it.
OVIPOSITOR_SEEN, OVIPOSITOR_MISSING = 2.0, -1.0


def portrait(
    pixels: Image, body: Body, tailward: complex, window: tuple[slice, slice] | None = None
) -> Image:
    """The cricket turned and scaled to a standard pose, or a window of that."""
    rows, columns = window or (slice(0, PORTRAIT_SIZE[1]), slice(0, PORTRAIT_SIZE[0]))
    step = tailward * body.length / BODY_PX
    corner = body.centre + step * complex(columns.start - _MIDDLE[0], rows.start - _MIDDLE[1])
    matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
    size = columns.stop - columns.start, rows.stop - rows.start
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def female_evidence(pixels: Image, empty_duct: Image, body: Body, tailward: complex) -> float:
    """What one look at the tail says, as log odds. Zero where nothing can be made out."""
    tail, behind = (portrait(image, body, tailward, _TAIL) for image in (pixels, empty_duct))
    ratios = np.sort(
        ((tail[4::8, 36::8] + 1.0) / (behind[4::8, 36::8] + 1.0)).reshape(-1, 3), axis=0
    )
    behind = cv2.transform(behind, np.diag(ratios[len(ratios) // 2]))
    # Taking the empty duct away removes its scratches, which look just like an ovipositor.
    contrast = strongest(cv2.absdiff(cv2.blur(tail, (4, 2)), cv2.blur(behind, (4, 2))))
    return _judged(contrast)


def _judged(contrast: Image) -> float:
    strength = float(contrast[_TIP[1] - 6 : _TIP[1] + 7, :12].mean())
    tip = _tip_of_abdomen(contrast, strength)
    thin = cv2.morphologyEx(contrast, cv2.MORPH_TOPHAT, np.ones((11, 1), np.uint8))
    ridges = cv2.dilate(thin, np.ones((3, 1), np.uint8)).ravel()
    noise = float(np.sort(ridges[::37])[: len(ridges) // 50].mean())
    faintest = max(Q[0] * noise + Q[1], Q[2] * strength)
    # A line is as strong as the weakest of its stretches, so one that stops or strays fails.
    lines = (
        ridges.take(tip + _LONG_RAYS, mode="clip")
        .reshape(len(_LONG_RAYS), -1, 4)
        .sum(axis=2)
        .min(axis=1)
        / 4
    )
    fan = (
        ridges.take(tip + _SHORT_RAYS, mode="clip")
        .reshape(len(_SHORT_RAYS), -1, 3)
        .sum(axis=2)
        .min(axis=1)
        / 3
    )
    best = int(np.argmax(lines * _STRAIGHTNESS))
    degrees = _LONG_DEGREES[best % len(_LONG_DEGREES)]
    cerci = sorted(fan[side * (_SHORT_DEGREES - degrees) >= Q[3]].max() for side in (-1, 1))
    if lines[best] > max(faintest, Q[4] * cerci[0]):
        # With a cercus on one side only, the line is the other cercus, or a leg lying along it.
        between = cerci[0] > Q[5] * min(cerci[1], lines[best]) or cerci[1] < faintest
        return OVIPOSITOR_SEEN if between else 0.0
    # Only where the cerci show would an ovipositor have shown too.
    return OVIPOSITOR_MISSING if cerci[1] > Q[6] * faintest else 0.0


Q = [1.6, 1.5, 0.06, 13, 0.45, 0.25, 0.8]


def _tip_of_abdomen(contrast: Image, strength: float) -> int:
    """Its place in the flattened image. The ellipse's end is often a little off it."""
    x, y = _TIP
    near = contrast[y - 14 : y + 15, : x + 14]
    trunk = cv2.morphologyEx(
        (near > 0.45 * strength).view(np.uint8), cv2.MORPH_OPEN, np.ones((11, 3), np.uint8)
    )
    columns = np.flatnonzero(trunk.any(axis=0))
    if len(columns) and columns[-1] > x - 16:
        last = int(columns[-1])
        x, y = (
            min(last + 3, x + 12),
            y - 14 + round(np.nonzero(trunk[:, last - 5 : last + 1])[0].mean()),
        )
    return int(y * contrast.shape[1] + x)


def _rays(
    degrees: Floats, sideways_px: tuple[int, ...], start: float, end: float, points: int
) -> Integers:
    """Offsets from the tip, in the flattened image, of points along each ray."""
    reach = np.linspace(start, end, points) * BODY_PX
    rays = np.concatenate(
        [np.exp(1j * np.radians(degrees))[:, None] * reach + 1j * s for s in sideways_px]
    )
    columns = _TAIL[1].stop - _TAIL[1].start
    offsets: Integers = (np.round(rays.imag) * columns + np.round(rays.real)).astype(np.intp)
    return offsets


_LONG_DEGREES, _SHORT_DEGREES = np.arange(-14.0, 15, 2), np.arange(-50.0, 51, 2.5)
_LONG_RAYS = _rays(_LONG_DEGREES, (-2, 0, 2), 0.08, 0.42, 20)
_SHORT_RAYS = _rays(_SHORT_DEGREES, (0,), 0.1, 0.21, 9)
_STRAIGHTNESS = np.tile(1 - (_LONG_DEGREES / 25) ** 2, 3)
