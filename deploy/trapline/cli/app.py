"""Every subcommand. Each imports its work only when it runs."""

import inspect
import shutil
import textwrap

import typer

from trapline.cli import train_classifier
from trapline.cli.classify import classify
from trapline.cli.count import count
from trapline.cli.dataset import dataset
from trapline.cli.demo.command import demo
from trapline.cli.detect import detect
from trapline.cli.detectors import evaluate, train_bundled, train_detector
from trapline.cli.export import export
from trapline.cli.flash.command import flash
from trapline.cli.fleet import collect, enrol, push, revoke
from trapline.cli.imports import import_photos, reprocess
from trapline.cli.login import login
from trapline.cli.serve import serve, worker
from trapline.cli.sex import train_sex
from trapline.cli.trap import check, run, schedule
from trapline.cli.upkeep import age_out, backup, restore
from trapline.shared.errors import UserError

app = typer.Typer(
    help="Count insects with Raspberry Pi cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Fit a model to your own photos.", no_args_is_help=True)
app.command(rich_help_panel="To begin with")(demo)
train.command("detector")(train_detector)
train.command("sex")(train_sex)
train.command()(train_classifier.classifier)
train.command("bundled")(train_bundled)
for photo_command in (detect, count, classify):
    app.command(rich_help_panel="Your own photos")(photo_command)
app.add_typer(train, name="train", rich_help_panel="Models")
for model_command in (evaluate, dataset, train_classifier.bundle):
    app.command(rich_help_panel="Models")(model_command)
_UNPARSED = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
app.command(rich_help_panel="On a trap", context_settings=_UNPARSED)(run)
for trap_command in (check, schedule):
    app.command(rich_help_panel="On a trap")(trap_command)
for server_command in (
    serve,
    worker,
    enrol,
    flash,
    login,
    revoke,
    push,
    collect,
    backup,
    restore,
    age_out,
):
    app.command(rich_help_panel="Server and fleet")(server_command)
app.command("import", rich_help_panel="Data in and out")(import_photos)
for data_command in (reprocess, export):
    app.command(rich_help_panel="Data in and out")(data_command)


def invoke(arguments: list[str]) -> int | None:
    if arguments in ([], ["--help"], ["-h"]):
        print(_overview())
        return 0
    try:
        status: int | None = app(arguments, "trapline", standalone_mode=False)
    except typer.TyperException as error:
        raise UserError(error.format_message()) from None
    except typer.Abort:
        return 130
    return status


def _overview() -> str:
    """For `trapline --help`. Typer's own takes three times as long, importing Rich's Markdown."""
    entries = [
        (c.rich_help_panel, c.name or c.callback.__name__, inspect.getdoc(c.callback))
        for c in app.registered_commands
        if c.callback
    ]
    entries.append(("Models", "train", train.info.help))
    panels: dict[object, list[str]] = {}
    width = min(shutil.get_terminal_size().columns, 100)
    for panel, name, manual in entries:
        summary, indent = str(manual).partition("\n\n")[0], f"  {name.replace('_', '-'):<11}"
        lines = textwrap.wrap(summary, width, initial_indent=indent, subsequent_indent=" " * 13)
        panels.setdefault(panel, [f"\n{panel}:"]).extend(lines)
    usage = ["Usage: trapline COMMAND [--help] [ARGS]...", "", str(app.info.help)]
    return "\n".join([*usage, *(line for lines in panels.values() for line in lines)])
