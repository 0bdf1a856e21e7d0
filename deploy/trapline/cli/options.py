"""Options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("trapline-data")
DataFolder = Annotated[Path, typer.Option("--data", help="The server's data folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
FirstDay = Annotated[
    datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day or night.")
]
LastDay = Annotated[
    datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last, which is included.")
]
