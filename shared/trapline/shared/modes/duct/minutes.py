"""The duct's effort: one capture record stands for a minute of frames."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from trapline.shared.frames import Frame
from trapline.shared.records import Capture, TimeSource, Unusable

_MINUTE_S = 60.0 - 1e-3  # so that the 301st frame at 5 fps begins the next, whatever the rounding
_LONGEST_GAP_S = 30.0


class Minute(Struct):
    number: int
    start_s: float
    width: int = 0
    height: int = 0
    frames: int = 0
    dropped_frames: int = 0
    most_in_view: int = 0
    jammed: bool = False
    trouble: Unusable | None = None


class Minutes(Struct):
    """Also keeps `now_s`, which runs on evenly when the trap's clock is set."""

    next_capture: int
    now_s: float = 0.0
    interval_s: float = 0.2  # the usual time between frames
    intervals: int = 0
    time: datetime | None = None  # of the last frame
    time_source: TimeSource = "file"
    open: Minute | None = None

    def time_at(self, moment_s: float) -> datetime:
        assert self.time is not None
        return self.time.astimezone(UTC) - timedelta(seconds=self.now_s - moment_s)

    def ends_before(self, frame: Frame) -> bool:
        if self.open is None:
            return False
        gap_s = self._gap_s(frame)
        return gap_s > _LONGEST_GAP_S or self.now_s + gap_s - self.open.start_s >= _MINUTE_S

    def enter(self, frame: Frame) -> Minute:
        gap_s = self._gap_s(frame)
        if self.time is not None:
            self.intervals += 1
            usual_s = min(gap_s / (1 + frame.dropped_before), 5 * self.interval_s)
            self.interval_s += (usual_s - self.interval_s) / min(self.intervals, 50)
        self.now_s += gap_s
        self.time, self.time_source = frame.time, frame.time_source
        if self.open is None:
            self.open = Minute(self._number(), self.now_s)
        self.open.dropped_frames += frame.dropped_before
        return self.open

    def unusable(self, frame: Frame, reason: Unusable) -> list[Capture]:
        """A file gets a record of its own, so that it can be named; a camera's frame is dropped."""
        assert self.open is not None
        if not frame.name:
            self.open.dropped_frames += 1
            self.open.trouble = reason
            return []
        capture = Capture(
            number=self._number(),
            mode="duct",
            time=self.time_at(self.now_s),
            time_source=self.time_source,
            name=frame.name[-1024:],
            unusable=reason,
            frames=0,
        )
        return [capture]

    def close(self, soiled_share: float) -> list[Capture]:
        minute, self.open = self.open, None
        if minute is None or not (minute.frames or minute.trouble):
            return []
        capture = Capture(
            number=minute.number,
            mode="duct",
            time=self.time_at(minute.start_s),
            time_source=self.time_source,
            width=minute.width,
            height=minute.height,
            unusable=None if minute.frames else minute.trouble,
            in_view=minute.most_in_view,
            covered=round(soiled_share, 3),
            frames=minute.frames,
            dropped_frames=minute.dropped_frames,
            jammed=minute.jammed,
        )
        return [capture]

    def _gap_s(self, frame: Frame) -> float:
        if self.time is None:
            return 0.0
        gap_s = frame.time.timestamp() - self.time.timestamp()
        clock_was_set = gap_s < 1e-3 or frame.time_source != self.time_source
        return self.interval_s if clock_was_set else gap_s

    def _number(self) -> int:
        self.next_capture += 1
        return self.next_capture - 1
