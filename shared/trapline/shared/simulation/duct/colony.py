"""A whole colony filmed at five frames a second, with the count that it should give."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from trapline.shared.frames import Frame
from trapline.shared.simulation.duct.rigs import Rig
from trapline.shared.simulation.duct.scene import DuctScene
from trapline.shared.simulation.duct.walks import Walk, first_walks
from trapline.shared.vision.picture import Picture

START = datetime(2026, 1, 1, tzinfo=UTC)
FPS = 5
_REDRAWN_EVERY = 10  # frames of an empty duct; drawing costs twenty times what counting it does


class Colony:
    def __init__(self, seed: int, rig: Rig, crickets: int | Sequence[Walk]) -> None:
        """Either so many crickets, net, or exactly these."""
        self.walks = first_walks(rig, seed, crickets) if isinstance(crickets, int) else crickets
        self.scene = DuctScene(seed, START, rig, self.walks)
        self.length = round(FPS * max(walk.end_s for walk in self.walks)) + 2 * FPS

    @property
    def truth(self) -> dict[str, int]:
        """Under the keys of a count's summary."""
        totals = Counter(dict.fromkeys(("forward", "backward", "net", "female", "male"), 0))
        for walk in self.walks:
            if walk.passage:
                totals[walk.passage] += 1
                for key in ("net", "female" if walk.female else "male"):
                    totals[key] += 1 if walk.passage == "forward" else -1
        return dict(totals)

    def frames(self) -> Iterator[Frame]:
        drawn = np.arange(self.length) % _REDRAWN_EVERY == 0
        for walk in self.walks:
            drawn[max(int(walk.start_s * FPS), 0) : int(walk.end_s * FPS) + 2] = True
        for number, redrawn in enumerate(drawn.tolist()):
            time = START + timedelta(seconds=number / FPS)
            if redrawn:
                picture = Picture(self.scene.render(time))
            yield Frame(time, picture)
