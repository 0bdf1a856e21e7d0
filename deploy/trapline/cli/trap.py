"""The commands that run on a trap: `run`, `check` and `schedule`."""

import logging
import os
import signal
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trapline.cli.output import print_json, warn
from trapline.shared.errors import UserError

if TYPE_CHECKING:
    from trapline.device.firmware import Firmware

Config = Annotated[
    Path, typer.Option(envvar="TRAPLINE_CONFIG", metavar="FILE", help="The trap's settings.")
]
Data = Annotated[
    Path | None,
    typer.Option(
        envvar="TRAPLINE_TRAP_DATA",
        metavar="DIR",
        help="Where the trap keeps its records. By default beside the settings, as trap-data.",
    ),
]

_DEFAULT_CONFIG = Path("trap.toml")
_LONGEST_LISTING = timedelta(days=3660)


def run(
    config: Config = _DEFAULT_CONFIG,
    data: Data = None,
    once: Annotated[bool, typer.Option("--once", help="Capture once, sync and exit.")] = False,
    setup: Annotated[bool, typer.Option("--setup", help="Open the set-up page.")] = False,
    fallback: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings for when none was ever good.")
    ] = None,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Report a missing part, and keep trying.")
    ] = False,
) -> None:
    """Run a trap's firmware."""
    logging.basicConfig(level=logging.INFO, handlers=[_Warnings()])
    firmware = _firmware(config, data, fallback, unattended)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: firmware.stop())
    if setup:
        firmware.signals.button("press")
    ending = firmware.run(once=once)
    if once and firmware.parts is not None:
        import msgspec

        parts = firmware.parts
        result = {
            "capture": parts.recorder.last_capture,
            "next_capture": parts.ledger.next_capture(parts.timekeeper.now()),
            "faults": [msgspec.structs.asdict(fault) for fault in parts.faults.current()],
            "halted": ending == "halted",
        }
        print_json(msgspec.to_builtins(result))


def check(
    config: Config = _DEFAULT_CONFIG,
    data: Data = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    contract: Annotated[
        bool, typer.Option("--contract", help="Run the hardware contract's tests instead.")
    ] = False,
) -> None:
    """Test a trap's camera, lights, sensors, clock, disk, model and link."""
    from trapline.device.selftest.checks import check_link, check_trap
    from trapline.device.selftest.contract import Bench, check_contract

    logging.basicConfig(level=logging.ERROR, handlers=[_Warnings()])
    with _firmware(config, data).idle() as parts:
        if contract:
            findings = check_contract(Bench(parts.board, parts.settings, parts.clock))
        else:
            link = check_link(parts)  # first, since the server can tell the time
            findings = [*check_trap(parts), link]
    passed = all(finding.verdict != "fail" for finding in findings)
    if as_json:
        print_json({"passed": passed, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            print(f"{finding.verdict:<5} {finding.part:<11} {finding.detail}")
            if finding.mend:
                print(f"{'':<17} → {finding.mend}")
        print("Ready." if passed else "Not ready: mend what failed.")
    raise typer.Exit(0 if passed else 1)


def schedule(
    config: Config = _DEFAULT_CONFIG,
    data: Data = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="T", help="ISO 8601; the site's zone unless it names one."),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="T", help="Not included. By default a day on.")
    ] = None,
) -> None:
    """Print a trap's capture times, in UTC."""
    from trapline.device.updates.keeper import Keeper

    settings = Keeper(config, data or _beside(config)).read(config)
    zone = settings.site.zone
    first = _instant(since, "--from", zone) if since else datetime.now(UTC)
    last = _instant(until, "--to", zone) if until else first + timedelta(days=1)
    if not timedelta() <= last - first <= _LONGEST_LISTING:
        raise UserError("--to must come after --from, by ten years at most")
    for time in settings.capture_schedule().captures(first, last):
        print(f"{time:%Y-%m-%dT%H:%M:%SZ}")


def _instant(text: str, option: str, zone: tzinfo) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise UserError(f"{option}: {text!r} is not a time like 2026-06-21T18:00Z") from None
    if not 1900 < time.year < 2200:
        raise UserError(f"{option}: the year must lie between 1900 and 2200")
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)


def _beside(config: Path) -> Path:
    return config.parent / f"{config.stem}-data"


def _firmware(
    config: Path, data: Path | None, fallback: Path | None = None, unattended: bool = False
) -> "Firmware":
    from trapline.device.clock import SystemClock
    from trapline.device.firmware import Firmware
    from trapline.device.health.watchdog import Watchdog
    from trapline.device.updates.releases import Releases

    data = data or _beside(config)
    release = os.environ.get("TRAPLINE_RELEASE")  # set by the launcher on a Pi
    return Firmware(
        config,
        data,
        SystemClock(),
        fallback=fallback,
        watchdog=Watchdog(os.environ.get("NOTIFY_SOCKET")) if unattended else None,
        releases=None if release is None else Releases(data / "releases", release),
    )


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        warn(record.getMessage() + cause, label=record.levelname.lower())
