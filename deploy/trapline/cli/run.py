"""`trapline run`. A trap may start afresh for each capture, so this loads only what it must.

Typer and the other commands would add a tenth to every start, so argparse reads its options.
"""

import argparse
import gc
import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from trapline.cli.output import print_json, warn
from trapline.shared.errors import UserError

if TYPE_CHECKING:
    from trapline.device.firmware import Firmware
    from trapline.device.parts import Parts

CONFIG_HELP = "The trap's settings."
DATA_HELP = "Where the trap keeps its records. By default beside the settings, as trap-data."


def run_with(arguments: list[str]) -> int:
    given = _Parser().parse_args(arguments)
    log_from(logging.INFO)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on every core
    gc.disable()  # imports make many objects and no garbage
    firmware = firmware_for(given.config, given.data, given.fallback, given.unattended)
    gc.freeze()
    gc.enable()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: firmware.stop())
    if given.setup:
        firmware.signals.button("press")
    ending = firmware.run(once=given.once)
    if given.once and firmware.parts is not None:
        _print_result(firmware.parts, halted=ending == "halted")
    return 0


def firmware_for(
    config: Path, data: Path | None, fallback: Path | None = None, unattended: bool = False
) -> "Firmware":
    from trapline.device.clock import SystemClock
    from trapline.device.firmware import Firmware
    from trapline.device.health.watchdog import Watchdog
    from trapline.device.updates.releases import Releases

    data = data or data_beside(config)
    release = os.environ.get("TRAPLINE_RELEASE")  # set by the launcher on a Pi
    return Firmware(
        config,
        data,
        SystemClock(),
        fallback=fallback,
        watchdog=Watchdog(os.environ.get("NOTIFY_SOCKET")) if unattended else None,
        releases=None if release is None else Releases(data / "releases", release),
    )


def data_beside(config: Path) -> Path:
    return config.parent / f"{config.stem}-data"


def log_from(level: int) -> None:
    logging.basicConfig(level=level, handlers=[_Warnings()])


def _print_result(parts: "Parts", *, halted: bool) -> None:
    import msgspec

    result = {
        "capture": parts.recorder.last_capture,
        "next_capture": parts.ledger.next_capture(parts.timekeeper.now()),
        "faults": [msgspec.structs.asdict(fault) for fault in parts.faults.current()],
        "halted": halted,
    }
    print_json(msgspec.to_builtins(result))


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__("trapline run", description="Run a trap's firmware.", allow_abbrev=False)
        config = os.environ.get("TRAPLINE_CONFIG") or "trap.toml"
        data = os.environ.get("TRAPLINE_TRAP_DATA") or None
        for name, metavar, default, meaning in (
            ("--config", "FILE", config, CONFIG_HELP),
            ("--data", "DIR", data, DATA_HELP),
            ("--fallback", "FILE", None, "Settings for when none was ever good."),
        ):
            self.add_argument(name, type=Path, metavar=metavar, default=default, help=meaning)
        for name, meaning in (
            ("--once", "Capture once, sync and exit."),
            ("--setup", "Open the set-up page."),
            ("--unattended", "Report a missing part, and keep trying."),
        ):
            self.add_argument(name, action="store_true", help=meaning)

    def error(self, message: str) -> NoReturn:
        raise UserError(message)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        warn(record.getMessage() + cause, label=record.levelname.lower())
