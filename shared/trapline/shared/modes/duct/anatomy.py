"""Sex from the tail: a female has one long straight ovipositor between the cerci that both have.

Nothing here knows a colour. The empty duct is taken away, and what is left is searched for thin
lines that fan out from the tip of the abdomen. Sizes in pixels are those of a portrait.
"""

import cv2
import numpy as np

from trapline.shared.modes.duct.background import strongest
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.portraits import BODY_PX, MIDDLE, portrait
from trapline.shared.vision.arrays import Floats, Image, Integers

_TAIL = slice(16, 96), slice(100, 180)  # of a portrait: from the last third of the abdomen on
_TIP = MIDDLE[0] + BODY_PX // 2 - _TAIL[1].start, MIDDLE[1] - _TAIL[0].start
_THINNER_THAN = np.ones((11, 1), np.uint8)
_ABOVE_AND_BELOW = np.ones((3, 1), np.uint8)
_STRETCH = 3  # points of a ray that are averaged

# Rays from the tip, in body lengths. An ovipositor reaches further than a male's folded wings.
_DEGREES_APART = 2
_LONG_DEGREES = np.arange(-8, 9, _DEGREES_APART)
_FAN_DEGREES = np.arange(-50, 51, _DEGREES_APART)
_LONG_REACH, _FAN_REACH = np.linspace(0.093, 0.25, 12), np.linspace(0.093, 0.16, 6)
_SIDEWAYS_PX = (-2, 0, 2)  # the tip is never found exactly
_SPLAYS = np.arange(14, 40, _DEGREES_APART) // _DEGREES_APART  # of cerci, in rays of the fan
_ON_AXIS_DEGREES = 2

# A line must stand out from the noise, and have at least these shares of others' contrast.
_NOISE_MARGIN = 3.0
_SHARE_OF_BODY = 0.025
_SHARE_OF_CERCI = 0.2  # lossy video leaves faint echoes between them
_SHARE_OF_ITSELF = 0.3  # along all its length, or it is several things that happen to line up
_EQUAL_CERCI = 0.4


def ovipositor_seen(pixels: Image, empty_duct: Image, body: Body, tailward: complex) -> bool | None:
    """What one look shows, or None if it cannot tell."""
    tail, behind = (portrait(image, body, tailward, _TAIL) for image in (pixels, empty_duct))
    return _judged(_contrast(tail, behind))


def _contrast(tail: Image, behind: Image) -> Image:
    beyond_tip = slice(4, None, 8), slice(_TIP[0] + 4, None, 8)
    gains = (tail[beyond_tip] + np.float32(1)) / (behind[beyond_tip] + np.float32(1))
    gains = np.sort(gains.reshape(-1, 3), axis=0)
    behind = cv2.transform(behind, np.diag(gains[len(gains) // 2]))
    # Taking the empty duct away removes its scratches, which look just like an ovipositor.
    return strongest(cv2.absdiff(cv2.blur(tail, (4, 2)), cv2.blur(behind, (4, 2))))


def _judged(contrast: Image) -> bool | None:
    abdomen = float(contrast[_TIP[1] - 6 : _TIP[1] + 7, :12].mean())
    tip = _tip_of_abdomen(contrast, abdomen)
    thin = cv2.morphologyEx(contrast, cv2.MORPH_TOPHAT, _THINNER_THAN)
    ridges = cv2.dilate(thin, _ABOVE_AND_BELOW[1:])
    faintest = max(_NOISE_MARGIN * _noise(ridges) + 0.5, _SHARE_OF_BODY * abdomen)

    # Only a line's crest counts, or the flanks of two close cerci would add up to a third.
    crests = thin * (contrast >= cv2.dilate(contrast, _ABOVE_AND_BELOW))
    stretches = _stretches(cv2.dilate(crests, _ABOVE_AND_BELOW), tip + _LONG_RAYS)
    best = int(np.argmax(stretches.min(axis=1) * _STRAIGHTNESS))
    line, degrees = stretches[best].min(), _LONG_DEGREES[best % len(_LONG_DEGREES)]
    pair, plainer = _cerci(_stretches(ridges, tip + _FAN_RAYS).min(axis=1), degrees)
    usual = np.sort(stretches[best])[1:-1].mean()
    if line <= max(faintest, _SHARE_OF_CERCI * pair, _SHARE_OF_ITSELF * usual):
        # Only where the cerci show would an ovipositor have shown too.
        return False if plainer > faintest / 2 else None
    # Off the axis and with a cercus on one side only, the line is the other cercus, or a leg.
    between = pair > _EQUAL_CERCI * min(plainer, line) or plainer < faintest
    return True if between or abs(degrees) <= _ON_AXIS_DEGREES else None


def _noise(ridges: Image) -> float:
    """The mean of a sample, without its strongest quarter, which is the cricket."""
    sample = np.sort(ridges.ravel()[::37])
    return float(sample[: len(sample) * 3 // 4].mean())


def _stretches(image: Image, rays: Integers) -> Floats:
    """A line is as strong as the weakest of its stretches, so one that stops or strays fails."""
    points = image.take(rays, mode="clip").reshape(len(rays), -1, _STRETCH)
    means: Floats = points.sum(axis=2) / _STRETCH
    return means


def _cerci(fan: Floats, degrees: int) -> tuple[float, float]:
    """The contrast of the best pair that is symmetric about a line, and of the plainest one."""
    middle = (degrees - _FAN_DEGREES[0]) // _DEGREES_APART
    nearby = cv2.dilate(fan, _ABOVE_AND_BELOW).ravel()
    left, right = nearby[middle - _SPLAYS], nearby[middle + _SPLAYS]
    return np.minimum(left, right).max(), np.maximum(left, right).max()


def _tip_of_abdomen(contrast: Image, abdomen: float) -> int:
    """Its place in the flattened image. The ellipse's end is often a little off it."""
    x, y = _TIP
    near = (contrast[y - 16 : y + 17, : x + 14] > 0.45 * abdomen).view(np.uint8)
    trunk = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((13, 3), np.uint8))
    columns = np.flatnonzero(trunk[10:-10].any(axis=0))
    if len(columns) and columns[-1] > x - 24:
        last = int(columns[-1])
        y += round(np.nonzero(trunk[:, last - 5 : last + 1])[0].mean()) - 16
        x = min(last + 3, x + 12)
    return int(y * contrast.shape[1] + x)


def _rays(degrees: Integers, sideways_px: tuple[int, ...], reach: Floats) -> Integers:
    """Offsets from the tip, in the flattened image, of points along each ray."""
    fan = np.exp(1j * np.radians(degrees))[:, None] * reach * BODY_PX
    rays = np.concatenate([fan + 1j * shift for shift in sideways_px])
    columns = _TAIL[1].stop - _TAIL[1].start
    offsets: Integers = (np.round(rays.imag) * columns + np.round(rays.real)).astype(np.intp)
    return offsets


_LONG_RAYS = _rays(_LONG_DEGREES, _SIDEWAYS_PX, _LONG_REACH)
_FAN_RAYS = _rays(_FAN_DEGREES, (0,), _FAN_REACH)
_STRAIGHTNESS = np.tile(1 - (_LONG_DEGREES / 25) ** 2, len(_SIDEWAYS_PX))
