"""What is known of one cricket while it is in the duct."""

from typing import Literal

from msgspec import Struct

from trapline.shared.modes.duct.body import Body
from trapline.shared.records import Box

End = Literal[-1, 0, 1]  # the near end, not known, the far end
STEP_S = 0.2  # steps are scaled to this, whatever the frame rate


class Photo(Struct):
    capture: int
    box: Box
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
    sightings: int = 1
    sightings_alone: int = 0
    travelled: bool = False
    lost: bool = False
    carrier: int | None = None  # the track that it vanished under
    through: bool = False  # it has reached the end that it did not come from
    looked_s: float = -1.0
    looks: int = 0
    female_odds: float = 0.0  # a logarithm
    photos: list[Photo] = []

    @property
    def centre(self) -> complex:
        return self.body.centre

    @property
    def heading_for(self) -> complex:
        return self.body.centre + self.step

    def see(self, body: Body, time_s: float, capture: int) -> None:
        gap_s = time_s - self.seen_s
        step = (body.centre - self.centre) * STEP_S / gap_s
        fresh = 1.0 if self.sightings == 1 else min(gap_s / STEP_S, 1.0)
        self.step += fresh * (step - self.step)
        self.body, self.length = body, max(body.length, 0.9 * self.length)
        self.seen_s, self.last_capture = time_s, capture
        self.lost, self.carrier = False, None
        self.sightings += 1
        self.sightings_alone += body.alone
        self.travelled |= abs(body.centre - self.start) > 0.7 * self.length
