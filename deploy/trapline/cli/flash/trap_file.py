"""The card's trap.toml, with its comments kept."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from trapline.cli.flash.first_boot import text_of
from trapline.cli.flash.software import pi_files
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import TrapSettings, parse_table, read_table, trap_settings

_CREDENTIALS = "/etc/trapline/credentials.json"  # where first-boot.sh puts them


def trap_file(
    start: Path | None, changes: Mapping[str, object], usual_zone: str | None
) -> tuple[str, TrapSettings]:
    """`changes` has names like "site.timezone". Those that are None are left as they are."""
    if start is not None:
        trap_settings({"mode": changes["mode"]} | read_table(start), str(start))
    elif changes["mode"] is None:
        raise UserError("say which trap this is, with --mode sticky, moth or duct")
    text = text_of(start) if start else pi_files()["trap.toml"].decode()
    for name, value in {**changes, "server.credentials": _CREDENTIALS}.items():
        if value is not None:
            text = _with_setting(text, name, value)
    if "timezone" not in parse_table(text.encode(), "trap.toml").get("site", {}) and usual_zone:
        text = _with_setting(text, "site.timezone", usual_zone)
    settings = trap_settings(parse_table(text.encode(), "trap.toml"), "trap.toml")
    if settings.mode == "moth" and "timezone" not in settings.site.model_fields_set:
        raise UserError(
            "a moth trap must know when it is night: give --timezone, like Europe/Paris"
        )
    counting = settings.counting
    if settings.camera.folder or counting.model or counting.duct.sex_model:
        raise UserError(
            f"{start} names a folder on this computer; send a model with `trapline push --model`"
        )
    return text, settings


def _with_setting(text: str, name: str, value: object) -> str:
    section, _, key = name.rpartition(".")
    document = tomlkit.parse(text)
    if section and key not in document.get(section, {}):
        # Where the file offers the line as a comment, it goes in that place.
        offer = rf"^(\[{section}\]\n(?:[^\[\n].*\n|\n)*?)# (?={key} = )"
        document = tomlkit.parse(re.sub(offer, r"\1", text, count=1, flags=re.MULTILINE))
    table: Any = document.setdefault(section, {}) if section else document
    table[key] = value
    return tomlkit.dumps(document)
