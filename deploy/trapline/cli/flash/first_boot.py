"""Has a stock card run first-boot.sh: by cloud-init on Trixie, by firstrun.sh on Bookworm."""

import re
from pathlib import Path
from typing import Any

import yaml

from trapline.shared.errors import UserError

_START = "sh /boot/firmware/trapline/first-boot.sh"
_START_IF_CLOUD_INIT_IS_DONE = f"[ ! -e /var/lib/cloud/instance/boot-finished ] || {_START}"
_MAX_BYTES = 200_000
_FIRSTRUN = """#!/bin/sh
rm -f /boot/firmware/firstrun.sh
sed -i 's| systemd.run.*||g' /boot/firmware/cmdline.txt
exit 0
"""
_RUN_FIRSTRUN = (
    "systemd.run=/boot/firmware/firstrun.sh systemd.run_success_action=reboot "
    "systemd.unit=kernel-command-line.target"
)


def first_boot_files(boot: Path, trap: str) -> dict[str, str]:
    """The files to write, holding all that Raspberry Pi Imager put in them."""
    if not (boot / "user-data").exists():
        return _firstrun_files(boot, _START)
    # cloud-init runs its commands at the first boot alone, which takes this word away.
    unused = "resize" in text_of(boot / "cmdline.txt").split()
    files = {} if unused else _firstrun_files(boot, _START_IF_CLOUD_INIT_IS_DONE)
    if not (boot / "meta-data").exists():
        files["meta-data"] = "instance-id: trapline\ndsmode: local\n"
    return files | {"user-data": _user_data(boot / "user-data", trap)}


def imagers_timezone(boot: Path) -> str | None:
    written = text_of(boot / "user-data") + text_of(boot / "firstrun.sh")
    found = re.search(r"""(?:^timezone: *|set_timezone )["']?([\w/+-]+)""", written, re.MULTILINE)
    return found[1] if found else None


def text_of(path: Path) -> str:
    if not path.exists():
        return ""
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is larger than {_MAX_BYTES // 1000} kB")
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def _user_data(path: Path, trap: str) -> str:
    config = _mapping(path)
    if "hostname" not in config:
        config |= {"hostname": trap.replace("_", "-").strip("-").lower(), "manage_etc_hosts": True}
    commands = config.get("runcmd") or []
    if not isinstance(commands, list):
        raise UserError(f"{path}: runcmd is not a list")
    config["runcmd"] = [*(command for command in commands if command != _START), _START]
    return f"#cloud-config\n{yaml.safe_dump(config, sort_keys=False, width=10_000)}"


def _firstrun_files(boot: Path, start: str) -> dict[str, str]:
    script = text_of(boot / "firstrun.sh") or _FIRSTRUN
    if _START not in script:
        # After Imager's own steps, which end by deleting the script.
        end = re.search(r"^rm -f \S*/firstrun\.sh$", script, re.MULTILINE)
        if end is None:
            raise UserError(f"{boot / 'firstrun.sh'} is not Raspberry Pi Imager's; remove it")
        script = f"{script[: end.start()]}{start}\n{script[end.start() :]}"
    cmdline = text_of(boot / "cmdline.txt").strip()
    if "systemd.run=" not in cmdline:
        cmdline += f" {_RUN_FIRSTRUN}"
    return {"firstrun.sh": script, "cmdline.txt": f"{cmdline}\n"}


def _mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(text_of(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict | None):
        raise UserError(f"{path} is not a cloud-init configuration that can be added to")
    return content or {}
