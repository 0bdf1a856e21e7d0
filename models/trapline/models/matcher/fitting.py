"""The matcher's three logistic models, and the ablation that sizes them."""

import numpy as np

from trapline.models.matcher.pairs import Pairs
from trapline.shared.tracking.matcher import Logistic, Matcher, seeing_inputs
from trapline.shared.vision.arrays import Flags, Floats

_RIDGE = 0.1
_INPUTS = ("distance", "size ratio", "time apart", "similarity", "delayed self-similarity")


def fit_matcher(pairs: Pairs) -> Matcher:
    similarity = _logistic(pairs.appearance, pairs.same)
    # Without pixels, a track that is only overlooked is told apart by waiting a few frames.
    absent = ~pairs.overlooked
    blind = _logistic(pairs.geometry[absent], pairs.same[absent])
    return Matcher(similarity, _logistic(_inputs(pairs, similarity), pairs.same), blind)


def ablation(fitted: Pairs, held: Pairs) -> dict[str, float]:
    """The share of held-back pairs that are judged wrongly, with fewer inputs and with more."""
    similarity = _logistic(fitted.appearance, fitted.same)
    inputs, trial = _inputs(fitted, similarity), _inputs(held, similarity)

    def wrong(fit_on: Floats, try_on: Floats) -> float:
        return float(np.mean((_logistic(fit_on, fitted.same).logit(try_on) > 0) != held.same))

    def products(columns: Floats) -> Floats:
        i, j = np.triu_indices(columns.shape[1])
        return np.hstack([columns, columns[:, i] * columns[:, j]])

    errors = {"all five inputs (as bundled)": wrong(inputs, trial)}
    for column, name in enumerate(_INPUTS):
        errors[f"without {name}"] = wrong(np.delete(inputs, column, 1), np.delete(trial, column, 1))
    errors["distance, size and time alone"] = wrong(fitted.geometry, held.geometry)
    errors["all five and their 15 products"] = wrong(products(inputs), products(trial))
    return errors


def _inputs(pairs: Pairs, similarity: Logistic) -> Floats:
    return seeing_inputs(pairs.geometry, similarity.logit(pairs.appearance), pairs.occupied)


def _logistic(inputs: Floats, truth: Flags) -> Logistic:
    """By Newton's method."""
    design = np.column_stack([inputs, np.ones(len(inputs))]).astype(float)
    weights = np.zeros(design.shape[1])
    for _ in range(25):
        chance = 0.5 + np.tanh(design @ weights / 2) / 2
        curvature = (design.T * chance * (1 - chance)) @ design + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, design.T @ (chance - truth) + _RIDGE * weights)
    return Logistic(weights[:-1].round(4).tolist(), round(float(weights[-1]), 4))
