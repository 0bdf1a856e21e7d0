"""Counting on composited sticky cards: one series of several cards, swapped without notice.

.venv-bench/bin/python benchmarks/counting/cards.py DATA [--photos sticky-pi/val] [--frames 500]
"""

import argparse
import sys
import time
from collections import defaultdict
from datetime import timedelta
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
import tracks
from composite import Camera, Card, real_cards

from trapline.models.evaluation import score_table
from trapline.models.matcher.lifting import LiftedCard
from trapline.models.public_sets import STICKY_PI_LEAST_PX, labelled
from trapline.shared.frames import Frame, Given
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture
from trapline.shared.vision import boxes
from trapline.shared.vision.detections import Detections
from trapline.shared.vision.picture import Picture

SHRINK = 2  # as the detector sees a Sticky Pi's photo
DROPPED_SHARE = 0.15


class Run:
    """A pipeline with its latest records, and its tracks as MOT rows."""

    def __init__(self):
        self.pipeline = Pipeline("sticky", crops=False)
        self.captures, self.individuals, self.rows, self.merged = {}, {}, [], {}
        self.seconds = 0

    def process(self, frame):
        started = time.process_time()
        step = self.pipeline.process(frame)
        self.seconds += time.process_time() - started
        for record in step.records:
            kept = self.captures if isinstance(record, Capture) else self.individuals
            kept[record.number] = record
        if seen := step.sightings:
            self.rows.append(mot_rows(len(self.captures), seen.track_ids, seen.found.boxes))
            self.merged |= seen.merged

    def tracks(self):
        """Those of counted individuals."""
        rows = np.concatenate(self.rows)
        for younger, older in self.merged.items():
            rows[rows[:, 1] == younger, 1] = older
        return rows[
            np.isin(rows[:, 1], [n for n, i in self.individuals.items() if not i.withdrawn])
        ]


def mot_rows(frame, ids, corners):
    ones = np.ones(len(ids))
    return np.column_stack([frame * ones, ids, corners[:, :2], boxes.sides(corners), ones])


def play(data, photos, frames, seed, ways):
    random = np.random.default_rng(seed)
    lifted = [LiftedCard.of(photo, SHRINK) for photo in labelled(data, photos)[:4]]
    strangers = [i for card in lifted for i in card.insects if max(i.shade.shape) < 110]
    long_enough = (card for card in real_cards(data / "field-season") if len(card[0]) >= 450)
    runs, camera = {way: Run() for way in ways}, Camera(random)
    truth, arrivals, cards, spoilt, now, number, first_id = [], {}, [], set(), None, 0, 1
    for source, (times, landed) in zip(lifted, islice(long_enough, seed, None, 3), strict=False):
        gaps = np.resize(np.diff(times), frames)
        at = [int(i) for i in np.searchsorted(times, landed) if i < frames - 1]
        card = Card(source, strangers, at, frames, random)
        cards.append((number + 1, len(at)))
        waiting = {}
        for frame in range(frames):
            now, number = (now or times[0]) + min(gaps[frame], timedelta(hours=11)), number + 1
            canvas, ids, corners = card.advance(frame)
            pixels, shift, fault = camera.shoot(canvas, now, may_fail=3 < frame < frames - 3)
            corners = (corners + shift * 2).astype(np.float32)
            if fault:
                spoilt.add(number)
            else:  # an insect arrives when it can first be seen
                truth.append(mot_rows(number, ids + first_id, corners))
                waiting = {i: number for i in (ids + first_id).tolist() if i not in arrivals}
                arrivals |= waiting
            if "pixels" in runs:
                runs["pixels"].process(Frame(now, Picture(pixels)))
            if "boxes" in runs:
                kept = corners[random.random(len(ids)) > DROPPED_SHARE]
                found = Detections(kept, np.ones(len(kept), np.float32))
                given = None if fault else Given(found, *pixels.shape[1::-1])
                runs["boxes"].process(Frame(now, None, given=given))
        first_id += len(at)
    return runs, np.concatenate(truth), arrivals, cards, spoilt


def judge(run, truth, arrivals, cards, spoilt):
    """Rows for each card. What the labellers left on the bare card is counted apart."""
    rows, votes = run.tracks(), defaultdict(list)
    for frame in np.unique(rows[:, 0]):
        own, true = rows[rows[:, 0] == frame], truth[truth[:, 0] == frame]
        if len(true):
            overlap = boxes.iou(
                boxes.from_xywh(own[:, 2:6])[:, None], boxes.from_xywh(true[:, 2:6])
            )
            for track, best, iou in zip(own[:, 1], overlap.argmax(1), overlap.max(1), strict=True):
                votes[int(track)].append(int(true[best, 1]) if iou > 0.3 else 0)
    insect_of = {track: max(set(v), key=v.count) for track, v in votes.items()}
    table, unjudged = [], []
    ends = [start for start, _ in cards[1:]] + [len(run.captures) + 1]
    for (start, true_count), end in zip(cards, ends, strict=True):
        counted = [
            one for one in run.individuals.values()
            if not one.withdrawn and start <= one.first_capture < end
        ]  # fmt: skip
        strays = [one for one in counted if not insect_of.get(one.number)]
        small = [i for i in strays if max(i.track[0].box[2:]) * SHRINK < STICKY_PI_LEAST_PX]
        unjudged += [one.number for one in small]
        first = {}
        for one in sorted(counted, key=lambda one: -one.first_capture):
            first[insect_of.get(one.number)] = one.first_capture
        first.pop(0, None), first.pop(None, None)
        dated = sum(_usable_between(first[i], arrivals[i], spoilt) <= 1 for i in first)
        count = len(counted) - len(small)
        table.append(
            {
                "insects": true_count,
                "counted": count,
                "error": abs(count - true_count) / true_count,
                "missed": true_count - len(first),
                "doubled": len(counted) - len(strays) - len(first),
                "on the bare card": len(strays) - len(small),
                "dated within a frame": dated / len(first),
            }
        )
    return table, rows[~np.isin(rows[:, 1], unjudged)]


def _usable_between(a, b, spoilt):
    return len(set(range(min(a, b), max(a, b))) - spoilt)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", default="sticky-pi/val")
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ways", nargs="+", default=["pixels", "boxes"])
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    runs, *facts = play(options.data, options.photos, options.frames, options.seed, options.ways)
    truth, _, cards, spoilt = facts
    for way, run in runs.items():
        table, rows = judge(run, *facts)
        print(
            f"\nFrom {way}, composited; {run.seconds / len(run.captures) * 1000:.1f} ms a frame\n"
        )
        print(score_table(table))
        starts = sorted({capture.card for capture in run.captures.values() if not capture.unusable})
        print("Cards start at", starts, "and truly at", [start for start, _ in cards])
        refused = {number for number, capture in run.captures.items() if capture.unusable}
        print(f"Of {len(spoilt)} spoilt frames {len(refused & spoilt)} were refused,", end=" ")
        print(f"and of the rest {len(refused - spoilt)}")
        if not options.no_peer:
            rows, truth = (r[r[:, 0] < cards[1][0]] for r in (rows, truth))
            print("First card, trapline: ", tracks.score(truth, rows))
            print("First card, ByteTrack:", tracks.score(truth, tracks.bytetrack(rows)))


if __name__ == "__main__":
    main()
