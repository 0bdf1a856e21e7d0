"""What the station and its routines work with, put together once for each run."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from trapline.device.capture.photographer import Photographer
from trapline.device.clock import Clock
from trapline.device.hardware.board import Board
from trapline.device.health.faults import Faults
from trapline.device.memory import Memory, recall
from trapline.device.recording.recorder import Recorder
from trapline.device.store.store import Store
from trapline.device.timing.ledger import Ledger
from trapline.device.timing.timekeeper import Timekeeper
from trapline.shared.settings.schedule import parse_duration
from trapline.shared.settings.trap import TrapSettings


@dataclass(frozen=True)
class Parts:
    settings: TrapSettings
    data: Path
    clock: Clock
    board: Board
    store: Store
    faults: Faults
    memory: Memory
    timekeeper: Timekeeper
    ledger: Ledger
    photographer: Photographer
    recorder: Recorder

    @property
    def warm_up(self) -> timedelta:
        lure = self.settings.wiring.lure
        return parse_duration(self.settings.schedule.warm_up) if lure else timedelta()


def assemble(
    settings: TrapSettings, data: Path, clock: Clock, board: Board, store: Store, faults: Faults
) -> Parts:
    schedule, memory = settings.capture_schedule(), recall(store)
    timekeeper = Timekeeper(clock, memory.time, _boot_gap(settings, memory))
    # A live duct's tracks are stale by its next start, so saving them would only wear the card.
    checkpoints = not (settings.mode == "duct" and clock.runs_by_itself)
    return Parts(
        settings,
        data,
        clock,
        board,
        store,
        faults,
        memory,
        timekeeper,
        Ledger(schedule, memory.ledger),
        Photographer(settings.camera, board, memory.metering, faults),
        Recorder(settings, store, memory, timekeeper, faults, checkpoints=checkpoints),
    )


def _boot_gap(settings: TrapSettings, memory: Memory) -> timedelta:
    """How long the trap has probably been off, for when no clock can say."""
    if memory.time is not None and memory.asleep_until is not None:
        return max(memory.asleep_until - memory.time.last_known, timedelta(seconds=1))
    if settings.power.between_captures == "timer":
        return settings.capture_schedule().every
    return timedelta(seconds=30)
