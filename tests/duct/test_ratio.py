import numpy as np
import pytest

from trapline.shared.modes.duct.ratio import female_share


def test_without_an_audit_it_is_wilsons_interval_widened_by_the_unknown():
    share = female_share({"female": 81, "male": 182})  # Newcombe 1998, table I
    assert (share.low, share.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    doubtful = female_share({"female": 81, "male": 182, "unknown": 30})
    assert doubtful.estimate == share.estimate == 81 / 263
    assert doubtful.low < share.low
    assert doubtful.high > share.high
    assert female_share({"unknown": 9}) is None
    assert female_share({"female": -3, "male": -1}).estimate == 0.75


def test_an_audit_removes_a_bias_and_its_interval_covers_the_truth():
    random, errors, covered = np.random.default_rng(0), [], []
    for _ in range(200):
        female = random.random(1281) < 0.58
        said = np.where(female & (random.random(1281) > 0.15), "female", "male")
        said[random.random(1281) < 0.05] = "unknown"
        sexes = "female", "male", "unknown"
        net = {sex: int((said == sex).sum()) for sex in sexes}
        found = {sex: female[:100][said[:100] == sex] for sex in sexes}
        share = female_share(net, {sex: (f.sum(), (~f).sum()) for sex, f in found.items()})
        errors.append((share.estimate - 0.58, female_share(net).estimate - 0.58))
        covered.append(share.low <= 0.58 <= share.high)
    audited, unaudited = np.mean(errors, axis=0)
    assert abs(audited) < 0.01 < 0.07 < abs(unaudited)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_few_answers_correct_nothing():
    assert not female_share({"female": 500, "male": 500}, {"male": (2, 1)}).audited
