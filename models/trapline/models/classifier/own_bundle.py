"""Wraps a user's own ONNX classifier as a bundle."""

import json
from pathlib import Path
from typing import Any

import msgspec

from trapline.models.classifier.names import label_for
from trapline.shared.bundle import CARD, MAX_PACKED_BYTES
from trapline.shared.errors import UserError
from trapline.shared.identification.classifier import NETWORK_FILE, ClassifierSettings, save_bundle
from trapline.shared.identification.own_network import NetworkSettings, OwnNetwork, input_form
from trapline.shared.identification.training import check_label_count
from trapline.shared.taxonomy.tree import Taxonomy

MAX_LABEL_FILE_BYTES = 4 * 2**20


def bundle_network(
    network: Path, label_file: Path, out: Path, known: Taxonomy, given: dict[str, Any], scope: str
) -> int:
    """`given` holds those NetworkSettings that the user has set. Gives the number of labels."""
    labels = tuple(label_for(name, known) for name in label_names(label_file))
    check_label_count(len(labels))
    if network.stat().st_size > MAX_PACKED_BYTES - MAX_LABEL_FILE_BYTES:
        raise UserError(f"{network} is larger than a bundle may be, {MAX_PACKED_BYTES >> 20} MiB")
    model = network.read_bytes()
    try:
        feeding = msgspec.convert(input_form(model) | given, NetworkSettings)
    except msgspec.ValidationError as error:
        raise UserError(f"these settings cannot be used: {error}") from None
    OwnNetwork(model, feeding, len(labels), threads=1)  # refuses what does not run
    settings = ClassifierSettings(labels, network=feeding, scope=scope)
    card = f"# {out.stem}\n\nThe network {network.name}, with {len(labels)} labels.\n"
    save_bundle(out, settings, {NETWORK_FILE: model, CARD: card.encode()})
    return len(labels)


def label_names(path: Path) -> list[str]:
    """One name a line, or JSON: a list, or a map between names and numbers either way round."""
    with path.open("rb") as file:
        content = file.read(MAX_LABEL_FILE_BYTES + 1)
    if len(content) > MAX_LABEL_FILE_BYTES:
        raise UserError(f"{path}: a list of labels may be {MAX_LABEL_FILE_BYTES >> 20} MiB at most")
    try:
        text = content.decode(json.detect_encoding(content)).strip()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
    if not text.startswith(("[", "{")):
        return [name for line in text.splitlines() if (name := line.strip(' \t\xa0",;'))]
    try:
        listed = msgspec.json.decode(text, type=list[str] | dict[str, int | str])
        if isinstance(listed, list):
            return listed
        pairs = ((v, k) if isinstance(v, int) else (int(k), v) for k, v in listed.items())
        numbered = dict(pairs)
        return [numbered[number] for number in range(len(listed))]
    except (msgspec.DecodeError, ValueError, KeyError):
        raise UserError(f"{path} must list the names, or number them from 0 with no gap") from None
