"""Gathers records, then commits them with the pipeline's checkpoint and the station's memory.

Frames may be counted in one thread while another commits, and counting never waits for the disk.
What a full disk refuses is held in memory and offered again.
"""

import threading
from collections.abc import Iterable
from datetime import datetime

import msgspec

from trapline.device import memory
from trapline.device.health.faults import Faults
from trapline.device.memory import Memory
from trapline.device.recording import counter
from trapline.device.recording.counter import Counter
from trapline.device.recording.redating import redated, redated_individuals
from trapline.device.store.attachments import attach
from trapline.device.store.images import Attachment, Role
from trapline.device.store.store import Store
from trapline.device.timing.timekeeper import Correction, Timekeeper
from trapline.shared.frames import Frame, Step
from trapline.shared.health import Gap, Health, Report, Setup
from trapline.shared.records import Capture, Individual, Record
from trapline.shared.settings.trap import TrapSettings
from trapline.shared.vision.picture import Picture

MAX_HELD_RECORDS = 5000
_MAX_HELD_CROPS = 2000


class Recorder:
    def __init__(
        self,
        settings: TrapSettings,
        store: Store,
        remembered: Memory,
        timekeeper: Timekeeper,
        faults: Faults,
        *,
        checkpoints: bool,
    ) -> None:
        self._settings, self._store, self._memory = settings, store, remembered
        self._timekeeper, self._faults, self._checkpoints = timekeeper, faults, checkpoints
        self._counter = Counter(settings, store, faults, remembered)
        self._counting = threading.Lock()
        self._steps: list[tuple[Step, Picture | None, bool]] = []
        self._filmed: Picture | None = None  # the preview of a duct minute that is cut short
        self._unsaved = False  # the pipeline has moved on from its checkpoint
        self._checkpoint: bytes | None = None if checkpoints else b""  # awaiting its commit
        self._held: dict[tuple[type, int], Record | Report] = {}
        self._attachments: list[Attachment] = []
        self._next = {kind: store.next_number(kind) for kind in (Health, Gap, Setup)}
        self.commits = 0
        self.last_capture: Capture | None = None
        if checkpoints:
            self._hold(self._counter.resume().records)

    @property
    def is_full(self) -> bool:
        return len(self._held) > MAX_HELD_RECORDS

    @property
    def is_unfinished(self) -> bool:
        """Frames have been counted since the last `finish`, in this start or an earlier one."""
        return self._unsaved or bool(self._counter.checkpoint)

    def count(self, frame: Frame, *, keep_frame: bool) -> None:
        with self._counting:
            step = self._counter.process(frame)
            self._unsaved = True
            if self._settings.mode == "duct":
                self._filmed = frame.picture
            if step.records:
                captured = any(isinstance(record, Capture) for record in step.records)
                self._steps.append((step, frame.picture if captured else None, keep_frame))

    def finish(self, *, resumable: bool = False) -> None:
        """Close every track. If `resumable`, the next start carries on as if they were open."""
        with self._counting:
            self._steps.append((self._counter.finish(), self._filmed, False))
            self._unsaved, self._filmed = False, None
            if not resumable:
                self._checkpoint = b""

    def new_card(self) -> None:
        with self._counting:
            self._counter.new_card()
            self._unsaved = True
        self.commit(always=True)

    def report(self, reports: Iterable[Report]) -> None:
        """Number these, and hold them for the next commit."""
        for report in reports:
            number = self._next[type(report)]
            self._next[type(report)] += 1
            self._hold([msgspec.structs.replace(report, number=number)])

    def redate(self, correction: Correction) -> list[datetime]:
        """Mend every untrusted time, and give the scheduled captures' new ones in order."""
        self._gather()
        stored = {(type(r), r.number): r for r in self._store.untrusted()}
        mended = [
            redated(record, correction)
            for record in (stored | self._held).values()
            if isinstance(record, Capture | Health | Setup) and record.time_source == "untrusted"
        ]
        self._hold(mended)
        captures = [record for record in mended if isinstance(record, Capture)]
        if captures:
            first = min(capture.number for capture in captures)
            held = [r for r in self._held.values() if isinstance(r, Individual)]
            kept = (i for i in self._store.records(Individual) if not self._holds(i))
            self._hold([*redated_individuals([*held, *kept], first, correction)])
            with self._counting:
                self._counter.redate({capture.number: capture.time for capture in captures})
                self._unsaved = True
        return sorted(capture.time for capture in captures if not capture.test)

    def commit(self, *, always: bool = False) -> None:
        """Unless `always`, a call with no new record writes nothing, to spare the SD card."""
        if not (always or self._steps or self._held):
            return
        self._gather()
        self._memory.time = self._timekeeper.remember()
        state = {memory.KEY: msgspec.msgpack.encode(self._memory)}
        if self._checkpoint is not None:
            state[counter.KEY] = self._checkpoint
        attachments, self._attachments = self._attachments, []
        try:
            self._store.commit(list(self._held.values()), attachments, state)
        except OSError as error:
            self._faults.note("disk", f"nothing can be stored: {error}", part="commit")
            crops = [image for image in attachments if image.role is Role.CROP]
            self._attachments = crops[:_MAX_HELD_CROPS]
            return
        self._faults.note("disk", None, part="commit")
        self._held, self._checkpoint = {}, None
        self.commits += 1

    def _gather(self) -> None:
        with self._counting:
            steps, self._steps = self._steps, []
            if self._checkpoints and self._unsaved:
                self._counter.save()
                self._checkpoint, self._unsaved = self._counter.checkpoint, False
        for step, picture, keep_frame in steps:
            keep = keep_frame and self._settings.storage.keep_frames
            records, attachments = attach(step, picture, self._store, self._settings.server, keep)
            self._hold(records)
            self._attachments += attachments
            captures = (record for record in reversed(records) if isinstance(record, Capture))
            self.last_capture = next(captures, self.last_capture)

    def _hold(self, records: Iterable[Record | Report]) -> None:
        self._held.update({(type(record), record.number): record for record in records})

    def _holds(self, record: Record) -> bool:
        return (type(record), record.number) in self._held
