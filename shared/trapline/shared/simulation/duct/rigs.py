"""How a simulated duct is built, lit and filmed."""

from dataclasses import dataclass, field, replace

import numpy as np

from trapline.shared.settings.duct import Heading

Colour = tuple[float, float, float]  # B, G, R

# Seeds of `random_rig`. Nothing is ever fitted or adjusted on the unseen ones.
TUNING_RIGS, TRAINING_RIGS, UNSEEN_RIGS = range(100), range(100, 460), range(1001, 1100)


@dataclass(frozen=True)
class Build:
    """A colony's anatomy, in body lengths. Each cricket departs a little from it."""

    girth: float = 0.135  # half the abdomen's width
    waist: float = 0.9  # the thorax and the head, as a share of the girth
    femur: float = 0.045
    legs: float = 1.0  # times their usual length
    lines: float = 1.0  # times the usual thickness of legs, cerci and ovipositor
    limb_opacity: float = 1.0
    knees_out: float = 0.0  # radians by which the hind legs are held wider
    ovipositor: float = 0.64
    cerci: float = 0.36
    splay: float = 0.44  # radians between a cercus and the body's line


@dataclass(frozen=True)
class Rig:
    width: int = 960
    height: int = 540
    forward: Heading = "right"
    body_share: float = 0.19  # a cricket's length, as a share of the frame along the duct
    size_spread: float = 0.08  # of lengths between crickets, as a standard deviation
    bore_share: float = 0.9  # the duct's width, as a share of the frame across it
    hidden_share: float = 0.0  # of the frame, covered by the box at each end
    floor: Colour = (196, 205, 208)
    body: Colour = (62, 104, 146)
    build: Build = field(default_factory=Build)
    mottle: float = 0.25  # how far a body's markings depart from its colour
    shadow: float = 0.15
    vignette: float = 0.25
    grain: float = 0.03  # texture of what lies behind the duct
    scratches: int = 12
    droppings_per_hour: float = 40
    blur_bodies: float = 0.003  # defocus, in body lengths
    exposure_s: float = 0.004
    noise: float = 2.0  # grey levels
    flicker: float = 0.01
    banding: float = 0.0  # a rolling shutter under mains light
    room_light: float = 0.0  # the share of the light that goes off for minutes at a time
    shake_px: float = 0.0
    jpeg_quality: int | None = None
    groups_per_minute: float = 4.0
    company: float = 0.12  # the chance that a cricket has another at its heels
    speed_bodies_per_s: float = 0.75
    female_share: float = 0.58

    @property
    def upright(self) -> bool:
        return self.forward in ("up", "down")

    @property
    def along_px(self) -> int:
        return self.height if self.upright else self.width

    @property
    def across_px(self) -> int:
        return self.width if self.upright else self.height

    @property
    def body_px(self) -> float:
        return self.body_share * self.along_px

    def resized(self, along_px: float) -> "Rig":
        scale = along_px / self.along_px
        return replace(self, width=round(self.width * scale), height=round(self.height * scale))


_SIZES = ((640, 360), (640, 480), (800, 448), (960, 540), (1280, 400), (480, 272), (1280, 720))
_HEADINGS: tuple[Heading, ...] = ("right", "right", "right", "left", "up", "down")


def random_rig(seed: int) -> Rig:
    """A rig drawn from the whole range of sizes, colours, lights and cameras."""
    random = np.random.default_rng([seed, 0x716])
    between = random.uniform
    forward = _HEADINGS[random.integers(len(_HEADINGS))]
    width, height = _SIZES[random.integers(len(_SIZES))]
    body_share = max(between(0.07, 0.24), 56 / width)
    bore_share = min(1.0, between(1.3, 3.2) * body_share * width / height)
    if forward in ("up", "down"):
        width, height = height, width
    backlit = random.random() < 0.35
    floor, body = _colours(random, backlit)
    return Rig(
        width=width,
        height=height,
        forward=forward,
        body_share=body_share,
        size_spread=between(0.05, 0.13),
        bore_share=bore_share,
        hidden_share=between(0.03, 0.12) if random.random() < 0.3 else 0.0,
        floor=floor,
        body=body,
        build=_build(np.random.default_rng([seed, 0xB01D])),
        mottle=between(0.0, 0.15) if backlit else between(0.1, 0.45),
        shadow=0.0 if backlit else between(0.0, 0.3),
        vignette=between(0.0, 0.45),
        grain=between(0.0, 0.07),
        scratches=int(random.integers(40)),
        droppings_per_hour=between(10, 200),
        blur_bodies=between(0.001, 0.008),
        exposure_s=between(0.001, 0.02),
        noise=between(1, 6),
        flicker=between(0.0, 0.07),
        banding=between(0.02, 0.07) if random.random() < 0.25 else 0.0,
        room_light=between(0.2, 0.6) if random.random() < 0.6 else 0.0,
        jpeg_quality=int(random.integers(35, 90)) if random.random() < 0.4 else None,
        groups_per_minute=between(2, 5),
        company=between(0.05, 0.25),
        speed_bodies_per_s=between(0.6, 1.3) * (0.18 / body_share) ** 0.7,
        female_share=between(0.35, 0.65),
        shake_px=between(0.3, 1.0) if random.random() < 0.15 else 0.0,
    )


def small_rig(seed: int) -> Rig:
    """A random rig, filmed no larger than leaves its crickets 80 pixels long: quick to draw."""
    rig = random_rig(seed)
    return rig.resized(min(rig.along_px, max(480, 80 / rig.body_share)))


def _build(random: np.random.Generator) -> Build:
    between = random.uniform
    return Build(
        girth=between(0.11, 0.18),
        waist=between(0.75, 1.0),
        femur=between(0.025, 0.06),
        legs=between(0.7, 1.1),
        lines=between(0.7, 1.5),
        limb_opacity=min(between(0.5, 1.4), 1.0),
        knees_out=between(-0.1, 0.4),
        ovipositor=between(0.45, 0.75),
        cerci=between(0.2, 0.45),
        splay=between(0.26, 0.6),
    )


def _colours(random: np.random.Generator, backlit: bool) -> tuple[Colour, Colour]:
    """A floor and a body that a person could tell apart."""
    while True:
        if backlit:
            floor = random.uniform(190, 265) * random.uniform(0.88, 1.0, 3)
            body = random.uniform(15, 90) * random.uniform(0.6, 1.0, 3)
        else:
            floor = random.uniform(25, 230) * random.uniform(0.65, 1.0, 3)
            body = random.uniform(25, 230) * np.sort(random.uniform(0.35, 1.0, 3))
        if np.abs(floor - body).max() > 30 + 0.15 * floor.max():
            return (floor[0], floor[1], floor[2]), (body[0], body[1], body[2])
