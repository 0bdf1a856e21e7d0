import itertools

import numpy as np
import pytest
from benchmarks.duct.sex_model import write_crops

from trapline.models.duct.sexed_crops import read_sexed
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.simulation.duct.colony import Colony
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.vision.picture import encode_jpeg

RIG = Rig(width=400, height=200, body_share=0.22, groups_per_minute=12)


def test_too_few_or_foreign_crops_are_refused_by_name(tmp_path):
    write_crops(tmp_path, RIG, seed=1, crickets=6)
    (tmp_path / "male" / "broken.jpg").write_bytes(b"?")
    warnings = []
    with pytest.raises(UserError, match="female holds crops of 3 crickets"):
        read_sexed(tmp_path, warnings.append)
    assert [warning.split(":")[0] for warning in warnings] == ["male/broken.jpg"]


def test_a_farms_crops_train_a_classifier_that_the_count_uses(counted, trapline, tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    write_crops(tmp_path / "crops", RIG, seed=1, crickets=80)
    done = trapline("train", "sex", tmp_path / "crops", "--out", tmp_path / "sex", "--steps", 200)
    assert done.returncode == 0, done.stderr
    colony = Colony(2, RIG, 6)
    frames = list(colony.frames())
    for runtime in ("onnx", "litert"):
        summary = counted(frames, runtime=runtime, duct={"sex_model": tmp_path / "sex"})
        assert abs(summary["female"] - colony.truth["female"]) <= 1
        assert summary["unknown"] <= 1


def test_a_classifier_that_only_guesses_is_not_kept(trapline, tmp_path):
    pytest.importorskip("torch", reason="training needs the train extra")
    blank = encode_jpeg(np.zeros((112, 224, 3), np.uint8))
    for sex, number in itertools.product(("female", "male"), range(10)):
        write_atomically(tmp_path / "crops" / sex / f"{number}-1.jpg", blank)
    done = trapline("train", "sex", tmp_path / "crops", "--out", tmp_path / "sex", "--steps", 20)
    assert done.returncode == 2 and "only 50%" in done.stderr
    assert not (tmp_path / "sex").exists()
