"""What the set-up page can see and do. Each action takes and gives plain JSON values."""

import dataclasses
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from trapline.device.capture.focus import sharpness, sweep
from trapline.device.parts import Parts
from trapline.device.selftest.checks import check_trap
from trapline.device.selftest.finding import Finding
from trapline.device.timing.timesetting import take_time
from trapline.device.updates.keeper import Keeper
from trapline.device.updates.orders import new_card
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import Table

_PREVIEW_SIDE_PX = 1280


class _Changes(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The only settings that a phone may touch. TrapSettings judges their values."""

    region: tuple[float, float, float, float] | None = None
    px_per_mm: float | None = None
    forward: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    timezone: str | None = None


class _Time(Struct):
    epoch_ms: Annotated[float, Meta(ge=1.767e12, le=4.1e12)]  # from 2026 until 2100


class Actions:
    def __init__(self, parts: Parts, keeper: Keeper, name: str, link: Finding) -> None:
        """`link` is how the link stood before the hotspot took the radio."""
        self._parts, self._keeper, self._name, self._link = parts, keeper, name, link

    def state(self) -> dict[str, Any]:
        settings, timekeeper = self._parts.settings, self._parts.timekeeper
        return {
            "name": self._name,
            "mode": settings.mode,
            "simulated": not settings.camera.is_real,
            "region": settings.counting.region,
            "px_per_mm": settings.counting.px_per_mm,
            "forward": settings.counting.duct.forward,
            "time": f"{timekeeper.now().astimezone(settings.site.zone):%Y-%m-%d %H:%M}",
            "time_source": timekeeper.source,
            **settings.site.model_dump(),
        }

    def preview(self) -> tuple[bytes, dict[str, str]]:
        """A JPEG, and the headers that describe it."""
        shot = self._parts.photographer.take()
        if shot is None:
            raise UserError("the camera gives no picture; “Check the trap” says more")
        picture = shot.picture
        headers = {"X-Sharpness": f"{sharpness(picture):.1f}", "X-Width": str(picture.width)}
        return picture.jpeg(_PREVIEW_SIDE_PX, 70), headers

    def focus(self, body: bytes) -> dict[str, Any]:
        parts = self._parts
        travel = parts.board.camera.focus_range()
        if travel is None:
            raise UserError("this lens has no motor: turn it by hand for the highest sharpness")
        best = sweep(parts.board.camera, parts.photographer.lock, travel)
        if best is None:
            raise UserError(
                "cannot judge focus: put something with fine print where insects will be"
            )
        self._change({"camera": {"focus_dioptres": best}})
        parts.memory.metering.lock = replace(parts.photographer.lock, focus_dioptres=best)
        return {"message": f"Focus is locked at {best:.2f} dioptres."}

    def settings(self, body: bytes) -> dict[str, Any]:
        given = msgspec.to_builtins(msgspec.json.decode(body, type=_Changes))
        counting = {key: given.pop(key) for key in ("region", "px_per_mm") if key in given}
        if "forward" in given:
            counting["duct"] = {"forward": given.pop("forward")}
        self._change({"counting": counting, "site": given})
        return {"message": "Saved."}

    def time(self, body: bytes) -> dict[str, Any]:
        epoch_ms = msgspec.json.decode(body, type=_Time).epoch_ms
        time = datetime.fromtimestamp(epoch_ms / 1000, UTC)
        take_time(self._parts, time, self._parts.clock.monotonic_s(), "phone")
        taken = self._parts.timekeeper.source == "phone"
        return {"message": "The time is set." if taken else "The trap has the network’s time."}

    def new_card(self, body: bytes) -> dict[str, Any]:
        new_card(self._parts)
        return {"message": "The next capture starts a new card."}

    def check(self, body: bytes) -> dict[str, Any]:
        findings = [*check_trap(self._parts, on_site=True), self._link]
        safe = all(finding.verdict != "fail" for finding in findings)
        return {"safe": safe, "findings": findings}

    def _change(self, changes: Table) -> None:
        layers = self._keeper.layers.with_on_site(changes)
        settings = layers.settings("not saved")
        self._keeper.layers = layers
        self._keeper.save()
        self._parts = dataclasses.replace(self._parts, settings=settings)
