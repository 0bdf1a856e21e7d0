"""How the bundled detectors for cards and screens are made."""

from pathlib import Path

from trapline.models import public_sets
from trapline.models.detector.cutouts import solid_from_portrait
from trapline.models.detector.training import Plan, Progress, train_detector
from trapline.models.labels.photo import LabelledSet
from trapline.models.public_sets import labelled
from trapline.shared.bundle import Bundle
from trapline.shared.folders import photo_files
from trapline.shared.vision.picture import Picture

_STICKY_ABOUT = f"""
## Data

- {public_sets.STICKY_PI_CREDIT}
- `sticky-cards/train`: SPoHF v9 (Salz and Riebner), Roboflow Universe, CC BY 4.0.
- Flies and clutter drawn by our own code.
"""
_MOTH_ABOUT = """
## Data

- `moth-screen/train`, with model-labelled boxes: RolnickLab/ami-data-companion (repository
  AGPL-3.0) and ami-ml (MIT).
- Cut-outs from `moth-species`: EU-Moths, Korsch, Bodesheim and Denzler 2021. No licence is stated;
  the authors ask for a citation.
- Flies, moths and clutter drawn by our own code.
"""


def sticky_detector(data: Path, out: Path, progress: Progress) -> Bundle:
    sets = [
        LabelledSet(labelled(data, "sticky-pi/train")),
        LabelledSet(labelled(data, "sticky-cards/train"), thorough=False),
    ]
    plan = Plan("sticky", sets, 46_000, _STICKY_ABOUT, tests=public_sets.sticky_tests(data))
    return train_detector(plan, out, progress)


def moth_detector(data: Path, out: Path, progress: Progress) -> Bundle:
    lifted = (solid_from_portrait(Picture.open(p)) for p in photo_files(data / "moth-species"))
    plan = Plan(
        "moth", [LabelledSet(labelled(data, "moth-screen/train"))], 22_000, _MOTH_ABOUT,
        tests=public_sets.moth_tests(data), portraits=[cutout for cutout in lifted if cutout],
    )  # fmt: skip
    return train_detector(plan, out, progress)
