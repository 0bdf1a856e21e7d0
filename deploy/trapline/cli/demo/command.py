"""The demo's command line."""

import logging
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from trapline.cli.serve import Port, leave, until_stopped
from trapline.shared.errors import UserError


def demo(
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Replay these photos through one trap.")
    ] = None,
    mode: Annotated[
        Literal["sticky", "moth", "duct"] | None,
        typer.Option(help="What the photos show. Alone, it picks one simulated trap."),
    ] = None,
    port: Port = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the demo here, to resume it later.")
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Exit when all is synced, printing both ends' counts.")
    ] = False,
) -> None:
    """Run a broker, a server and simulated traps, and print the dashboard's address."""
    if photos is not None and mode is None:
        raise UserError("say what the photos show, with --mode sticky, moth or duct")
    from trapline.cli.demo import cast

    roles = cast.replaying(photos, mode) if photos and mode else cast.simulated(mode)
    stopped = until_stopped()
    from trapline.cli.demo.fleet import run_once, run_until_stopped

    with ExitStack() as stack:
        scratch = partial(TemporaryDirectory, prefix="trapline-", ignore_cleanup_errors=True)
        folder = data or Path(stack.enter_context(scratch()))
        if once:
            run_once(folder, roles, stopped)
        else:
            run_until_stopped(folder, roles, port, stopped)
            logging.disable()  # an abandoned job would complain that its folder has gone
    if not once:
        leave()
