"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA = Path("trapline-data")
DataFolder = Annotated[Path, typer.Option("--data", help="The server's data folder.")]
