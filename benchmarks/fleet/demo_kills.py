"""The demo, killed again and again at random moments, must end as an undisturbed one does.

python -m benchmarks.fleet.demo_kills [KILLS] [SEED] [PHOTOS]
"""

import io
import shutil
import sys
import tempfile
import threading
import time
from contextlib import redirect_stdout
from pathlib import Path
from random import Random

from benchmarks.fleet.rig import rows_of
from benchmarks.fleet.victims import Victim, processes

from trapline.cli.demo import cast
from trapline.cli.demo.fleet import run_once
from trapline.server.context import Server

_LONGEST_LIFE_SHARE = 0.25  # of an undisturbed run


def _demo(data, roles):
    with redirect_stdout(io.StringIO()):
        run_once(data, roles, threading.Event())


def _lives_out(data, roles, seconds=None):
    demo = Victim(_demo, data, roles)
    demo.process.join(seconds)
    status = demo.process.exitcode
    demo.kill()
    assert not status, "the demo failed by itself"
    return status == 0


def _catch_and_effort(data, roles):
    """A restart adds a heartbeat, which shifts the later revisions."""
    with Server.open(data) as server:
        traps = {name: rows_of(server, name) for name in roles}
        return set(server.images), [
            row | {"revision": None}
            for rows in traps.values()
            for table in ("capture", "individual", "gap")
            for row in rows[table]
        ]


def main(kills=100, seed=1, photos=None):
    roles = cast.replaying(Path(photos), "sticky") if photos else cast.simulated(None)
    processes.set_forkserver_preload([Victim.__module__, run_once.__module__])
    random, struck, runs, same = Random(int(seed)), 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        calm, killed = Path(folder, "calm"), Path(folder, "killed")
        Victim(int).kill()  # starts the process that the others are forked from
        began = time.monotonic()
        _lives_out(calm, roles)
        longest_s = (time.monotonic() - began) * _LONGEST_LIFE_SHARE
        right = _catch_and_effort(calm, roles)
        while struck < int(kills):
            (killed / "demo").mkdir(parents=True)
            shutil.copy(calm / "demo/opened", killed / "demo")
            # Lives lengthen, so that one is long enough in the end.
            growth = 1.0
            while not _lives_out(killed, roles, random.uniform(0, longest_s * growth)):
                struck, growth = struck + 1, growth * 1.03
            runs, same = runs + 1, same + (_catch_and_effort(killed, roles) == right)
            shutil.rmtree(killed)
    print(f"{struck} kills in {runs} runs, of which {same} ended as the undisturbed one did,")
    print(f"with {len(right[1]):,} captures, individuals and gaps, and {len(right[0]):,} images")
    sys.exit(same < runs)


if __name__ == "__main__":
    from benchmarks.fleet import demo_kills  # by this name, its processes can find their work

    demo_kills.main(*sys.argv[1:])
