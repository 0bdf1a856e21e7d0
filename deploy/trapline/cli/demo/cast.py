"""The demo's traps: each one's name, and its trap.toml."""

import re
from datetime import UTC
from pathlib import Path
from typing import Any

from trapline.cli.output import warn
from trapline.shared.errors import UserError
from trapline.shared.folders import list_photos

Roles = dict[str, dict[str, Any]]

_LINK = {"credentials": "key.json", "check_in_every": "10s"}


def _simulated(mode: str, seed: int, place: tuple[float, float], **schedule: Any) -> dict[str, Any]:
    # The scenes' insects keep UTC, so the traps stand near Greenwich.
    return {
        "mode": mode,
        "site": {"latitude": place[0], "longitude": place[1], "timezone": "Europe/London"},
        "schedule": schedule,
        "camera": {"kind": "simulated", "seed": seed},
        "server": _LINK | {"preview_every": "1h"},
    }


# Sparser than a real trap's schedules, so that days of history take seconds to count.
_SIMULATED = {
    "orchard": _simulated("sticky", 1, (51.286, 0.447), every="1h"),
    "woodland": _simulated(
        "moth", 2, (51.301, 1.036), start="20:00", end="05:00", every="30m", on_motion=False
    ),
    "cricket-farm": _simulated("duct", 3, (51.52, 0.71), start="09:00:00", end="09:00:30"),
}


def simulated(mode: str | None) -> Roles:
    return {name: table for name, table in _SIMULATED.items() if mode in (None, table["mode"])}


def replaying(photos: Path, mode: str) -> Roles:
    listing = list_photos(photos, UTC)
    if not listing.photos:
        why = (
            f" ({listing.skipped[0].file}: {listing.skipped[0].reason})" if listing.skipped else ""
        )
        raise UserError(f"{photos} holds no photo that can be replayed{why}")
    for skipped in listing.skipped:
        warn(f"{skipped.file}: {skipped.reason}")
    folder = photos.resolve()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", folder.name).strip("-_")[:48] or "photos"
    camera = {"kind": "folder", "folder": str(folder)}
    return {name: {"mode": mode, "camera": camera, "server": _LINK | {"preview_every": "1s"}}}
