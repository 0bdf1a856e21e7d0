"""The bytes of a typical sticky day on the wire, beside those of its 72 JPEGs.

    python -m benchmarks.fleet.day_bytes

The real firmware looks at a real card, onto which 25 real insects from other photos are composited
through the day. It makes a new TLS connection for each capture, as it does in the field. Bytes are
counted both ways, as TCP carries them.
"""

import dataclasses
import json
import os
import tempfile
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from benchmarks.fleet.rig import Relay, configure, ingesting, rows_of

from trapline.device.clock import SimulatedClock
from trapline.device.firmware import Firmware
from trapline.device.hardware.board import board_for
from trapline.device.hardware.simulated_camera import SimulatedCamera
from trapline.server.context import Server
from trapline.server.sync.enrolment import enrol

CAPTURES, INSECTS = 72, 25
DAY = datetime(2026, 7, 1, 0, 10, tzinfo=UTC)
_SETTINGS = """mode = "sticky"
camera.kind = "simulated"
storage.keep_frames = false
server.credentials = "key.json"
"""


def real_insects(folder):
    """Cut-outs with their masks, from one labelled photo."""
    coco = json.loads((folder / "annotations.json").read_text())
    busiest = Counter(label["image_id"] for label in coco["annotations"]).most_common(1)[0][0]
    name = next(image["file_name"] for image in coco["images"] if image["id"] == busiest)
    photo = cv2.imread(str(folder / name))
    for label in coco["annotations"]:
        if label["image_id"] == busiest and 40 <= max(label["bbox"][2:]) <= 140:
            outline = np.reshape(label["segmentation"][0], (-1, 2)).astype(np.int32)
            left, top, width, height = cv2.boundingRect(outline)
            mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline - (left, top)], 1)
            pixels = photo[top : top + height, left : left + width]
            if pixels.shape[:2] == mask.shape:  # not cut by the photo's edge
                yield pixels, mask.astype(bool)


def measure(real_data, folder):
    photo = min((real_data / "sticky-pi/pair").glob("*.jpg"))
    card = cv2.imread(str(photo))
    insects = list(real_insects(real_data / "sticky-pi/train"))[:INSECTS]
    arrivals = [DAY + timedelta(hours=23) * number / INSECTS for number in range(INSECTS)]
    clock = SimulatedClock(DAY - timedelta(hours=5))
    with Server.open(configure(folder / "server")) as server:
        key = enrol(server, "trap")
        with ingesting(server), closing(Relay(key.port)) as relay:

            def view():
                relay.cut()
                while arrivals and arrivals[0] <= clock.now():
                    (pixels, mask), place = insects.pop(), INSECTS - len(arrivals)
                    top, left = 300 + place // 5 * 300, 300 + place % 5 * 300
                    card[top : top + mask.shape[0], left : left + mask.shape[1]][mask] = pixels[
                        mask
                    ]
                    arrivals.pop(0)
                return card.copy()

            def board(*parts):
                return dataclasses.replace(board_for(*parts), camera=SimulatedCamera(view, clock))

            (folder / "key.json").write_bytes(relay.route(key).to_json())
            (folder / "trap.toml").write_text(_SETTINGS)
            firmware = Firmware(folder / "trap.toml", folder / "trap", clock, make_board=board)
            firmware.run(DAY)  # the insects that were there before are counted, and photographed
            relay.bytes, images = 0, set(server.images)
            firmware.run(DAY + timedelta(days=1))

        rows = rows_of(server, "trap")
        captures = [row for row in rows["capture"] if row["time"] > DAY]
        previews = {row["preview_sha256"] for row in captures} - {None}
        crops = set(server.images) - images - previews
        return {
            "captures": len(captures),
            "new insects": sum(row["first_seen"] > DAY for row in rows["individual"]),
            "previews": len(previews),
            "crops": len(crops),
            "bytes of previews": sum(map(len, server.images.get_all(previews))),
            "bytes of crops": sum(map(len, server.images.get_all(crops))),
            "bytes in all": relay.bytes,
            "bytes of the JPEGs": CAPTURES * photo.stat().st_size,
        }


def main():
    real_data = Path(os.environ.get("TRAPLINE_DATA", "../shared/data"))
    with tempfile.TemporaryDirectory() as folder:
        day = measure(real_data, Path(folder))
    for name, value in day.items():
        print(f"{name:20} {value:12,}")
    print(f"share of this card's JPEGs: {day['bytes in all'] / day['bytes of the JPEGs']:.2%}")
    lighter = np.median([p.stat().st_size for p in (real_data / "sticky-pi/train").glob("*.jpg")])
    print(
        f"share of JPEGs of {lighter / 1000:.0f} kB: {day['bytes in all'] / CAPTURES / lighter:.2%}"
    )


if __name__ == "__main__":
    main()
