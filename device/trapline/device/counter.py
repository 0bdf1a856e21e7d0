"""The pipeline, kept running whatever its checkpoint, its model or a frame does to it."""

import logging
from dataclasses import replace
from datetime import datetime
from functools import partial

import msgspec

from trapline.device.faults import Faults
from trapline.device.store.store import Store
from trapline.shared.errors import UserError
from trapline.shared.frames import Frame, Step
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, Individual
from trapline.shared.settings.trap import TrapSettings

KEY = "pipeline"

_log = logging.getLogger(__name__)


class Counter:
    def __init__(self, settings: TrapSettings, store: Store, faults: Faults) -> None:
        self._settings, self._store, self._faults = settings, store, faults
        self._next = {kind: store.next_number(kind) for kind in (Capture, Individual)}
        self._pipeline = self._fresh()
        self.checkpoint = b""  # of the last state that was saved

    def resume(self) -> Step:
        """Carry on from the store's checkpoint. If that cannot be done, close its tracks."""
        saved = self._store.state(KEY)
        if not saved:
            return Step()
        try:
            self._pipeline.restore(saved)
        except UserError as error:
            self._faults.note("counting", f"counting began afresh: {error}", part="checkpoint")
            self._pipeline = self._fresh()
            left_open = (i for i in self._store.records(Individual) if i.present)
            return Step([msgspec.structs.replace(i, present=False) for i in left_open])
        self.checkpoint = saved
        return Step()

    def process(self, frame: Frame) -> Step:
        try:
            step = self._pipeline.process(frame)
            self._faults.note("counting", None)
        except Exception as error:  # one frame must not cost the season
            _log.exception("a frame could not be counted")
            self._faults.note("counting", f"a frame could not be counted: {error!r}")
            self._pipeline = self._fresh()
            if self.checkpoint:
                self._pipeline.restore(self.checkpoint)
            step = self._pipeline.process(replace(frame, picture=None))
        return self._noted(step)

    def finish(self) -> Step:
        """Close every track. Later frames begin a new series."""
        step = self._noted(self._pipeline.finish())
        self._pipeline, self.checkpoint = self._fresh(), b""
        return step

    def new_card(self) -> None:
        self._pipeline.new_card()

    def redate(self, times: dict[int, datetime]) -> None:
        self._pipeline.redate(times)

    def save(self) -> None:
        self.checkpoint = self._pipeline.save()

    def _noted(self, step: Step) -> Step:
        for record in step.records:
            self._next[type(record)] = max(self._next[type(record)], record.number + 1)
        return step

    def _fresh(self) -> Pipeline:
        settings = self._settings
        pipeline = partial(
            Pipeline, first_capture=self._next[Capture], first_individual=self._next[Individual]
        )
        try:
            return pipeline(settings.mode, settings.counting, settings.site)
        except UserError as error:
            self._faults.note("counting", f"{error}; the bundled model runs instead", part="model")
            bundled = {"model": None, "runtime": "onnx", "threshold": None}
            counting = settings.counting.model_copy(update=bundled)
            return pipeline(settings.mode, counting, settings.site)
