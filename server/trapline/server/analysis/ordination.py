"""A map of taxa by their daily rhythms, as in figure 6B of Geissmann et al. 2022.

Arrays of points are (…, taxa, 2), so that all bootstrap replicates are fitted at once.
"""

from dataclasses import dataclass

import numpy as np

from trapline.server.analysis.arrays import Floats, Integers
from trapline.server.analysis.rhythm import Profiles
from trapline.shared.errors import UserError

REPLICATES = 500
MIN_TAXA = 3
MIN_BINS = 4
_T_FREEDOM = 5


@dataclass(frozen=True)
class Ellipse:
    x: float
    y: float
    semi_major: float
    semi_minor: float
    angle_degrees: float  # of the major axis, anticlockwise from x

    def holds(self, x: float, y: float) -> bool:
        upright = complex(x - self.x, y - self.y) * np.exp(-1j * np.radians(self.angle_degrees))
        return bool(np.hypot(upright.real / self.semi_major, upright.imag / self.semi_minor) <= 1)

    def outline(self, points: int = 48) -> Floats:
        turn = np.linspace(0, 2 * np.pi, points + 1)
        upright = self.semi_major * np.cos(turn) + 1j * self.semi_minor * np.sin(turn)
        placed = upright * np.exp(1j * np.radians(self.angle_degrees)) + complex(self.x, self.y)
        return np.column_stack([placed.real, placed.imag])


@dataclass(frozen=True)
class Ordination:
    taxa: tuple[str, ...]
    points: Floats
    stress: float  # Kruskal's stress-1: 0 where the map shows every distance truly
    replicates: Floats
    ellipses: tuple[Ellipse, ...]


def ordinate(profiles: Profiles, replicates: int = REPLICATES, seed: int = 0) -> Ordination:
    """Metric MDS of (1 − r) / 2 between profiles, with a 95% bootstrap ellipse for each taxon."""
    watched = profiles.hours > 0
    counts, hours = profiles.counts[:, watched], profiles.hours[watched]
    totals = counts.sum(axis=1)
    if len(profiles.taxa) < MIN_TAXA or watched.sum() < MIN_BINS or not totals.all():
        raise UserError(
            f"comparing rhythms needs {MIN_TAXA} taxa with a catch, "
            f"watched in {MIN_BINS} or more hours of the day"
        )
    distances = _normalised(profile_distances(counts / hours))
    points = _on_principal_axes(smacof(distances, _classical_scaling(distances)))
    misfit = ((_separations(points) - distances) ** 2).sum() / max((distances**2).sum(), 1e-12)

    # Drawing a taxon's insects again with replacement is a multinomial draw over its bins.
    redrawn: Integers = np.random.default_rng(seed).multinomial(
        totals, counts / totals[:, None], size=(replicates, len(totals))
    )
    start = np.broadcast_to(points, (replicates, *points.shape))
    clouds = aligned(smacof(_normalised(profile_distances(redrawn / hours)), start), points)
    ellipses = tuple(confidence_ellipse(clouds[:, taxon]) for taxon in range(len(totals)))
    return Ordination(profiles.taxa, points, float(np.sqrt(misfit)), clouds, ellipses)


def profile_distances(rates: Floats) -> Floats:
    """(1 − r) / 2 between rows. A flat profile is taken as uncorrelated with every other."""
    centred = rates - rates.mean(axis=-1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-12)
    distances = np.clip((1 - unit @ unit.swapaxes(-1, -2)) / 2, 0, 1)
    return np.asarray(distances * (1 - np.eye(rates.shape[-2])), float)


def smacof(distances: Floats, start: Floats, rounds: int = 1000) -> Floats:
    """Move `start` until its separations best match `distances`, by Guttman's transform."""
    points = start
    for _ in range(rounds):
        ratios = distances / np.maximum(_separations(points), 1e-12)
        moved = (ratios.sum(axis=-1, keepdims=True) * points - ratios @ points) / points.shape[-2]
        points, step = moved, np.abs(moved - points).max()
        if step < 1e-4:
            break
    return points


def aligned(points: Floats, target: Floats) -> Floats:
    """`points` shifted, turned and mirrored to lie closest to `target`, but not resized."""
    centred = points - points.mean(axis=-2, keepdims=True)
    left, _, right = np.linalg.svd(centred.swapaxes(-1, -2) @ (target - target.mean(axis=0)))
    return np.asarray(centred @ left @ right + target.mean(axis=0), float)


def confidence_ellipse(cloud: Floats, level: float = 0.95) -> Ellipse:
    """Shaped by a bivariate t fit, which strays hardly move, and sized to hold `level` of them."""
    weights = np.ones(len(cloud))
    for _ in range(25):
        centre = np.average(cloud, axis=0, weights=weights)
        offsets = cloud - centre
        scatter = (weights * offsets.T) @ offsets / len(cloud) + 1e-12 * np.eye(2)
        squared_radii = (offsets @ np.linalg.inv(scatter) * offsets).sum(axis=1)
        weights = (_T_FREEDOM + 2) / (_T_FREEDOM + squared_radii)
    variances, axes = np.linalg.eigh(scatter)
    minor, major = np.sqrt(variances.clip(0) * np.quantile(squared_radii, level))
    angle = np.degrees(np.arctan2(axes[1, 1], axes[0, 1])) % 180
    return Ellipse(*map(float, (centre[0], centre[1], major, minor, angle)))


def _separations(points: Floats) -> Floats:
    plane = points[..., 0] + 1j * points[..., 1]
    return np.asarray(np.abs(plane[..., :, None] - plane[..., None, :]), float)


def _normalised(distances: Floats) -> Floats:
    """To a mean square of one, which is the scale of R's smacof and so of the published map."""
    taxa = distances.shape[-1]
    mean_square = (distances**2).sum(axis=(-1, -2), keepdims=True) / (taxa * (taxa - 1))
    return np.asarray(distances / np.sqrt(np.maximum(mean_square, 1e-12)), float)


def _classical_scaling(distances: Floats) -> Floats:
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    return np.asarray(vectors[:, -2:] * np.sqrt(values[-2:].clip(1e-12)), float)


def _on_principal_axes(points: Floats) -> Floats:
    """The widest spread along x and the first taxon up and right, so that the map holds still."""
    turned = points @ np.linalg.svd(points)[2].T
    return np.asarray(turned * np.where(turned[0] < 0, -1, 1), float)
