"""What a trap sends to its server."""

from pathlib import Path

from pydantic import Field

from trapline.shared.settings.base import Section
from trapline.shared.settings.schedule import DurationText


class ServerLink(Section):
    credentials: Path | None = None  # the file that `trapline enrol` wrote
    daily_budget_mb: float | None = Field(None, ge=0.5, le=1e6)  # both ways; by default no limit
    # Between reduced frames for the dashboard. By default 6h on a sticky card, otherwise 1h.
    preview_every: DurationText | None = None
    frame_every: DurationText | None = None  # between full frames; by default only on request
    # Between calls for orders when there is nothing to send. By default they wait for a heartbeat.
    check_in_every: DurationText | None = None
