"""A trap and an ingest process that can be killed, and started again."""

import logging
import multiprocessing
import resource
import time
from contextlib import closing, suppress

from benchmarks.fleet import season
from benchmarks.fleet.rig import link_of
from sqlalchemy.orm import configure_mappers

from trapline.device.store.store import Store
from trapline.server.context import Server
from trapline.server.serving import Part, serving

FRAME_BYTES = 150_000  # so that uploads go in pieces, and resume
_LEAST_PATIENCE_S = 1

# Forking from a process that has done the imports makes a restart cheap.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["benchmarks.fleet.victims"])
configure_mappers()


def run_trap(folder, credentials, released, drained):
    logging.disable()
    store, patience_s = None, _LEAST_PATIENCE_S
    while multiprocessing.parent_process().is_alive():
        if drained.value == (until := released.value):
            time.sleep(0.02)
            continue
        try:
            store = store or Store(folder)
            season.live(store, credentials.trap, until, FRAME_BYTES)
        except OSError:
            time.sleep(0.02)
            continue
        with closing(link_of(store, credentials, patience_s)) as link:
            outcome = link.sync_once(120)
        if outcome.drained:
            drained.value, patience_s = until, max(_LEAST_PATIENCE_S, patience_s * 0.8)
        elif "does not answer" in outcome.problem:  # the machine may just be slow
            patience_s = min(2 * patience_s, 30)
        else:
            time.sleep(0.05)


def run_ingest(data):
    logging.disable()
    with Server.open(data) as server, serving(server, [Part.INGEST]):
        multiprocessing.parent_process().join()


class Victim:
    def __init__(self, work, *arguments):
        self._new = lambda: processes.Process(target=work, args=arguments, daemon=True)
        self.start()

    def start(self):
        self.process = self._new()
        self.process.start()

    def kill(self):
        self.process.kill()
        self.process.join()

    def limit_files(self, size):
        with suppress(ProcessLookupError):
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (size, -1))
