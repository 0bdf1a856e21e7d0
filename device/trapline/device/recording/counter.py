"""The pipeline, kept running whatever its checkpoint, its model or a frame does to it."""

import logging
from dataclasses import replace
from datetime import datetime
from functools import partial

import msgspec

from trapline.device.health.faults import Faults
from trapline.device.memory import Memory
from trapline.device.store.store import Store
from trapline.shared.errors import UserError
from trapline.shared.frames import Frame, Step
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, Individual, Record
from trapline.shared.settings.trap import TrapSettings

KEY = "pipeline"
_FAILURES_BORNE = 3  # in a row; then the checkpoint itself is taken to be at fault

_log = logging.getLogger(__name__)


class Counter:
    def __init__(
        self, settings: TrapSettings, store: Store, faults: Faults, memory: Memory
    ) -> None:
        self._settings, self._store, self._faults, self._memory = settings, store, faults, memory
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
            return Step(self._begin_afresh(str(error)))
        self.checkpoint = saved
        return Step()

    def process(self, frame: Frame) -> Step:
        try:
            step = self._pipeline.process(frame)
            self._faults.note("counting", None)
            self._memory.counting_failures = 0
        except Exception as error:  # one frame must not cost the season
            _log.exception("a frame could not be counted")
            self._faults.note("counting", f"a frame could not be counted: {error!r}")
            closed = self._recover()
            step = self._pipeline.process(replace(frame, picture=None))
            step = replace(step, records=[*closed, *step.records])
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

    def _recover(self) -> list[Record]:
        self._memory.counting_failures += 1
        if self.checkpoint and self._memory.counting_failures >= _FAILURES_BORNE:
            return self._begin_afresh("no frame could be counted")
        self._pipeline = self._fresh()
        if self.checkpoint:
            self._pipeline.restore(self.checkpoint)
        return []

    def _begin_afresh(self, cause: str) -> list[Record]:
        self._faults.note("counting", f"counting began afresh: {cause}", part="checkpoint")
        self._pipeline, self.checkpoint = self._fresh(), b""
        left_open = (i for i in self._store.records(Individual) if i.present)
        return [msgspec.structs.replace(i, present=False) for i in left_open]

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
        except Exception as error:  # each runtime has its own errors for a model that is no model
            self._faults.note("counting", f"{error}; the bundled model runs instead", part="model")
            duct = settings.counting.duct.model_copy(update={"sex_model": None})
            bundled = {"model": None, "runtime": "onnx", "threshold": None, "duct": duct}
            counting = settings.counting.model_copy(update=bundled)
            return pipeline(settings.mode, counting, settings.site)
