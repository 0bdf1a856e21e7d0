"""Make a head's probabilities true, from how it does on examples that it was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from trapline.shared.identification.fitting import Example, evidence_for, fit_head
from trapline.shared.identification.labels import Calibration, LabelTree
from trapline.shared.vision.arrays import Floats, Integers

FOLDS = 5
UNKNOWN_SHARE = 0.07  # of the insects that a head meets, taken to be none of its labels
# Whatever is less like its label than nearly all known examples are is taken to be unknown. With
# few labels this is the only guard, since they cannot stand in for the rest of the world.
_LEAST_KNOWN_QUANTILE = 0.01
_MAX_CELLS = 400_000  # examples × labels that two numbers are fitted on


@dataclass(frozen=True)
class HeldOut:
    """The evidence for each example, from a head that never saw its group."""

    examples: Sequence[Example]
    truth: Integers
    evidence: Floats


def cross_validate(examples: Sequence[Example], labels: Sequence[str]) -> HeldOut:
    """Leaves out an example if its group is the only one with its label."""
    number = {label: index for index, label in enumerate(labels)}
    # Dealing the groups label by label spreads each label over the folds.
    groups = dict.fromkeys(e.group for e in sorted(examples, key=lambda e: e.label))
    fold_of = {group: index % FOLDS for index, group in enumerate(groups)}
    tested: list[Example] = []
    blocks = [np.empty((0, len(labels)))]
    for fold in range(FOLDS):
        rest = [example for example in examples if fold_of[example.group] != fold]
        known = {example.label for example in rest}
        held = [e for e in examples if fold_of[e.group] == fold and e.testable and e.label in known]
        if held and len(known) > 1:
            names = sorted(known)
            block = np.full((len(held), len(labels)), -1.0)
            block[:, [number[name] for name in names]] = evidence_for(fit_head(rest, names), held)
            tested += held
            blocks.append(block)
    return HeldOut(tested, np.array([number[e.label] for e in tested], int), np.concatenate(blocks))


def calibrate(held: HeldOut, tree: LabelTree, *, open_set: bool = True) -> dict[str, Calibration]:
    """A calibration for the labels and, if insects outside them are expected, one for each rank."""
    size = min(len(held.truth), max(500, _MAX_CELLS // len(tree.labels)))
    rows = np.random.default_rng(0).choice(len(held.truth), size, replace=False)
    evidence, truth = held.evidence[rows], held.truth[rows]
    alone = np.arange(len(tree.labels))
    calibrations = {"label": _fit(evidence, truth, alone, open_set)}
    for rank, level in tree.levels.items():
        # Labels that are all of one order cannot show what another order looks like.
        if open_set and rank != "class" and 1 < len(level.taxa) < len(alone):
            calibrations[rank] = _fit(evidence, truth, level.node_of, open_set)
    return calibrations


def _fit(evidence: Floats, truth: Integers, node_of: Integers, open_set: bool) -> Calibration:
    """The likeliest scale and rival, for telling each example's node.

    Hiding an example's label makes it an unknown kind, and hiding its node an unknown genus or
    family.
    """
    own = np.arange(evidence.shape[1]) == truth[:, None]
    kin = node_of == node_of[truth][:, None]
    hidden = [(own, UNKNOWN_SHARE / 2), (kin, UNKNOWN_SHARE / 2)] if open_set else []
    cases = [(evidence, kin, 1 - UNKNOWN_SHARE)]
    cases += [(np.where(hide, -np.inf, evidence), kin & ~hide, share) for hide, share in hidden]

    def loss(scale: float, unknown: float | None) -> float:
        total = scale / 50  # keeps it finite when every example is right
        for shown, right, share in cases:
            chances = Calibration(scale, unknown).probabilities(shown)
            chance = np.where(right.any(axis=1), (chances * right).sum(1), 1 - chances.sum(1))
            total -= share * np.log(chance.clip(min=0) + 1e-4).sum()  # a few labels are wrong
        return float(total)

    if not open_set:
        return Calibration(_least(lambda scale: loss(scale, None), 2, 150))
    lowest = float(np.quantile(evidence[own], _LEAST_KNOWN_QUANTILE))
    scale = 30.0
    for _ in range(2):
        unknown = _least(lambda unknown: loss(scale, unknown), -0.5, 1)  # noqa: B023
        scale = _least(lambda scale: loss(scale, unknown), 2, 150)  # noqa: B023
    return Calibration(scale, round(max(unknown, lowest - 3 / scale), 4))


def _least(loss: Callable[[float], float], low: float, high: float) -> float:
    """Where `loss` is least, on ever finer grids."""
    for _ in range(4):
        grid = np.linspace(low, high, 8)
        best = int(np.argmin([loss(float(value)) for value in grid]))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 7)]
    return round(float(grid[best]), 4)
