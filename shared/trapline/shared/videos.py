"""A video file as frames, decoded by OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import cv2

from trapline.shared.errors import UserError
from trapline.shared.frames import Frame
from trapline.shared.records import TimeSource
from trapline.shared.vision.picture import MAX_PIXELS, MIN_SIDE_PX, Picture

_DECODING_THREADS = 1  # each holds several whole frames, and the smallest Pi has no room for more
_MOST_BAD_IN_A_ROW = 50


class Video:
    def __init__(self, path: Path) -> None:
        # FFmpeg would print its own complaints, a line for each damaged block.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._name = os.fsencode(path.name).decode(errors="replace")
        options = [cv2.CAP_PROP_N_THREADS, _DECODING_THREADS]
        # An absolute path is never taken for an address on the network.
        self._video = video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, options)
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        sides = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        self._fps = video.get(cv2.CAP_PROP_FPS)
        # FFmpeg will play any text file as a film of a terminal.
        is_text = (
            int(video.get(cv2.CAP_PROP_FOURCC)).to_bytes(8, "little", signed=True)[:4] == b"ansi"
        )
        if not video.isOpened() or is_text or min(sides) < MIN_SIDE_PX or not self._fps > 0:
            raise UserError(
                f"{path} is not a video that can be read; for MOT text add --detections"
            )
        if sides[0] * sides[1] > MAX_PIXELS:
            raise UserError(f"{path} has frames of over {MAX_PIXELS // 10**6} megapixels")
        self.length = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def frames(
        self, start: datetime, time_source: TimeSource, interval_s: float | None = None
    ) -> Iterator[Frame]:
        """Timed by the file's own stamps, unless `interval_s` overrules them.

        Frames that cannot be decoded, or that the file promises and lacks, have no picture.
        """
        step_s = interval_s or 1 / self._fps
        at_s, number, bad = -step_s, 0, 0
        while bad < _MOST_BAD_IN_A_ROW:
            decoded, pixels = self._video.read()
            if not decoded:
                bad += 1
                continue
            for _ in range(bad):
                at_s, number = at_s + step_s, number + 1
                yield self._frame(start, at_s, time_source, number, None)
            stamp_s = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            at_s = stamp_s if interval_s is None and stamp_s > at_s else at_s + step_s
            number, bad = number + 1, 0
            yield self._frame(start, at_s, time_source, number, Picture(pixels))
        self._video.release()
        if not number:
            raise UserError(f"no frame of {self._name} can be decoded")
        # Some formats only estimate their length, from their duration.
        if self.length and max(number, (at_s + step_s) / step_s) < self.length - 2:
            name = f"{self._name}, frames {number + 1} to {self.length}"
            yield Frame(start + timedelta(seconds=at_s + step_s), None, time_source, name)

    def _frame(
        self, start: datetime, at_s: float, source: TimeSource, number: int, picture: Picture | None
    ) -> Frame:
        name = f"{self._name}, frame {number}"
        return Frame(start + timedelta(seconds=at_s), picture, source, name)
