"""The software that goes on a card: this very trapline, and the files that install it."""

import base64
import hashlib
import io
import pkgutil
import zipfile
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

import trapline

_WHEEL = "Wheel-Version: 1.0\nGenerator: trapline\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def pi_files() -> dict[str, bytes]:
    """What the installer needs of deploy/pi, which a wheel carries as trapline/pi."""
    package = Path(__file__).parents[2]
    in_a_clone = package.parent / "pi"
    folder = in_a_clone if (in_a_clone / "first-boot.sh").exists() else package / "pi"
    return {name: data for name, data in _files(folder) if not name.startswith("image/")}


def own_wheel() -> tuple[str, bytes]:
    """Packed from what is installed, so that flashing needs no network and no build tools."""
    installed = metadata.distribution("trapline")
    stem = f"trapline-{installed.version}"
    content = {f"trapline/pi/{name}": data for name, data in pi_files().items()}
    for part in pkgutil.iter_modules(trapline.__path__):
        folder = Path(str(resources.files(f"trapline.{part.name}")))
        content |= {f"trapline/{part.name}/{name}": data for name, data in _files(folder)}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        content[f"{stem}.dist-info/{name}"] = str(installed.read_text(name)).encode()
    content[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in content.items()]
    content[f"{stem}.dist-info/RECORD"] = "".join(
        [*record, f"{stem}.dist-info/RECORD,,\n"]
    ).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in content.items():
            entry = zipfile.ZipInfo(name)  # undated, so the same software gives the same bytes
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            yield path.relative_to(folder).as_posix(), path.read_bytes()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
