"""Runs the pipeline over what is due, a few seconds at a time. Any process can go on from there."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import msgspec
from sqlalchemy import delete
from sqlmodel import col, select

from trapline.server.context import Server
from trapline.server.database import insert_into
from trapline.server.identify.resolve import resolve_changed
from trapline.server.imports.countings import close
from trapline.server.imports.plan import Plan, plan_for
from trapline.server.imports.results import stop_waiting, store_results
from trapline.server.imports.tables import Counting, Draft, ImportedCrop
from trapline.server.imports.targets import place_trap
from trapline.shared.bundle import Bundle
from trapline.shared.errors import UserError
from trapline.shared.frames import Frame
from trapline.shared.pipeline import Pipeline
from trapline.shared.records import Capture, ModeName, Record
from trapline.shared.settings.counting import CountingSettings
from trapline.shared.settings.site import Site
from trapline.shared.vision.picture import EncodedPicture

_unpack = msgspec.msgpack.Decoder(list[Record]).decode


@dataclass
class _Run:
    series_id: int
    version: int
    plan: Plan
    pipeline: Pipeline
    done: int


class Worker:
    """Call it until it gives False, holding the lock that keeps other workers out."""

    def __init__(self, server: Server, only: int | None = None, step_s: float = 2.0) -> None:
        self._server, self._only, self._step_s = server, only, step_s
        self._run: _Run | None = None

    def __call__(self) -> bool:
        due = select(Counting).where(col(Counting.due) <= self._server.clock())
        if self._only is not None:
            due = due.where(Counting.series_id == self._only)
        with self._server.database.read() as session:
            counting = session.exec(due.order_by(col(Counting.due)).limit(1)).first()
        run, self._run = self._run, None  # a step that fails leaves its pipeline in doubt
        if counting is None:
            return False
        try:
            if not (run and _is_current(run, counting) and run.done == counting.done):
                run = self._resume(counting)
            if run.done < len(run.plan.frames):
                self._advance(run)
                self._run = run
            else:
                self._finish(run)
        except UserError as error:
            with self._server.database.write() as session:
                failed = session.get_one(Counting, counting.series_id)
                failed.due, failed.problem = None, str(error)
        return True

    def _resume(self, counting: Counting) -> _Run:
        with self._server.database.read() as session:
            plan = plan_for(session, counting, self._server.images)
        run = _Run(counting.series_id, counting.version, plan, self._pipeline(counting, plan), 0)
        if counting.done and counting.digest == plan.digest(counting.done):
            with suppress(UserError):  # another version's checkpoint: start again
                run.pipeline.restore(counting.checkpoint)
                run.done = counting.done
        return run

    def _pipeline(self, counting: Counting, plan: Plan) -> Pipeline:
        settings = CountingSettings.model_validate_json(counting.settings_json)
        with TemporaryDirectory() as folder:
            if counting.model_sha256:
                Bundle.unpack(self._server.images.get(counting.model_sha256) or b"", Path(folder))
                settings = settings.model_copy(update={"model": Path(folder)})
            return Pipeline(cast(ModeName, counting.mode), settings, Site(timezone=plan.zone.key))

    def _advance(self, run: _Run) -> None:
        records: list[Record] = []
        crops: dict[str, bytes] = {}
        start, deadline = run.done, time.monotonic() + self._step_s
        for planned in run.plan.frames[start:]:
            step = run.pipeline.process(self._frame(planned.capture))
            crops |= step.images
            records += step.records
            run.done += 1
            if time.monotonic() >= deadline:
                break
        self._server.images.put_all(crops.values())
        checkpoint, digest = run.pipeline.save(), run.plan.digest(run.done)
        with self._server.database.write() as session:
            counting = session.get_one(Counting, run.series_id, with_for_update=True)
            if crops and run.plan.imported:
                rows = [{"series_id": run.series_id, "sha256": sha256} for sha256 in crops]
                session.execute(insert_into(session, ImportedCrop).on_conflict_do_nothing(), rows)
            if counting.due is None:  # it was called off
                return
            stale = col(Draft.series_id) == run.series_id, col(Draft.done) > start
            session.execute(delete(Draft).where(*stale))
            packed = msgspec.msgpack.encode(records)
            session.add(Draft(series_id=run.series_id, done=run.done, packed=packed))
            counting.done, counting.total = run.done, len(run.plan.frames)
            counting.checkpoint, counting.digest = checkpoint, digest

    def _frame(self, capture: Capture) -> Frame:
        content = self._server.images.get(capture.frame_sha256 or "")
        if content is None:
            raise UserError(
                f"the image store has lost {capture.name or 'a frame'}: import it again"
            )
        picture = EncodedPicture(content)
        return Frame(capture.time, picture, capture.time_source, capture.name, capture.test)

    def _finish(self, run: _Run) -> None:
        with self._server.database.write() as session:
            counting = session.get_one(Counting, run.series_id, with_for_update=True)
            if not _is_current(run, counting):
                return
            place_trap(session, counting, run.plan.start)
            if run.plan.frames:
                drafts = select(Draft.packed).where(Draft.series_id == run.series_id)
                packed = session.exec(drafts.order_by(col(Draft.done))).all()
                records = chain(*map(_unpack, packed), run.pipeline.finish().records)
                store_results(session, counting, run.plan, records)
                counting.finished_at = self._server.clock()
            stop_waiting(session, counting)
            close(session, counting)
        resolve_changed(self._server)  # lays people's decisions on the new individuals


def _is_current(run: _Run, counting: Counting) -> bool:
    return (run.series_id, run.version) == (counting.series_id, counting.version)
