"""Results go to standard output; progress and warnings go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def warn(message: str, label: str = "warning") -> None:
    # File names are users' text: they must neither break the line nor steer the terminal.
    line = "".join(c if c.isprintable() else " " for c in message)
    print(f"{label}: {line}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def with_progress(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import track

    yield from track(items, description, total, console=Console(stderr=True), transient=True)
