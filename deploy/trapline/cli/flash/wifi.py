"""A Wi-Fi network, and the country whose channels the radio may use."""

import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files
from typing import Self

from trapline.shared.errors import UserError


@dataclass(frozen=True)
class Network:
    name: str
    key: str | None  # derived from the password, which itself is never written

    @classmethod
    def of(cls, name: str, password: str) -> Self:
        if not name.isprintable() or not 1 <= len(name.encode()) <= 32:
            raise UserError("a Wi-Fi network's name has 1 to 32 printable characters")
        if not password or re.fullmatch(r"[0-9a-fA-F]{64}", password):
            return cls(name, password.lower() or None)
        if not password.isprintable() or not 8 <= len(password.encode()) <= 63:
            raise UserError("a Wi-Fi password has 8 to 63 printable characters")
        return cls(
            name, hashlib.pbkdf2_hmac("sha1", password.encode(), name.encode(), 4096, 32).hex()
        )

    def keyfile(self) -> str:
        """For NetworkManager. Unlike network-config, it also serves Bookworm and a used card."""
        name = "".join(f"{byte};" for byte in self.name.encode())  # so that nothing needs escaping
        security = f"\n[wifi-security]\nkey-mgmt=wpa-psk\npsk={self.key}\n" if self.key else ""
        return (
            "[connection]\nid=trapline-wifi\ntype=wifi\nautoconnect-retries=0\n\n"
            f"[wifi]\nmode=infrastructure\nssid={name}\n{security}\n[ipv4]\nmethod=auto\n"
        )


def country_for(given: str | None, cmdline: str, timezone: str) -> str | None:
    """The one that is given, or else Imager's, or else the time zone's."""
    table = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    by_zone = {row[2]: row[0] for row in rows}
    if given is not None:
        code = given.strip().upper().replace("UK", "GB")
        if code not in by_zone.values():
            raise UserError(f"--country: {given!r} is not a country's two letters, like FR")
        return code
    imagers = re.search(r"cfg80211\.ieee80211_regdom=([A-Z]{2})", cmdline)
    return imagers[1] if imagers else by_zone.get(timezone)
