"""The share of females with its 95% interval, corrected by an audit where there is one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

LEAST_AUDIT = 20  # fewer answers would add more noise than they take away
_Z = 1.96
_DRAWS = 4000


@dataclass(frozen=True)
class FemaleShare:
    estimate: float
    low: float
    high: float
    audited: bool = False


def female_share(
    net: Mapping[str, int], audit: Mapping[str, tuple[int, int]] | None = None
) -> FemaleShare | None:
    """`net` counts crickets by the sex that the trap gave them. For each of those sexes, `audit`
    gives the females and males that a person found in a random sample. None if nothing is known.
    """
    sign = -1 if sum(net.values()) < 0 else 1  # a colony may go the way that is called backward
    counts = {sex: max(sign * net.get(sex, 0), 0) for sex in ("female", "male", "unknown")}
    female, male, total = counts["female"], counts["male"], sum(counts.values())
    answers = sum(map(sum, (audit or {}).values()))
    if audit and total and answers >= min(LEAST_AUDIT, total):
        return _corrected(counts, audit)
    if not female + male:
        return None
    # Those of unknown sex may all be either.
    low, high = _wilson(female, total, -1), _wilson(total - male, total, 1)
    return FemaleShare(female / (female + male), low, high)


def _corrected(counts: Mapping[str, int], audit: Mapping[str, tuple[int, int]]) -> FemaleShare:
    """Each of the trap's answers stands for the mix of sexes that the audit found behind it."""
    random, total = np.random.default_rng(0), sum(counts.values())
    overall = sum(females for females, _ in audit.values()) / sum(map(sum, audit.values()))
    sexes = [sex for sex, count in counts.items() if count]
    # The interval is of draws from the posterior, with Jeffreys' prior on each mix.
    weights = random.dirichlet([counts[sex] for sex in sexes], _DRAWS).T
    estimate, drawn = 0.0, np.zeros(_DRAWS)
    for sex, weight in zip(sexes, weights, strict=True):
        females, males = audit.get(sex, (0, 0))
        unchecked = {"female": 1.0, "male": 0.0}.get(sex, overall)
        mix = females / (females + males) if females + males else unchecked
        estimate += mix * counts[sex] / total
        drawn += weight * random.beta(females + 0.5, males + 0.5, _DRAWS)
    low, high = np.quantile(drawn, [0.025, 0.975]).tolist()
    return FemaleShare(estimate, min(low, estimate), max(high, estimate), audited=True)


def _wilson(successes: int, trials: int, side: int) -> float:
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    return min(max((successes + _Z**2 / 2 + side * spread) / (trials + _Z**2), 0.0), 1.0)
