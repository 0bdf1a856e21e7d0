"""The commands that run on a trap: `run`, `check` and `schedule`."""

import logging
from dataclasses import asdict
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated

import typer

from trapline.cli.output import print_json
from trapline.cli.run import CONFIG_HELP, DATA_HELP, data_beside, firmware_for, log_from, run_with
from trapline.shared.errors import UserError

Config = Annotated[Path, typer.Option(envvar="TRAPLINE_CONFIG", metavar="FILE", help=CONFIG_HELP)]
Data = Annotated[
    Path | None, typer.Option(envvar="TRAPLINE_TRAP_DATA", metavar="DIR", help=DATA_HELP)
]

_DEFAULT_CONFIG = Path("trap.toml")
_LONGEST_LISTING = timedelta(days=3660)


def run(context: typer.Context) -> None:
    """Run a trap's firmware."""
    run_with(context.args)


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

    log_from(logging.ERROR)
    with firmware_for(config, data).idle() as parts:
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

    settings = Keeper(config, data or data_beside(config)).read(config)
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
