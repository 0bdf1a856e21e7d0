"""The `trapline` command: starts a subcommand, and turns a user's mistake into one line."""

import os
import sys

from trapline.cli.output import warn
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


def main() -> None:
    # OpenCV's own messages would repeat our warnings about damaged photos.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # a search of every installed package
    try:
        sys.exit(_dispatch(sys.argv[1:]))
    except UserError as error:
        _refuse(str(error))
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


def _dispatch(arguments: list[str]) -> int | None:
    if arguments[:1] == ["run"]:
        from trapline.cli.run import run_with

        return run_with(arguments[1:])
    from trapline.cli.app import invoke

    return invoke(arguments)
