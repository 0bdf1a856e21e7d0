"""What tracking costs with 300 insects, and whether time and memory stay flat over 5,000 frames.

.venv-bench/bin/python benchmarks/counting/cost.py DATA
"""

import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
import psutil
from composite import Camera, Card

from trapline.models.matcher.lifting import LiftedCard
from trapline.models.public_sets import labelled
from trapline.shared.frames import Frame
from trapline.shared.modes.still import StillCounter
from trapline.shared.pipeline import Pipeline
from trapline.shared.vision.picture import EncodedPicture, Picture, encode_jpeg

START, EVERY = datetime(2026, 6, 1, tzinfo=UTC), timedelta(minutes=20)
seeing_s = []


def time_seeing(see):
    def timed(*arguments):
        started = time.process_time()
        sight = see(*arguments)
        seeing_s.append(time.process_time() - started)
        return sight

    return timed


def card_of(lifted, arrivals, frames, random):
    small = [insect for insect in lifted.insects if max(insect.shade.shape) < len(lifted.bare) / 15]
    return Card(lifted, small, arrivals, frames, random)


def main():
    cv2.setNumThreads(1)
    StillCounter._see = time_seeing(StillCounter._see)
    photo, random = labelled(Path(sys.argv[1]), "sticky-pi/val")[0], np.random.default_rng(0)
    card = card_of(LiftedCard.of(photo, 1), [0] * 300, 30, random)
    # Cutting a new insect's crop is not tracking, though it means decoding the whole JPEG.
    pipeline, tracking_s, cold_s = Pipeline("sticky", crops=False), [], []
    for frame in range(24):
        jpeg = encode_jpeg(card.advance(frame)[0])
        started = time.process_time()
        pipeline.process(Frame(START + frame * EVERY, EncodedPicture(jpeg)))
        tracking_s.append(time.process_time() - started - seeing_s[-1])
        if frame % 4 == 0:
            Pipeline("sticky", crops=False).process(Frame(START, EncodedPicture(jpeg)))
            cold_s.append(seeing_s[-1])
    tracking, cold = np.median(tracking_s), np.median(cold_s)
    print(f"300 insects, composited: tracking {tracking * 1000:.1f} ms, which is", end=" ")
    print(f"{tracking / (tracking + cold):.1%} of a cold frame\n")

    print("| Frames | ms a frame | Memory, MB | Saved state, kB |\n| --- | --- | --- | --- |")
    lifted, camera, pipeline = LiftedCard.of(photo, 2), Camera(random), Pipeline("sticky")
    for week in range(10):
        card, seconds = card_of(lifted, random.integers(500, size=150).tolist(), 500, random), 0
        for frame in range(500):
            now = START + (week * 500 + frame) * EVERY
            picture = Picture(camera.shoot(card.advance(frame)[0], now)[0])
            started = time.process_time()
            pipeline.process(Frame(now, picture))
            seconds += time.process_time() - started
        memory, state = psutil.Process().memory_info().rss / 1e6, len(pipeline.save()) / 1e3
        print(
            f"| {week * 500 + 500} | {seconds * 2:.1f} | {memory:.0f} | {state:.0f} |", flush=True
        )


if __name__ == "__main__":
    main()
