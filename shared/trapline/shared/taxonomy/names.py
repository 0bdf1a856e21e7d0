"""Scientific names as people write them, reduced to genus and epithet."""

import re
import unicodedata

# Brackets, and what marks italics in HTML and Markdown.
_ASIDES = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>|[_*]")
_MARKS = re.compile("[\u0300-\u036f]")  # accents, once they are parted from their letters
# After an epithet or a family's name. After a short word or an author it marks an abbreviation.
_FULL_STOP = re.compile(r"(^\w{4,}| [a-z-]{5,})[.,;](?!\S)")
_WORD = re.compile(r"[a-z]+(-[a-z]+)*", re.IGNORECASE)
_NO_EPITHET = {"sp", "spp", "spec", "indet", "agg", "complex"}
_HEDGES = {"cf", "cf.", "aff", "aff.", "nr", "nr.", "?"}


def canonical_name(text: str) -> str:
    """'NOCTUA (Noctua) PRONUBA L., 1758' gives 'Noctua pronuba', and 'Noctua sp.' gives 'Noctua'.

    A subspecies gives its species. Text that does not start like a name gives ''.
    """
    return next(iter(canonical_names(text)), "")


def canonical_names(text: str) -> list[str]:
    """As `canonical_name`, but both species of 'Thera variata or britannica' or 'A b/c'."""
    plain = _MARKS.sub("", _ASIDES.sub(" ", unicodedata.normalize("NFKD", text)))
    plain = _FULL_STOP.sub(r"\1", plain).replace("/", " or ")
    words = [word for word in plain.split() if word.lower() not in _HEDGES]
    if not words or len(words[0]) < 2 or not _WORD.fullmatch(words[0]):
        return []
    genus, rest = words[0].capitalize(), words[1:]
    if not rest or not _is_epithet(rest[0]) or _is_author_with_year(rest):
        return [genus]
    epithets = [rest[0]]  # which may itself be "or", as in Tethea or
    for joint, other in zip(rest[1::2], rest[2::2], strict=False):
        if joint.lower() != "or" or not _is_epithet(other):
            break
        epithets.append(other)
    return [f"{genus} {word.lower()}" for word in epithets if word.capitalize() != genus] or [
        f"{genus} {genus.lower()}"  # a tautonym, such as Cossus cossus
    ]


def _is_epithet(word: str) -> bool:
    return len(word) > 1 and bool(_WORD.fullmatch(word)) and word.lower() not in _NO_EPITHET


def _is_author_with_year(words: list[str]) -> bool:
    return words[0].istitle() and len(words) > 1 and words[1].isdigit()
