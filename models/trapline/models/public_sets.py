"""The public photos that the bundled detectors are fitted and scored on."""

import sys
from functools import partial
from pathlib import Path

from trapline.models.evaluation import Trial
from trapline.models.labels.photo import LabelledPhoto
from trapline.models.labels.reading import read_empty, read_labelled

STICKY_PI_CREDIT = (
    "`sticky-pi/train`, outlined by its authors: Geissmann et al. 2022, github.com/sticky-pi."
    ' The paper says "creative commons"; the variant is unconfirmed.'
)
# Their labellers left out smaller insects.
STICKY_PI_LEAST_PX = 30
SCREEN_LEAST_SHARE = 0.015

_warn = partial(print, file=sys.stderr)


def labelled(data: Path, name: str) -> list[LabelledPhoto]:
    return read_labelled(data / name, _warn)


def sticky_tests(data: Path) -> list[Trial]:
    return [
        Trial("sticky-pi/val", labelled(data, "sticky-pi/val"), STICKY_PI_LEAST_PX),
        Trial("sticky-cards/val", labelled(data, "sticky-cards/val")),
        Trial("sticky-pi/empty", read_empty(data / "sticky-pi/empty", _warn)),
    ]


def moth_tests(data: Path) -> list[Trial]:
    names = "moth-screen/val", "moth-clips/five-minutes", "moth-clips/one-minute"
    empty = read_empty(data / "moth-screen/unlabelled/empty-screen.jpg", _warn)
    return [
        *(Trial(n, labelled(data, n), unjudged_below_share=SCREEN_LEAST_SHARE) for n in names),
        Trial("the empty screen", empty),
    ]
