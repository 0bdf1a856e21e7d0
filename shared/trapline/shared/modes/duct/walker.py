"""What is known of one cricket while it is in the duct."""

import statistics
from typing import Literal, Self

from msgspec import Struct

from trapline.shared.modes.duct.body import Body
from trapline.shared.records import Crop, Direction

End = Literal[-1, 0, 1]  # the near end, not known, the far end
STEP_S = 0.2  # steps are scaled to this, whatever the frame rate
_MOST_LENGTHS = 50


class Photo(Struct):
    crop: Crop
    jpeg: bytes


class Walker(Struct):
    """One cricket, on one track after another."""

    track: int
    origin: End
    body: Body
    start: complex
    length: float  # the longest of late, since a body that is partly hidden looks short
    first_s: float
    first_capture: int
    seen_s: float
    last_capture: int
    step: complex = 0j
    cruise: complex = 0j  # its usual step, while it is by itself
    before_surprise: tuple[Body, complex] | None = None  # if its last sighting may be a false one
    sightings: int = 1
    credit: float = 0.0  # sightings, of which those in a huddle or of a part count for less
    entered: bool = False  # it was seen to come in, and did not turn up midway
    lengths: list[float] = []  # of its first sightings alone
    travelled: bool = False
    lost: bool = False
    carrier: int | None = None  # the track that it vanished under
    vanished_at: complex = 0j  # under that one
    through: bool = False  # it has reached the end that it did not come from
    looked_s: float = -1.0
    looks: int = 0
    female_odds: float = 0.0  # a logarithm
    photos: list[Photo] = []

    @classmethod
    def first_seen(cls, track: int, origin: End, body: Body, time_s: float, capture: int) -> Self:
        first = last = time_s, capture
        return cls(
            track, origin, body, body.centre, body.length, *first, *last, credit=_credit(body)
        )

    @property
    def direction(self) -> Direction:
        return "forward" if self.origin < 0 else "backward"

    @property
    def is_likely(self) -> bool:
        """A second body is now and then imagined in a huddle, but seldom for long."""
        return self.sightings > 1 and (self.entered or self.credit > 1.9)

    @property
    def is_certain(self) -> bool:
        """Enough to believe in it while it is out of sight."""
        return self.sightings > 2 and self.credit > (1.9 if self.entered else 3.9)

    @property
    def usual_length(self) -> float:
        return statistics.median(self.lengths or [self.length])

    @property
    def centre(self) -> complex:
        return self.body.centre

    @property
    def heading_for(self) -> complex:
        return self.body.centre + self.step

    def see(self, body: Body, time_s: float, capture: int) -> None:
        gap_s = time_s - self.seen_s or STEP_S
        step = (body.centre - self.centre) * STEP_S / gap_s
        fresh = 1.0 if self.sightings == 1 else min(gap_s / STEP_S, 1.0)
        surprised = self.is_certain and abs(body.centre - self.heading_for) > self.length / 2
        self.before_surprise = (self.body, self.step) if surprised else None
        self.step += fresh * (step - self.step)
        if body.alone and self.body.alone:
            self.cruise += 0.25 * fresh * (step - self.cruise)
        self.body, self.length = body, max(body.length, 0.9 * self.length)
        self.seen_s, self.last_capture = time_s, capture
        self.lost, self.carrier = False, None
        self.sightings += 1
        self.credit += fresh * _credit(body)
        if body.alone and len(self.lengths) < _MOST_LENGTHS:
            self.lengths.append(body.length)
        self.travelled |= abs(body.centre - self.start) > 0.7 * self.length

    def see_under(self, other: Body, time_s: float) -> None:
        self.body, self.step, self.seen_s = other, 0j, time_s

    def part_from(self, other: "Walker") -> None:
        """Two that were one blob are seen apart again: the faster has come out in front."""
        apart, gaining = self.centre - other.centre, self.cruise - other.cruise
        if (apart * gaining.conjugate()).real < -0.05 * self.length * abs(apart):
            self.track, other.track = other.track, self.track
            self.body, other.body = other.body, self.body
        self.step, other.step = self.cruise, other.cruise


def _credit(body: Body) -> float:
    return 1.0 if body.alone else 0.35
