"""What differs between training for a card, a screen and a duct."""

from dataclasses import dataclass

from trapline.models.detector import clutter
from trapline.shared.records import ModeName
from trapline.shared.vision.detector import DetectorSettings


@dataclass(frozen=True)
class Recipe:
    settings: DetectorSettings  # with the threshold that holds if no photos can choose one
    scale_range: tuple[float, float]
    lamp_spread: float
    clutter: tuple[tuple[clutter.Clutter, float], ...]  # each with its chance in a crop
    crop_px: int = 192
    plain_share: float = 0.15  # crops left as photographed
    whole_share: float = 0.5  # of an insect that the edge cuts, for it to be found
    blur_share: float = 0.3
    burnt_share: float = 0.0  # crops whose background is overexposed
    blank_share: float = 0.0  # crops that start from a drawn background
    paste_share: float = 0.0  # crops that get cut-outs pasted on them
    drawn_share: float = 0.06  # of those cut-outs; so that simulated insects are found too
    debris_share: float = 0.0  # crops that get cut-outs of unmarked things
    pasted_length_px: tuple[float, float] = (22, 150)


RECIPES: dict[ModeName, Recipe] = {
    "sticky": Recipe(
        settings=DetectorSettings(
            threshold=0.55, working_side_px=1280, most_shrink=4, checks_doubts=True
        ),
        scale_range=(0.8, 1.25),
        lamp_spread=0.12,
        clutter=(
            (clutter.writing, 0.1),
            (clutter.stamp, 0.015),
            (clutter.fibres, 0.08),
            (clutter.specks, 0.12),
            (clutter.stain, 0.06),
            (clutter.crumb, 0.15),
            (clutter.dew, 0.08),
            (clutter.screw, 0.02),
            (clutter.ruler, 0.015),
            (clutter.rim, 0.02),
        ),
        crop_px=160,
        plain_share=0.35,
        whole_share=0.65,
        blur_share=0.18,
        blank_share=0.03,
        paste_share=0.3,
        debris_share=0.45,
    ),
    "moth": Recipe(
        settings=DetectorSettings(
            threshold=0.55, working_side_px=900, min_length_share=0.013, parts_below=0.8
        ),
        scale_range=(0.55, 1.4),
        lamp_spread=0.18,
        clutter=(
            (clutter.writing, 0.08),
            (clutter.stamp, 0.12),
            (clutter.fibres, 0.12),
            (clutter.specks, 0.35),
            (clutter.stain, 0.25),
            (clutter.crumb, 0.04),
            (clutter.dew, 0.03),
            (clutter.screw, 0.15),
            (clutter.ruler, 0.1),
            (clutter.rim, 0.18),
        ),
        blank_share=0.4,
        paste_share=0.8,
        drawn_share=0.12,
        burnt_share=0.2,
        pasted_length_px=(13, 170),
    ),
    "duct": Recipe(
        settings=DetectorSettings(threshold=0.5, working_side_px=320),
        scale_range=(0.5, 1.3),
        crop_px=128,
        whole_share=0.4,
        lamp_spread=0.15,
        clutter=((clutter.fibres, 0.2), (clutter.specks, 0.3), (clutter.stain, 0.2)),
    ),
}
