"""What `trapline import` costs beside `trapline count`, on a drawn card and ten times the photos.

python benchmarks/imports.py [PHOTOS]
"""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from exports import measured

START = datetime(2026, 4, 1, tzinfo=UTC)


def draw(folder, photos):
    from trapline.shared.simulation.scenes import scene_for
    from trapline.shared.vision.picture import encode_jpeg

    scene = scene_for("sticky", 1, START)
    Path(folder).mkdir()
    for time in (START + timedelta(minutes=20 * number) for number in range(photos)):
        Path(folder, f"{time:%Y%m%d%H%M%S}.jpg").write_bytes(encode_jpeg(scene.render(time)))


def main(most):
    print("| Photos | `count` | `import` | `import` again | `reprocess` |\n" + "|---" * 5 + "|")
    for photos in (most // 10, most):
        with tempfile.TemporaryDirectory() as work:
            folder, data = f"{work}/card", ("--data", f"{work}/data")
            measured("imports.py", "--draw", folder, str(photos))
            bring = "import", folder, "--mode", "sticky", "--timezone", "UTC", *data
            runs = ("count", folder, "--mode", "sticky"), bring, bring, ("reprocess", "card", *data)
            cells = [measured("-m", "trapline.cli", *run) for run in runs]
        print(f"| {photos} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--draw"]:
        draw(sys.argv[2], int(sys.argv[3]))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 500)
