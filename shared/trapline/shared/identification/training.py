"""From labelled examples to a calibrated classifier, and how it scores beside another."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from trapline.shared.errors import UserError
from trapline.shared.identification.calibration import HeldOut, calibrate, cross_validate
from trapline.shared.identification.classifier import MAX_LABELS, ClassifierSettings
from trapline.shared.identification.encoder import RECIPE
from trapline.shared.identification.encoder_weights import EncoderSpec
from trapline.shared.identification.fitting import Example, fit_head
from trapline.shared.identification.head import Head
from trapline.shared.identification.labels import Answer, Label, LabelTree, names_down_to

MIN_EXAMPLES = 2  # of a label: one to fit on and one to hold back
MAX_EXAMPLES = 50_000  # in all; beyond this each label is thinned, since more adds little


@dataclass(frozen=True)
class Trained:
    settings: ClassifierSettings
    head: Head
    held_out: HeldOut


@dataclass(frozen=True)
class Score:
    """Only confident answers count. None where there is nothing to divide by."""

    found: float | None  # the share of the taxon's examples that got its name
    right: float | None  # the share of those given its name that are of it


def check_label_count(count: int) -> None:
    if count < 2:
        raise UserError(
            f"a head needs two kinds or more, each with {MIN_EXAMPLES} examples or more"
        )
    if count > MAX_LABELS:
        raise UserError(f"a head can have {MAX_LABELS} kinds at most")


def train(
    examples: Sequence[Example],
    labels: Sequence[Label],
    encoder: EncoderSpec,
    *,
    open_set: bool = True,
    scope: str = "",
    handicaps: Mapping[str, float] | None = None,
) -> Trained:
    """`handicaps` are taken from the evidence for those labels, before it is calibrated."""
    check_label_count(len(labels))
    names = [label.name for label in labels]
    held_out = cross_validate(examples, names)
    if not held_out.examples:
        raise UserError("too few examples to hold any back: add more of each kind")
    handicap = np.array([(handicaps or {}).get(name, 0) for name in names], np.float32)
    held_out = replace(held_out, evidence=held_out.evidence - handicap)
    head = fit_head(examples, names)
    calibrations = calibrate(held_out, LabelTree(labels), open_set=open_set)
    settings = ClassifierSettings(tuple(labels), calibrations, encoder.name, RECIPE, scope=scope)
    return Trained(settings, replace(head, handicap=head.handicap + handicap), held_out)


def groups_to_hold_back(labels: Sequence[str], nights: Sequence[date | None]) -> list[str]:
    """Each example's night, since one night's insects share their light and may be one insect.

    A label seen on fewer than three nights could not be tested that way, so its examples, like
    undated ones, stand alone.
    """
    seen = defaultdict(set)
    for label, night in zip(labels, nights, strict=True):
        seen[label].add(night)
    return [
        str(night if night and len(seen[label]) >= 3 else index)
        for index, (label, night) in enumerate(zip(labels, nights, strict=True))
    ]


def scores(truth: Sequence[Label], answers: Sequence[Answer]) -> dict[str, Score]:
    """For each label. An answer below the true taxon is right: a house fly is a fly."""
    of_it: Counter[str] = Counter()
    called: Counter[str] = Counter()
    both: Counter[str] = Counter()
    for label, answer in zip(truth, answers, strict=True):
        true, given = set(names_down_to(label.taxon)), set(names_down_to(answer.taxon))
        of_it.update(true)
        called.update(given)
        both.update(true & given)
    own = {label.name: names_down_to(label.taxon)[-1] for label in truth}
    return {
        label: Score(both[name] / of_it[name], both[name] / called[name] if called[name] else None)
        for label, name in own.items()
    }
