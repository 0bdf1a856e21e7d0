"""Resolves a checklist against GBIF's backbone taxonomy, with its v2 name matcher."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

import msgspec

from trapline.models.region.fetching import Fetcher, RefusedError, UnavailableError
from trapline.models.region.ledger import Ledger
from trapline.shared.errors import UserError
from trapline.shared.taxonomy.checklist import Entry, doubt_about
from trapline.shared.taxonomy.tree import RANKS, Taxon, taxon_from


class _Usage(msgspec.Struct):
    key: str | int
    name: str
    rank: str = ""
    status: str = ""


class _Diagnostics(msgspec.Struct, rename="camel"):
    match_type: str


class _Match(msgspec.Struct):
    diagnostics: _Diagnostics
    usage: _Usage | None = None
    classification: list[_Usage] = []  # that of the accepted name, even for a synonym


def resolver(api: str, fetcher: Fetcher, ledger: Ledger) -> Callable[[Entry], Entry]:
    """Gives an entry its accepted species, or else a `doubt` that says why it has none."""

    def resolve(entry: Entry) -> Entry:
        query = {"scientificName": entry.name, "taxonRank": "species", "kingdom": "Animalia"}
        url = f"{api.rstrip('/')}/v2/species/match?{urlencode(query)}"
        try:
            reply = ledger.reply(url) or fetcher.get(url)
            match = msgspec.json.decode(reply, type=_Match)
        except (RefusedError, UnavailableError) as error:
            raise UserError(f"GBIF gave no answer ({error}); run this again to go on") from None
        except msgspec.DecodeError as error:
            raise UserError(f"{api} does not answer like GBIF's name matcher: {error}") from None
        ledger.keep_reply(url, reply)
        return _matched(entry, match)

    return resolve


def download_request(species: list[Taxon]) -> dict[str, object]:
    """What to post to GBIF's download API for an archive of these species' photos."""
    keys = sorted({str(taxon.gbif_key) for taxon in species if taxon.gbif_key})
    predicates = [
        {"type": "in", "key": "TAXON_KEY", "values": keys},
        {"type": "equals", "key": "MEDIA_TYPE", "value": "StillImage"},
    ]
    return {"format": "DWCA", "predicate": {"type": "and", "predicates": predicates}}


def _matched(entry: Entry, match: _Match) -> Entry:
    status = match.usage.status if match.usage else ""
    doubt = doubt_about(status, match.diagnostics.match_type)
    ranks = {usage.rank.lower(): usage for usage in match.classification}
    if "species" not in ranks:
        unknown = Taxon(entry.name, "species")
        return replace(entry, taxon=unknown, doubt=doubt or doubt_about("", "higherrank"))
    key = str(ranks["species"].key)
    names = {rank: ranks[rank].name for rank in RANKS if rank in ranks}
    return replace(
        entry, taxon=taxon_from(names, int(key) if key.isdecimal() else None), doubt=doubt
    )
