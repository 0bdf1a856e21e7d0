"""Makes the kernel and the bootloader match trap.toml: `python -m … fitting FILE`, as root.

It exits with REBOOT_NEEDED if it has changed something that only a new boot takes up.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.settings.hardware import WiringSettings
from trapline.shared.settings.trap import TrapSettings, load_trap_settings

REBOOT_NEEDED = 10

_BEGIN, _END = "# trapline: from trap.toml, and written again when that changes", "# trapline: end"
_BATTERY_RULE = "etc/udev/rules.d/90-trapline-ina219.rules"
# No overlay offers this chip, so it is announced to its driver whenever the bus appears.
_ANNOUNCE_INA219 = (
    'ACTION=="add", SUBSYSTEM=="i2c", KERNEL=="i2c-1", ATTR{new_device}="ina219 0x40"\n'
)
_DEEP_HALT = ("POWER_OFF_ON_HALT=1", "WAKE_ON_GPIO=0")  # 3 mA, where a plain halt draws over 1 W


def with_wiring(config_txt: str, wiring: WiringSettings) -> str:
    """config.txt with trapline's block put in or replaced, and all else as it was."""
    before, _, rest = config_txt.partition(f"\n{_BEGIN}\n")
    after = rest.partition(f"{_END}\n")[2]
    lines = _boot_lines(wiring)
    block = "\n".join(["", _BEGIN, "[all]", *lines, _END, ""]) if lines else ""
    return before + block + after


def fit(settings: TrapSettings, root: Path = Path("/")) -> bool:
    """Whether anything was changed."""
    config = root / "boot/firmware/config.txt"
    text = config.read_text(errors="surrogateescape")
    rule = _ANNOUNCE_INA219 if settings.wiring.battery_monitor else ""
    changed = _write(config, with_wiring(text, settings.wiring)) | _write(
        root / _BATTERY_RULE, rule
    )
    model = root / "proc/device-tree/model"
    is_pi_5 = model.exists() and model.read_text().startswith("Raspberry Pi 5")
    if is_pi_5 and (settings.power.between_captures == "halt" or settings.power.empty_battery_v):
        changed |= _allow_deep_halt()
    return changed


def _boot_lines(wiring: WiringSettings) -> list[str]:
    # From the first second of a boot: a lamp must not light, nor a timer board cut the power.
    outputs = [*wiring.lights, *([wiring.power_off] if wiring.power_off else [])]
    lines = [f"gpio={pin}=op,{'dh' if pin in wiring.active_low else 'dl'}" for pin in outputs]
    if wiring.dht22:
        lines.append(f"dtoverlay=dht11,gpiopin={wiring.dht22}")
    if wiring.i2c_climate:
        lines.append(f"dtoverlay=i2c-sensor,{wiring.i2c_climate}")
    if wiring.i2c_climate or wiring.battery_monitor:
        lines += ["dtoverlay=", "dtparam=i2c_arm=on"]  # or it would go to the last overlay
    return lines


def _allow_deep_halt() -> bool:
    lines = subprocess.check_output(["rpi-eeprom-config"], text=True).splitlines()
    if set(_DEEP_HALT) <= set(lines):
        return False
    keys = tuple(setting.partition("=")[0] for setting in _DEEP_HALT)
    wanted = [*(line for line in lines if not line.startswith(keys)), "[all]", *_DEEP_HALT, ""]
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(wanted))
        file.flush()
        subprocess.run(["rpi-eeprom-config", "--apply", file.name], check=True)
    return True


def _write(path: Path, text: str) -> bool:
    if text == (path.read_text(errors="surrogateescape") if path.exists() else ""):
        return False
    write_atomically(path, text.encode(errors="surrogateescape"))
    return True


if __name__ == "__main__":
    try:
        sys.exit(REBOOT_NEEDED if fit(load_trap_settings(Path(sys.argv[1]))) else 0)
    except UserError as error:
        sys.exit(str(error))
