"""Training a detector from labels to bundle. It needs the train extra."""

import json
from itertools import islice

import cv2
import numpy as np
import pytest

from trapline.models.labels.photo import LabelledSet
from trapline.models.labels.reading import read_labelled
from trapline.shared.bundle import Bundle
from trapline.shared.simulation.insects import draw_fly, paste

torch = pytest.importorskip("torch", reason="the train extra is not installed")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0)
    for trap in range(4):
        card, lines = np.full((400, 400, 3), (45, 205, 222), np.uint8), []
        for left, top in np.mgrid[30:350:120, 30:350:120].reshape(2, -1).T.tolist():
            fly = draw_fly(random, 50)
            paste(card, fly, left, top)
            height, width = fly.shape[:2]
            box = np.array([left + width / 2, top + height / 2, width, height]) / 400
            lines.append(" ".join(map(str, [0, *box])))
        stem = f"{trap:08x}.2026-06-01_12-00-00"
        cv2.imwrite(str(folder / f"{stem}.jpg"), card)
        (folder / f"{stem}.txt").write_text("\n".join(lines))
    return folder


def test_training_ends_with_a_bundle_that_both_runtimes_run(labelled, tmp_path, trapline):
    out = tmp_path / "orchard"
    done = trapline("train", "detector", "--mode", "sticky", labelled, "--out", out, "--steps", 8)
    assert done.returncode == 0, done.stderr
    assert "held back by trap" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["orchard"]
    assert Bundle.load(out).read("model.onnx") != Bundle.load("sticky-detector").read("model.onnx")
    for runtime in ("onnx", "litert"):
        scored = trapline("evaluate", "--mode", "sticky", labelled, "--model", out, "--json",
                          "--runtime", runtime)  # fmt: skip
        assert json.loads(scored.stdout)["sets"][0]["f1"] > 0.95


def test_a_resumed_run_ends_as_an_unbroken_one(labelled, tmp_path, monkeypatch):
    from trapline.models.detector import batches, fit, restoring, samples

    monkeypatch.setattr(fit, "_CHECKPOINT_EVERY", 2)
    sampler = samples.Sampler("sticky", [LabelledSet(read_labelled(labelled, pytest.fail))])

    def run(name, steps=None):
        network = restoring.restore_network(Bundle.load("sticky-detector"))
        fitting = fit.Fit(network, batches.Batches(sampler, 4), 1e-3, tmp_path / name)
        return len(list(islice(fitting.run(), steps))), fitting.result.out.conv.weight

    run("stopped", 3)
    (taken, resumed), (_, unbroken) = run("stopped"), run("unbroken")
    assert taken == 2
    assert torch.allclose(resumed, unbroken, atol=1e-6)


def test_spare_cores_make_the_same_batches(labelled):
    from trapline.models.detector import batches, samples

    sampler = samples.Sampler("sticky", [LabelledSet(read_labelled(labelled, pytest.fail))])
    alone, helped = (batches.Batches(sampler, 3).from_step(1, spare) for spare in (False, True))
    for (pixels, targets), (same_pixels, same_targets) in zip(alone, helped, strict=True):
        assert torch.equal(pixels, same_pixels) and torch.equal(targets.cells, same_targets.cells)
