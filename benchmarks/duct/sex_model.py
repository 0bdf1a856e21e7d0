"""Trains the sex classifier on one simulated farm's crops, and sets it beside the anatomical rule.

python -m benchmarks.duct.sex_model
"""

import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np

from trapline.shared.files import write_atomically
from trapline.shared.modes.duct.body import Body
from trapline.shared.modes.duct.portraits import portrait
from trapline.shared.simulation.duct.backdrop import in_frame
from trapline.shared.simulation.duct.colony import START
from trapline.shared.simulation.duct.rigs import UNSEEN_RIGS, small_rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.simulation.duct.walks import Walk
from trapline.shared.vision.picture import encode_jpeg


def write_crops(folder, rig, seed, crickets):
    """Three views of each cricket, posed as roughly as the trap poses them."""
    random, walks = np.random.default_rng(seed), []
    for number in range(crickets):
        along = np.linspace(0.35, 0.7, 21) * rig.along_px
        across = rig.across_px * (0.5 + rig.bore_share * random.uniform(-0.2, 0.2))
        path = np.column_stack(np.broadcast_arrays(along, across, random.normal(0, 0.1), along, 0))
        walks.append(Walk(seed * 10_000 + number, number % 2 == 0, rig.body_px, 5.0 * number, path))
    scene = DuctScene(seed, START, rig, walks)
    for number, walk in enumerate(walks):
        for view, time_s in enumerate(walk.start_s + np.array([0.2, 1.0, 1.8]), 1):
            at, angle = in_frame(rig, *walk.pose(time_s)[:3])
            axis = np.exp(1j * (angle + random.normal(0, 0.03)))
            body = Body(at, axis, rig.body_px * random.uniform(0.98, 1.18), 0)
            pixels = portrait(scene.render(START + timedelta(seconds=time_s)), body, -axis)
            name = f"{'female' if walk.female else 'male'}/{number}-{view}.jpg"
            write_atomically(folder / name, encode_jpeg(pixels, 85))


def main():
    from trapline.models.duct.sex import train_sex
    from trapline.models.duct.sexed_crops import read_sexed
    from trapline.shared.series import Count
    from trapline.shared.settings.counting import CountingSettings
    from trapline.shared.simulation.duct.colony import Colony

    seed = UNSEEN_RIGS[2]
    rig = small_rig(seed)
    with tempfile.TemporaryDirectory() as scratch:
        crops, model = Path(scratch, "crops"), Path(scratch, "sex")
        write_crops(crops, rig, seed, 150)
        bundle = train_sex(read_sexed(crops, print), 500, "simulated", model, lambda it, *_: it)
        print(bundle.read("CARD.md").decode(), len(bundle.read("model.onnx")), "bytes")
        colony = Colony(seed, rig, 20)
        frames = list(colony.frames())
        print("| Sexed by | Female | Male | Unknown |\n| --- | --- | --- | --- |")
        print("| the truth | {female} | {male} | 0 |".format(**colony.truth))
        for name, folder in (("anatomy", None), ("the classifier", model)):
            count = Count(
                "duct", CountingSettings(duct={"forward": rig.forward, "sex_model": folder})
            )
            count.add_series(frames)
            signs = {"forward": 1, "backward": -1}
            net = [
                sum(signs[one.direction] for one in count.individuals if one.sex == sex)
                for sex in ("female", "male", "unknown")
            ]
            print(f"| {name} | {' | '.join(map(str, net))} |")


if __name__ == "__main__":
    main()
