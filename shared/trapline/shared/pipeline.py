"""Timestamped frames in, records out: the same on the trap, in an import and in evaluation.

It touches no clock, network or database, and can be saved and restored between any two frames.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Protocol

from trapline.shared.errors import UserError
from trapline.shared.frames import Frame, Step
from trapline.shared.records import ModeName
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site

_FORMAT = 1


class Counter(Protocol):
    """Counts insects that sit (card and screen) or that pass (duct)."""

    def process(self, frame: Frame) -> Step: ...
    def finish(self) -> Step: ...
    def new_card(self) -> None: ...
    def redate(self, times: Mapping[int, datetime]) -> None: ...
    def save(self) -> bytes: ...
    def restore(self, saved: bytes) -> None: ...


class Pipeline:
    def __init__(
        self,
        mode: ModeName,
        counting: CountingSettings | None = None,
        site: Site | None = None,
        *,
        first_capture: int = 1,
        first_individual: int = 1,
        crops: bool = True,
    ) -> None:
        """Without `crops`, individuals have none, and no photo is decoded at its full size."""
        self.mode, self.site = mode, site or Site()
        counting = counting or CountingSettings()
        self._heading = f"{mode} {_FORMAT}\n".encode()
        self._counter: Counter
        # A trap that boots for each capture should import only its own mode.
        if mode == "duct":
            from trapline.shared.modes.duct.counter import DuctCounter

            self._counter = DuctCounter(counting, first_capture, first_individual, crops)
        else:
            from trapline.shared.modes.still import StillCounter

            self._counter = StillCounter(
                mode, counting, self.site.zone, first_capture, first_individual, crops
            )

    def process(self, frame: Frame) -> Step:
        """The frame's capture, and each individual that it changes."""
        return self._counter.process(frame)

    def finish(self) -> Step:
        """The series is over: close every track."""
        return self._counter.finish()

    def new_card(self) -> None:
        """Say that the card has been changed, in case it is not noticed."""
        self._counter.new_card()

    def redate(self, times: Mapping[int, datetime]) -> None:
        """Give captures, by number, their true times. Records already given are not repeated."""
        self._counter.redate(times)

    def save(self) -> bytes:
        return self._heading + self._counter.save()

    def restore(self, saved: bytes) -> None:
        if not saved.startswith(self._heading):
            raise UserError(
                f"the saved counting state is not this version's for the {self.mode} mode"
            )
        self._counter.restore(saved.removeprefix(self._heading))
