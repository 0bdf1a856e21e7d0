"""How many kinds were caught, and how many more the same effort would find."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from trapline.server.analysis.series import Series, trap_days
from trapline.shared.taxonomy.tree import INSECTA, Taxonomy

_CURVE_POINTS = 60


@dataclass(frozen=True)
class Richness:
    taxa: int
    species: int  # of those taxa, the ones named to species or as a morphospecies
    estimated: float  # Chao2: the least that there probably are, those not yet caught included
    trap_days: int


@dataclass(frozen=True)
class Accumulated:
    trap_days: int
    taxa: float  # expected in that many trap-days drawn at random
    low: float
    high: float


def distinct_taxa(names: Iterable[str], taxonomy: Taxonomy) -> set[str]:
    """The names that surely differ: 'Diptera' adds nothing once any fly is named further."""
    present = set(names) - {"", INSECTA.name}
    lineages = (taxon.lineage for name in present if (taxon := taxonomy.find(name)))
    return present - {above.name for lineage in lineages for above in lineage[:-1]}


def richness(season: Sequence[Series], taxonomy: Taxonomy) -> Richness:
    incidence, samples = _incidence(season, taxonomy)
    ranks = (taxon.rank for name in incidence if (taxon := taxonomy.find(name)))
    species = sum(rank in ("species", "complex", "morphospecies") for rank in ranks)
    return Richness(len(incidence), species, _chao2(incidence, samples), samples)


def accumulation(season: Sequence[Series], taxonomy: Taxonomy) -> list[Accumulated]:
    """Sample-based rarefaction over trap-days, with Colwell's unconditional 95% interval."""
    incidence, samples = _incidence(season, taxonomy)
    if not incidence:
        return []
    found_in = np.array(list(incidence.values()))
    curve = []
    for drawn in np.unique(np.geomspace(1, samples, _CURVE_POINTS).round().astype(int)).tolist():
        # The chance that a draw misses a taxon is C(samples − found_in, drawn) / C(samples, drawn).
        spare = samples - found_in - drawn
        log_missed = (
            gammaln(samples - found_in + 1)
            - gammaln(spare.clip(0) + 1)
            - gammaln(samples + 1)
            + gammaln(samples - drawn + 1)
        )
        seen = 1 - np.where(spare >= 0, np.exp(log_missed), 0)
        expected = float(seen.sum())
        variance = float((seen**2).sum()) - expected**2 / _chao2(incidence, samples)
        margin = 1.96 * max(variance, 0) ** 0.5
        curve.append(Accumulated(drawn, expected, max(expected - margin, 0), expected + margin))
    return curve


def _incidence(season: Sequence[Series], taxonomy: Taxonomy) -> tuple[dict[str, int], int]:
    """On how many trap-days each taxon was caught, and how many were not missing."""
    days_with: Counter[str] = Counter()
    for series in season:
        caught = set(zip(series.arrivals.taxon, series.arrivals.day.tolist(), strict=True))
        days_with.update(name for name, _ in caught)
    samples = sum(day.individuals is not None for day in trap_days(season))
    return {name: days_with[name] for name in sorted(distinct_taxa(days_with, taxonomy))}, samples


def _chao2(incidence: dict[str, int], samples: int) -> float:
    """The bias-corrected form, which is defined when no taxon was found exactly twice."""
    frequencies = Counter(incidence.values())
    once, twice = frequencies[1], frequencies[2]
    return len(incidence) + (1 - 1 / max(samples, 1)) * once * (once - 1) / (2 * (twice + 1))
