"""Which encoders there are, and where their weights come from."""

import hashlib
import os
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from trapline.shared.errors import UserError

WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class EncoderSpec:
    """One exact set of weights: a head means nothing on any other."""

    name: str  # on Hugging Face
    revision: str
    sha256: str
    megabytes: int
    width: int

    @property
    def short_name(self) -> str:
        return self.name.partition("/")[2]

    def graph_file(self, int8: bool) -> Path:
        name = f"{self.short_name}.{'int8' if int8 else 'float'}.onnx"
        return Path(str(files("trapline.weights"))) / "encoders" / name


SMALL = EncoderSpec(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    megabytes=88,
    width=384,
)
BASE = EncoderSpec(
    "facebook/dinov2-base",
    "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    megabytes=346,
    width=768,
)
ENCODERS = (SMALL, BASE)


def encoder_named(name: str) -> EncoderSpec:
    for spec in ENCODERS:
        if name.lower() in (spec.name, spec.short_name):
            return spec
    raise UserError(f"unknown encoder {name}: choose {' or '.join(e.name for e in ENCODERS)}")


def find_weights(spec: EncoderSpec, folder: Path | None) -> Path | None:
    """The weights in `folder` or, with no folder, in Hugging Face's cache. Contacts nothing."""
    if folder is not None:
        places = (folder / spec.short_name / WEIGHTS_FILE, folder / WEIGHTS_FILE)
        return next((path for path in places if path.is_file()), None)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read once, on import
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(spec.name, WEIGHTS_FILE, revision=spec.revision)
    return Path(cached) if isinstance(cached, str) else None


def fetch_weights(spec: EncoderSpec, folder: Path | None, progress: type | None = None) -> Path:
    """As `find_weights`, but downloads them if need be. `progress` replaces the tqdm bar."""
    found = find_weights(spec, folder)
    if found and (folder is not None or _is_intact(spec, found.read_bytes())):
        return found
    if folder is not None:
        raise UserError(f"{folder} has no {WEIGHTS_FILE}: copy that of {spec.name} there")
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(
            spec.name,
            WEIGHTS_FILE,
            revision=spec.revision,
            force_download=found is not None,
            tqdm_class=progress,
        )
    except Exception as error:  # the hub lets its HTTP library's errors through beside its own
        raise UserError(
            f"could not download {spec.name} ({type(error).__name__}): check the connection to "
            f"Hugging Face, or copy its {WEIGHTS_FILE} into a folder and name that folder"
        ) from error
    return Path(path)


def read_weights(spec: EncoderSpec, path: Path) -> bytes:
    content = path.read_bytes()
    if not _is_intact(spec, content):
        raise UserError(f"{path} is damaged, or is not the weights of {spec.name}")
    return content


def _is_intact(spec: EncoderSpec, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == spec.sha256
