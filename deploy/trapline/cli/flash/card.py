"""The boot partition, and what is written on it."""

import base64
import hmac
import shutil
from pathlib import Path

from trapline.cli.flash.first_boot import first_boot_files, text_of
from trapline.cli.flash.software import own_wheel, pi_files
from trapline.cli.flash.wifi import Network
from trapline.device.hardware.fitting import with_wiring
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.settings.hardware import WiringSettings
from trapline.shared.sync.credentials import Credentials

_NAME_FILE = "trapline-name.txt"


class Card:
    def __init__(self, boot: Path) -> None:
        if not all((boot / name).is_file() for name in ("config.txt", "cmdline.txt")):
            raise UserError(
                f"{boot} is not a Pi's boot partition; write Raspberry Pi OS Lite (64-bit) to the "
                "card with Raspberry Pi Imager, plug it in again, and give its drive, bootfs"
            )
        if (boot / "kernel7.img").exists():
            raise UserError(f"{boot} holds the 32-bit Raspberry Pi OS; trapline needs the 64-bit")
        self._boot = boot
        self.cmdline = text_of(boot / "cmdline.txt")
        # Such a card takes up what is written here by itself, with no help from cloud-init.
        self.has_booted = (boot / "trapline-has-booted").exists()
        self.trap = text_of(boot / _NAME_FILE).strip() or None  # that it was last flashed for

    def settings_file(self) -> Path | None:
        path = self._boot / "trap.toml"
        return path if path.exists() else None

    def write(
        self,
        credentials: Credentials,
        settings_text: str,
        wiring: WiringSettings,
        network: Network | None,
        country: str | None,
    ) -> None:
        """Nothing is touched until every file has been made, and what starts it all comes last."""
        boot, kit = self._boot, pi_files()
        start = kit.pop("first-boot.sh")
        kit |= dict([own_wheel()])
        kit["flashed.toml"] = settings_text.encode()
        kit["secrets/credentials.json"] = credentials.to_json()
        kit["secrets/hotspot-password"] = hotspot_of(credentials)[1].encode()
        if country is not None:
            kit["country"] = country.encode()
        system = {"config.txt": with_wiring(text_of(boot / "config.txt"), wiring)}
        if not self.has_booted:
            system |= first_boot_files(boot, credentials.trap)
        if network is not None:
            kit["secrets/wifi.nmconnection"] = network.keyfile().encode()
        elif (earlier := boot / "trapline/secrets/wifi.nmconnection").exists():
            kit["secrets/wifi.nmconnection"] = earlier.read_bytes()

        shutil.rmtree(boot / "trapline", ignore_errors=True)
        for name, content in kit.items():
            write_atomically(boot / "trapline" / name, content)
        write_atomically(boot / "trap.toml", settings_text.encode())
        write_atomically(boot / _NAME_FILE, f"{credentials.trap}\n".encode())
        write_atomically(boot / "trapline/first-boot.sh", start)
        for name, text in system.items():
            write_atomically(boot / name, text.encode(errors="surrogateescape"))


def hotspot_of(credentials: Credentials) -> tuple[str, str]:
    """Its name and password, which are the same each time that the trap's card is flashed."""
    digest = hmac.digest(bytes.fromhex(credentials.secret), b"hotspot", "sha256")
    return f"trapline-{credentials.trap}"[:32], base64.b32encode(digest)[:12].decode().lower()
