"""Check the rhythm analysis against the data published with Geissmann et al. 2022.

python benchmarks/published_rhythms.py
"""

import csv
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
from field_season import REAL_DATA, load_season
from scipy.spatial import procrustes

from trapline.server.analysis.loading import open_season
from trapline.server.analysis.ordination import aligned, ordinate
from trapline.server.analysis.rates import smoothed_rate
from trapline.server.analysis.rhythm import daily_profiles
from trapline.server.context import Server

# The season's labels for the taxa that the figure names otherwise.
OUR_NAMES = {
    "Typhlocybinae": "Edwardsiana",
    "Calyptratae": "Muscidae",
    "L. laevissimum": "Halictidae",
}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def rate_errors(folder):
    """How far our dN is from figure 4's, at every point that has its five differences."""
    errors = []
    for _, rows in groupby(rows_of(folder / "published/fig_4AC_data.csv"), lambda row: row["id"]):
        t, n, dn = np.array([[float(r[c] or "nan") for c in ("t", "N", "dN")] for r in rows]).T
        errors.append(np.abs(smoothed_rate(t, n) - dn)[3:-2])
    return np.concatenate(errors)


def published_map(folder):
    """The taxa, their points, and the points of the 498 bootstrap replicates."""
    rows = rows_of(folder / "published/fig_6B_data.csv")
    taxa = list(dict.fromkeys(row["taxon"] for row in rows))
    points = np.zeros((max(int(row["rep"]) for row in rows), len(taxa), 2))
    for row in rows:
        points[int(row["rep"]) - 1, taxa.index(row["taxon"])] = float(row["D1"]), float(row["D2"])
    return [OUR_NAMES.get(taxon, taxon) for taxon in taxa], points[0], points[1:]


def map_fit(season, folder, timescale):
    taxa, theirs, their_replicates = published_map(folder)
    ours = ordinate(daily_profiles(season, timescale).only(taxa))
    disparity = procrustes(theirs, ours.points)[2]
    shuffles = np.random.default_rng(0).permuted(np.tile(range(len(taxa)), (999, 1)), axis=1)
    as_good = sum(procrustes(theirs, ours.points[order])[2] <= disparity for order in shuffles)
    misses = np.linalg.norm(aligned(ours.points, theirs) - theirs, axis=1)
    theirs_here = aligned(theirs, ours.points)
    return {
        "disparity": disparity,
        "correlation": (1 - disparity) ** 0.5,
        "permutation p": (as_good + 1) / (len(shuffles) + 1),
        "rms miss, not resized": float(np.sqrt((misses**2).mean())),
        "published points inside our ellipses": sum(
            ellipse.holds(*point) for ellipse, point in zip(ours.ellipses, theirs_here, strict=True)
        ),
        "median disparity of the paper's own replicates": float(
            np.median([procrustes(theirs, replicate)[2] for replicate in their_replicates])
        ),
        "median disparity of our own replicates": float(
            np.median([procrustes(ours.points, replicate)[2] for replicate in ours.replicates])
        ),
    }


def main():
    folder = REAL_DATA / "field-season"
    errors = rate_errors(folder)
    print(f"figure 4: {len(errors)} points, largest error in dN {errors.max():.1e} an hour")
    with tempfile.TemporaryDirectory() as data:
        with Server.open(Path(data)) as server:
            load_season(server, folder)
        season, _ = open_season(data)
    for timescale in ("warped", "clock"):
        print(f"figure 6B, {timescale} time:")
        for name, value in map_fit(season, folder, timescale).items():
            print(f"  {name}: {value:.3g}")


if __name__ == "__main__":
    main()
