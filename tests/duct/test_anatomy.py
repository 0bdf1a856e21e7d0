"""One look at a tail, on plain drawings that owe nothing to the simulator."""

import cmath
import math

import cv2
import numpy as np
import pytest

from trapline.shared.modes.duct.anatomy import ovipositor_seen
from trapline.shared.modes.duct.body import Body

BODY = Body(150 + 100j, 1 + 0j, 200, 60)
TIP = 246 + 100j


def seen(lines, floor=220, ink=40):
    """Each line is a start, degrees, a length in bodies, a thickness and an opacity."""
    empty = np.full((200, 420, 3), floor, np.uint8)
    pixels = empty.copy()
    for start, degrees, length, thickness, opacity in lines:
        end = start + cmath.rect(length * BODY.length, math.radians(degrees))
        ends = [(round(point.real), round(point.imag)) for point in (start, end)]
        cv2.line(pixels, *ends, [floor + opacity * (ink - floor)] * 3, thickness, cv2.LINE_AA)
    cv2.ellipse(pixels, (150, 100), (100, 30), 0, 0, 360, [ink] * 3, cv2.FILLED)
    return ovipositor_seen(pixels, empty, BODY, tailward=1 + 0j)


def cerci(degrees=25, length=0.35, thickness=3):
    return [(TIP + 4j * side, side * degrees, length, thickness, 1) for side in (-1, 1)]


@pytest.mark.parametrize(("floor", "ink"), [(220, 40), (30, 190)])
@pytest.mark.parametrize("pair", [cerci(), cerci(15, 0.42), cerci(40, 0.2), cerci(thickness=5)])
def test_a_line_between_the_cerci_is_an_ovipositor_however_short_or_faint(pair, floor, ink):
    assert seen(pair, floor, ink) is False
    for length, thickness, opacity in [(0.7, 4, 1), (0.36, 4, 1), (0.6, 2, 0.55)]:
        assert seen([*pair, (TIP, 0, length, thickness, opacity)], floor, ink) is True


@pytest.mark.parametrize(
    "line",
    [
        pytest.param((TIP, 0, 0.17, 4, 1), id="folded wings"),
        pytest.param((200 + 124j, -2, 0.7, 4, 1), id="a trailing leg"),
        pytest.param((330 + 85j, 150, 0.4, 2, 1), id="a follower's antenna"),
    ],
)
def test_other_lines_are_not(line):
    assert not seen([*cerci(), line])


def test_a_tail_that_shows_no_cerci_cannot_be_told():
    assert seen([]) is None
