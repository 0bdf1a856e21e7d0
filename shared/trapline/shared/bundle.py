"""A model as data: a folder of weights, a card, and a manifest with their checksums."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec

from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

FORMAT = 1
MANIFEST = "bundle.json"
CARD = "CARD.md"
MAX_PACKED_BYTES = 512 * 2**20

Settings = TypeVar("Settings")
FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]{0,99}\Z")]


class _Version(msgspec.Struct):
    format: int


class Manifest(_Version):
    kind: str  # what the settings and the files mean, such as "detector"
    name: str
    settings: dict[str, Any]
    sha256: dict[FileName, str]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, source: str | Path, kind: str | None = None) -> Self:
        """Open a bundle's folder, or the bundled model of that name."""
        bundled = Path(str(files("trapline.weights"))) / source
        folder = bundled if isinstance(source, str) and bundled.is_dir() else Path(source)
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{source} is not a model bundle: it has no {MANIFEST}")
        manifest = _parse((folder / MANIFEST).read_bytes(), str(source))
        if kind is not None and manifest.kind != kind:
            raise UserError(f"{source} holds a {manifest.kind}, but a {kind} is needed")
        return cls(folder, manifest)

    @classmethod
    def unpack(cls, packed: bytes, folder: Path) -> Self:
        """Undo `pack`, checking every file before any is written."""
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_PACKED_BYTES:
                    raise UserError(f"the model is larger than {MAX_PACKED_BYTES >> 20} MiB")
                manifest = _parse(archive.read(MANIFEST), "the model")
                contents = {n: _checked(manifest, n, archive.read(n)) for n in manifest.sha256}
        except (zipfile.BadZipFile, KeyError) as error:
            raise UserError(f"the model is not a whole packed bundle: {error}") from None
        write_bundle(folder, manifest.kind, manifest.name, manifest.settings, contents)
        return cls(folder, manifest)

    @property
    def checksum(self) -> str:
        """Stands for the whole bundle, since the manifest holds every file's hash."""
        return hashlib.sha256(msgspec.json.encode(self.manifest, order="sorted")).hexdigest()

    def settings(self, shape: type[Settings]) -> Settings:
        try:
            return msgspec.convert(self.manifest.settings, shape)
        except msgspec.ValidationError as error:
            raise UserError(f"{self.folder / MANIFEST}: {error}") from None

    def read(self, name: str) -> bytes:
        if name not in self.manifest.sha256 or not (self.folder / name).is_file():
            raise UserError(f"the model in {self.folder} has no {name}")
        return _checked(self.manifest, name, (self.folder / name).read_bytes())

    def pack(self) -> bytes:
        """The bundle as one zip file, the same bytes every time."""
        contents = {name: self.read(name) for name in sorted(self.manifest.sha256)}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in {MANIFEST: msgspec.json.encode(self.manifest), **contents}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return packed.getvalue()


def write_bundle(
    folder: Path, kind: str, name: str, settings: object, contents: Mapping[str, bytes]
) -> Bundle:
    """Write `contents`, which should include a CARD, then the manifest that vouches for them."""
    hashes = {file: hashlib.sha256(content).hexdigest() for file, content in contents.items()}
    manifest = Manifest(FORMAT, kind, name, msgspec.to_builtins(settings), hashes)
    for file, content in contents.items():
        write_atomically(folder / file, content)
    write_atomically(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return Bundle.load(folder)


def _parse(content: bytes, source: str) -> Manifest:
    try:
        if msgspec.json.decode(content, type=_Version).format > FORMAT:
            raise UserError(f"{source} was made by a newer trapline; update this one")
        return msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError as error:
        raise UserError(f"{source} has a damaged {MANIFEST}: {error}") from None


def _checked(manifest: Manifest, name: str, content: bytes) -> bytes:
    if hashlib.sha256(content).hexdigest() != manifest.sha256[name]:
        raise UserError(f"{name} of the model {manifest.name} is damaged: its checksum differs")
    return content
