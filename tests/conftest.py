import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Whatever this machine has downloaded, servers under test find no encoder and fetch none.
_USERS_HUB = Path(os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface"), "hub")
os.environ.setdefault("TRAPLINE_USERS_HUB", os.environ.get("HF_HUB_CACHE", str(_USERS_HUB)))
os.environ |= {"HF_HUB_CACHE": str(Path(__file__).parent / "no-cache"), "HF_HUB_OFFLINE": "1"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run only the tests that open a server, and on PostgreSQL",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--postgres"):
        items[:] = [item for item in items if "new_data_folder" in item.fixturenames]


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks a program, except in CI, which has installed them all."""

    def check(found, program):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")

    return check


@pytest.fixture(scope="session")
def real_data():
    """The folder of public photos and tables, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TRAPLINE_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real data sets are absent; set TRAPLINE_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def users_hub_cache():
    """Hugging Face's cache as it is outside the tests."""
    return os.environ["TRAPLINE_USERS_HUB"]


@pytest.fixture(scope="session")
def trapline():
    """Run the command line as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "trapline.cli", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run
