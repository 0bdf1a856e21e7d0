"""Which photos may be used. A photo with no licence of its own is taken as all rights reserved."""

import re

from trapline.shared.errors import UserError

KNOWN = ("cc0", "cc-by", "cc-by-sa", "cc-by-nc", "cc-by-nc-sa", "cc-by-nd", "cc-by-nc-nd")

_PUBLIC_DOMAIN = re.compile(r"creativecommons\.org/publicdomain/|\bcc[ -]?0\b|^public domain$")
_CREATIVE_COMMONS = re.compile(r"(?:creativecommons\.org/licenses/|\bcc[ -]?)by\b")
_CONDITIONS = {
    "nc": re.compile(r"\bnc\b|non[ -]?commercial"),
    "sa": re.compile(r"\bsa\b|share[ -]?alike"),
    "nd": re.compile(r"\bnd\b|no[ -]?deriv"),
}


def licence_of(text: str) -> str | None:
    """One of `KNOWN` for a licence's address or short name, or None for any other terms."""
    plain = text.lower().replace("_", " ").strip()
    if _CREATIVE_COMMONS.search(plain):
        name = "-".join(["cc-by", *(c for c, words in _CONDITIONS.items() if words.search(plain))])
        return name if name in KNOWN else None
    return "cc0" if _PUBLIC_DOMAIN.search(plain) else None


def parse_licences(listed: str) -> frozenset[str]:
    names = frozenset(name.strip().lower() for name in listed.split(","))
    if unknown := names - set(KNOWN):
        raise UserError(f"unknown licence {min(unknown)!r}; choose from {', '.join(KNOWN)}")
    return names
