"""Which way the duct runs through the frame, and where its ends are."""

from msgspec import Struct

from trapline.shared.modes.duct.body import Body
from trapline.shared.settings.duct import Heading

_ENOUGH_PASSAGES = 3
_LEAST_REACH = 0.4


class Course(Struct):
    """The boxes that a duct joins often cover the frame's sides, so its ends are learned."""

    width: float
    height: float
    forward: Heading
    reach: tuple[float, float] = (0.0, 0.0)  # the furthest that crickets have been seen, each way
    passages: int = 0

    def note(self, point: complex) -> None:
        along = self._along(point)
        self.reach = min(self.reach[0], along), max(self.reach[1], along)

    def place(self, point: complex) -> float:
        """From −1 at the near end to 1 at the far one."""
        along = self._along(point)
        if self.passages < _ENOUGH_PASSAGES:
            return along
        return along / min(max(abs(self.reach[along > 0]), _LEAST_REACH), 1.0)

    def is_dash(self, first: complex, second: complex) -> bool:
        """Whether two glimpses run along the duct, and fast enough to show in no other frame."""
        step = second - first
        before, after = self.place(first - step), self.place(second + step)
        return min(abs(before), abs(after)) > 0.8 and before * after < 0 and self.is_along(step)

    def is_along(self, step: complex) -> bool:
        return abs(step.imag if self.forward in ("up", "down") else step.real) > 0.97 * abs(step)

    def touched_end(self, body: Body) -> int:
        left, top, right, bottom = body.corners
        places = self._along(complex(left, top)), self._along(complex(right, bottom))
        return (max(places) > 0.985) - (min(places) < -0.985)

    def shows(self, point: complex) -> bool:
        """Whether a point is in the frame, and not under the box at either end of the duct."""
        inside = 0 <= point.real < self.width and 0 <= point.imag < self.height
        return inside and abs(self.place(point)) <= (
            1 if self.passages >= _ENOUGH_PASSAGES else 0.8
        )

    def _along(self, point: complex) -> float:
        upright = self.forward in ("up", "down")
        along = 2 * (point.imag / self.height if upright else point.real / self.width) - 1
        return along if self.forward in ("right", "down") else -along
