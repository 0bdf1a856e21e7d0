"""Where a trap stood, as exactly as its owner wants to say."""

import math
from dataclasses import dataclass

from trapline.server.selection import Placement

_KM_PER_DEGREE = 111.32
_FINEST_KM = 0.1


@dataclass(frozen=True)
class Position:
    latitude: float | None
    longitude: float | None
    uncertainty_m: int | None
    place: str


def position_of(placement: Placement, blur_km: float) -> Position:
    """Blurring gives the centre of a grid cell. Random noise would average out over exports."""
    site = placement.site
    if not blur_km:
        place = placement.deployment.place if placement.deployment else ""
        return Position(site.latitude, site.longitude, None, place)
    if site.latitude is None or site.longitude is None:
        return Position(None, None, None, "")
    cell_km = max(blur_km, _FINEST_KM)
    latitude = _cell_centre(site.latitude, 180, cell_km / _KM_PER_DEGREE)
    km_per_degree_east = _KM_PER_DEGREE * math.cos(math.radians(latitude))
    longitude = _cell_centre(site.longitude, 360, cell_km / km_per_degree_east)
    # More than half the diagonal, as cells are stretched to fit and widen towards the equator.
    return Position(latitude, longitude, math.ceil(cell_km * 1200), "")


def _cell_centre(degrees: float, span: float, at_least: float) -> float:
    cells = max(1, int(span / at_least))
    cell = min(int((degrees + span / 2) / span * cells), cells - 1)
    return round((cell + 0.5) * span / cells - span / 2, 5)
