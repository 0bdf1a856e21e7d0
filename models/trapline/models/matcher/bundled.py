"""How the bundled matcher is made."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trapline.models.labels.split import split
from trapline.models.matcher.fitting import ablation, fit_matcher
from trapline.models.matcher.lifting import LiftedCard
from trapline.models.matcher.pairs import make_pairs
from trapline.models.public_sets import STICKY_PI_CREDIT, labelled
from trapline.shared.bundle import CARD, Bundle, write_bundle
from trapline.shared.tracking.matcher import BUNDLE_KIND, BUNDLE_NAME

_FITTED_PAIRS, _HELD_PAIRS = 8000, 4000
_CARD = """\
# {name}

The chance that a detection on a sticky card is a known insect that has moved. Its inputs are those
of Sticky Pi's matcher: a learned similarity between two crops, the delayed self-similarity of the
old place, distance, size ratio and time apart. Similarity is a logistic model on the differences
of 24 numbers that do not change as an insect turns. The weights are in `bundle.json`.

## Data

{fitted:,} composited pairs: real insects, lifted by their outlines and put back turned, faded and
under other light. How often and how far insects crawl is our assumption, since no labelled series
is public.

- {credit}

## Ablation

Wrong verdicts on {held:,} composited pairs from a trap that was held back:

| Inputs | Wrong |
| --- | --- |
{table}
"""


def sticky_matcher(data: Path, out: Path, progress: Callable[..., Iterable[Any]]) -> Bundle:
    random = np.random.default_rng(0)
    jobs = zip(
        split(labelled(data, "sticky-pi/train"))[:2], (_FITTED_PAIRS, _HELD_PAIRS), strict=True
    )
    fitted, held = (
        make_pairs([LiftedCard.of(photo, 2) for photo in photos], count, random)
        for photos, count in progress(jobs, "Compositing", 2)
    )
    table = "\n".join(f"| {name} | {share:.1%} |" for name, share in ablation(fitted, held).items())
    card = _CARD.format(
        name=BUNDLE_NAME,
        fitted=_FITTED_PAIRS,
        held=_HELD_PAIRS,
        credit=STICKY_PI_CREDIT,
        table=table,
    )
    return write_bundle(out, BUNDLE_KIND, BUNDLE_NAME, fit_matcher(fitted), {CARD: card.encode()})
