"""Counts simulated colonies on rigs that nothing was tuned on.

python -m benchmarks.duct.accuracy [--rigs 0 1 2] [--crickets 1281] [--finder detector] [--paper]
"""

import argparse
from datetime import UTC

import cv2
from benchmarks.duct import paper

from trapline.shared.modes.duct.anatomy import ovipositor_seen
from trapline.shared.modes.duct.sexing import tail_in_view, tailward_of
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.simulation.duct.colony import Colony
from trapline.shared.simulation.duct.rigs import UNSEEN_RIGS, small_rig
from trapline.shared.summary import summarise

KEYS = "net", "female", "male"


def run(colony, finder, for_paper):
    duct = {"forward": colony.scene.rig.forward, "finder": finder}
    pipeline = Pipeline("duct", CountingSettings(duct=duct), crops=False)
    records, detections = [], {}
    for number, frame in enumerate(colony.frames()):
        step = pipeline.process(frame)
        records += step.records
        if for_paper and step.sightings and len(step.sightings.found):
            detections[number] = list(_as_the_paper_has_them(pipeline, frame))
    records += pipeline.finish().records
    captures = [record for record in records if isinstance(record, Capture)]
    passages = [record for record in records if not isinstance(record, Capture)]
    return summarise("duct", captures, passages, UTC), detections


def _as_the_paper_has_them(pipeline, frame):
    """Our own detections, each classed by itself: male unless an ovipositor shows."""
    duct = pipeline._counter._state.duct
    course = duct.ledger.course
    for walker in (walker for walker in duct.ledger.walkers if not walker.lost):
        tailward = tailward_of(walker)
        seen = tail_in_view(walker, tailward, course) and ovipositor_seen(
            frame.picture.pixels(), duct.empty.pixels, walker.body, tailward
        )
        upright = course.forward in ("up", "down")
        along, across = (walker.centre.real, walker.centre.imag)[:: -1 if upright else 1]
        length = (course.height if upright else course.width) * (
            1 if course.forward in ("right", "down") else -1
        )
        yield along / length, across / length, bool(seen)


def errors(found, truth):
    return " | ".join(f"{found[k] - truth[k]:+d} ({found[k] / truth[k] - 1:+.1%})" for k in KEYS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--crickets", type=int, default=1281)
    parser.add_argument("--finder", nargs="+", default=["background"])
    parser.add_argument("--paper", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Simulated rig | Method | Net | Females | Males | Unknown |\n" + "| --- " * 6 + "|")
    for index in options.rigs:
        rig = small_rig(UNSEEN_RIGS[index])
        colony = Colony(UNSEEN_RIGS[index], rig, options.crickets)
        name = f"{index}: {rig.width}×{rig.height}, {rig.body_px:.0f} px"
        for finder in options.finder:
            found, detections = run(colony, finder, options.paper)
            row = f"| {name} | {finder} | {errors(found, colony.truth)} | {found['unknown']} |"
            print(row, flush=True)
            for without in (None, *paper.CRITERIA) if options.paper else ():
                method = f"without {paper.CRITERIA[without]}" if without else "all five criteria"
                row = errors(paper.count(detections, without), colony.truth)
                print(f"| | the paper, {method} | {row} | |", flush=True)


if __name__ == "__main__":
    main()
