"""The `trapline` command. Each subcommand imports its work only when it runs."""

import gc
import os
import sys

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
from trapline.cli.output import warn
from trapline.cli.serve import serve, worker
from trapline.cli.sex import train_sex
from trapline.cli.trap import check, run, schedule
from trapline.cli.upkeep import age_out, backup, restore
from trapline.shared.errors import UserError

# The extra that brings each optional library.
_EXTRAS = {
    "device": ("ai_edge_litert", "apscheduler"),
    "server": (
        "alembic",
        "amqtt",
        "apprise",
        "cryptography",
        "fastapi",
        "filelock",
        "fsspec",
        "httpx",
        "huggingface_hub",
        "jinja2",
        "limits",
        "prometheus_client",
        "psutil",
        "pwdlib",
        "safetensors",
        "scipy",
        "sqlalchemy",
        "sqlmodel",
        "starlette",
        "tomlkit",
        "uvicorn",
        "yaml",
    ),
    "train": ("onnx", "torch"),
    "postgres": ("procrastinate", "psycopg"),
}

app = typer.Typer(
    help="Count insects with Raspberry Pi cameras.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Fit a model to your own photos.", no_args_is_help=True)
app.command()(demo)
train.command("detector")(train_detector)
train.command("sex")(train_sex)
train.command()(train_classifier.classifier)
train.command("bundled")(train_bundled)
for photo_command in (detect, count, classify):
    app.command(rich_help_panel="Your own photos")(photo_command)
app.add_typer(train, name="train", rich_help_panel="Models")
for model_command in (evaluate, dataset, train_classifier.bundle):
    app.command(rich_help_panel="Models")(model_command)
for trap_command in (run, check, schedule):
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


def main() -> None:
    # OpenCV's own messages would repeat our warnings about damaged photos.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # A trap starts afresh for each capture. These spare it a search of every installed package,
    # collections that find nothing among its imports, and the building of commands it will not run.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if sys.argv[1:2] == ["run"]:
        gc.set_threshold(50_000)
        app.registered_commands = [c for c in app.registered_commands if c.callback is run]
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "trapline", standalone_mode=False))
    except UserError as error:
        _refuse(str(error))
    except typer.TyperException as error:
        _refuse(error.format_message())
    except typer.Abort:
        sys.exit(130)
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        extra = next((name for name, libraries in _EXTRAS.items() if library in libraries), None)
        if extra is None:
            raise
        _refuse(f"this command needs the '{extra}' extra: install trapline[{extra}]")
    except OSError as error:
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _refuse(cause: str) -> None:
    warn(cause, label="error")
    sys.exit(2)
