"""What the station asks of a routine."""

from typing import Protocol

from trapline.device.parts import Parts


class Routine(Protocol):
    exhausted: bool  # it will never have another frame

    def work(self) -> float | None:
        """Do what is due. Give the seconds until more is, or None to wait for the schedule."""

    def test_shot(self) -> None:
        """Capture now, adding no effort."""

    def pause(self) -> None:
        """Let go of the camera, with every frame recorded. `work` starts again."""


def routine_for(parts: Parts, *, capture_now: bool) -> Routine:
    if parts.settings.camera.folder is not None:
        from trapline.device.capture.replay import Replay

        return Replay(parts, parts.settings.camera.folder)
    if parts.settings.mode == "duct":
        from trapline.device.capture.film import Film

        return Film(parts)
    from trapline.device.capture.stills import Stills

    timed = parts.settings.power.between_captures == "timer"
    newly_woken = parts.memory.captured_in_boot != parts.clock.boot_id()
    return Stills(parts, woken_for_it=capture_now or (timed and newly_woken))
