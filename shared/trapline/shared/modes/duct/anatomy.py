"""Sex from the tail: a female has one long straight ovipositor between the cerci that both have.

Nothing here knows a colour. The empty duct is taken away, and what is left is searched for thin
lines that fan out from the tip of the abdomen.
"""

import cv2
import numpy as np

from trapline.shared.modes.duct.background import strongest
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.portraits import BODY_PX, MIDDLE, portrait
from trapline.shared.vision.arrays import Floats, Image, Integers

_TAIL = slice(16, 96), slice(100, 192)  # of a portrait: from the last third of the abdomen on
_TIP = MIDDLE[0] + BODY_PX // 2 - _TAIL[1].start, MIDDLE[1] - _TAIL[0].start
_ON_AXIS_DEGREES = 4
_LEAST_SPLAY_DEGREES = 12


def ovipositor_seen(pixels: Image, empty_duct: Image, body: Body, tailward: complex) -> bool | None:
    """What one look shows, or None if it cannot tell."""
    tail, behind = (portrait(image, body, tailward, _TAIL) for image in (pixels, empty_duct))
    return _judged(_contrast(tail, behind))


def _contrast(tail: Image, behind: Image) -> Image:
    ratios = (tail[4::8, 36::8] + np.float32(1)) / (behind[4::8, 36::8] + np.float32(1))
    ratios = np.sort(ratios.reshape(-1, 3), axis=0)
    behind = cv2.transform(behind, np.diag(ratios[len(ratios) // 2]))
    # Taking the empty duct away removes its scratches, which look just like an ovipositor.
    return strongest(cv2.absdiff(cv2.blur(tail, (4, 2)), cv2.blur(behind, (4, 2))))


def _judged(contrast: Image) -> bool | None:
    strength = float(contrast[_TIP[1] - 6 : _TIP[1] + 7, :12].mean())
    tip = _tip_of_abdomen(contrast, strength)
    thin = cv2.morphologyEx(contrast, cv2.MORPH_TOPHAT, np.ones((11, 1), np.uint8))
    ridges = cv2.dilate(thin, np.ones((2, 1), np.uint8)).ravel()
    noise = float(np.sort(ridges[::37])[: len(ridges) // 50].mean())
    faintest = max(2.2 * noise + 0.5, 0.025 * strength)

    lines, fan = _along(ridges, tip + _LONG_RAYS), _along(ridges, tip + _SHORT_RAYS)
    best = int(np.argmax(lines * _STRAIGHTNESS))
    line, degrees = lines[best], _LONG_DEGREES[best % len(_LONG_DEGREES)]
    beside = (side * (_SHORT_DEGREES - degrees) >= _LEAST_SPLAY_DEGREES for side in (-1, 1))
    fainter_cercus, plainer_cercus = sorted(fan[rays].max() for rays in beside)
    if line <= max(faintest, 0.5 * fainter_cercus):
        # Only where the cerci show would an ovipositor have shown too.
        return False if plainer_cercus > 0.7 * faintest else None
    # Off the axis and with a cercus on one side only, the line is the other cercus, or a leg.
    between = fainter_cercus > 0.4 * min(plainer_cercus, line) or plainer_cercus < faintest
    return True if between or abs(degrees) <= _ON_AXIS_DEGREES else None


def _along(ridges: Image, rays: Integers) -> Floats:
    """A line is as strong as the weakest of its stretches, so one that stops or strays fails."""
    stretches = ridges.take(rays, mode="clip").reshape(len(rays), -1, 3)
    weakest: Floats = stretches.sum(axis=2).min(axis=1) / 3
    return weakest


def _tip_of_abdomen(contrast: Image, strength: float) -> int:
    """Its place in the flattened image. The ellipse's end is often a little off it."""
    x, y = _TIP
    near = (contrast[y - 16 : y + 17, : x + 14] > 0.45 * strength).view(np.uint8)
    trunk = cv2.morphologyEx(near, cv2.MORPH_OPEN, np.ones((13, 3), np.uint8))
    columns = np.flatnonzero(trunk[10:-10].any(axis=0))
    if len(columns) and columns[-1] > x - 24:
        last = int(columns[-1])
        y += round(np.nonzero(trunk[:, last - 5 : last + 1])[0].mean()) - 16
        x = min(last + 3, x + 12)
    return int(y * contrast.shape[1] + x)


def _rays(degrees: Floats, sideways_px: tuple[int, ...], reach: Floats) -> Integers:
    """Offsets from the tip, in the flattened image, of points along each ray."""
    fan = np.exp(1j * np.radians(degrees))[:, None] * reach * BODY_PX
    rays = np.concatenate([fan + 1j * shift for shift in sideways_px])
    columns = _TAIL[1].stop - _TAIL[1].start
    offsets: Integers = (np.round(rays.imag) * columns + np.round(rays.real)).astype(np.intp)
    return offsets


_LONG_DEGREES, _SHORT_DEGREES = np.arange(-10.0, 11, 2), np.arange(-50.0, 51, 2)
_LONG_RAYS = _rays(_LONG_DEGREES, (-2, 0, 2), np.linspace(0.09, 0.315, 24))
_SHORT_RAYS = _rays(_SHORT_DEGREES, (0,), np.linspace(0.09, 0.17, 9))
_STRAIGHTNESS = np.tile(1 - (_LONG_DEGREES / 18) ** 2, 3)
