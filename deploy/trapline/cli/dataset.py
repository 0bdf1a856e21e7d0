"""`trapline dataset`: training photos for a region's checklist."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import typer

from trapline.cli.classify import open_checklist
from trapline.cli.output import print_json, warn, with_progress
from trapline.shared.errors import UserError


def dataset(
    checklist: Path = typer.Argument(help="Species, one a line or as a CSV table."),
    out: Path = typer.Option(help="The folder to fill. Run again to go on where it stopped."),
    archive: Path | None = typer.Option(
        None, help="A GBIF download (Darwin Core Archive). Without it, only names are resolved."
    ),
    per_species: int = typer.Option(100, min=1, max=5000, help="The most photos of a species."),
    licences: str = typer.Option("cc0,cc-by,cc-by-sa", help="Add cc-by-nc if you may use it."),
    rate: float = typer.Option(2, min=0.01, max=1000, help="Requests a second to any one host."),
    refresh: bool = typer.Option(False, help="Also ask GBIF about names that have a key."),
    gbif_url: str = typer.Option("https://api.gbif.org", help="GBIF's API, or a mirror."),
    as_json: bool = typer.Option(False, "--json", help="Print the summary as JSON."),
) -> None:
    """Resolve a checklist against GBIF and fetch photos to train a classifier on."""
    from trapline.models.region.dataset import Photos, collect_photos, resolve_names, write_names
    from trapline.models.region.fetching import Fetcher
    from trapline.models.region.gbif import resolver
    from trapline.models.region.ledger import Ledger
    from trapline.models.region.licences import parse_licences

    listed, allowed = open_checklist(checklist), parse_licences(licences)
    if checklist.resolve() == (out / "checklist.csv").resolve():
        raise UserError(f"{checklist} would be overwritten: rename it, or choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    trusted = [urlsplit(gbif_url).hostname or ""]
    with closing(Ledger(out)) as ledger, closing(Fetcher(rate, trusted)) as fetcher:
        names = resolve_names(listed, resolver(gbif_url, fetcher, ledger), refresh, _progress)
        write_names(names, out)
        photos = Photos()
        if archive:
            photos = collect_photos(
                names, archive, out, per_species, allowed, fetcher, ledger, _progress
            )

    for cause, count in photos.to_retry.items():
        warn(f"{count} photos not fetched ({cause}); run this again to retry")
    synonyms, total = names.taxonomy.synonyms, sum(photos.by_species.values())
    if as_json:
        doubts = {entry.name: entry.doubt for entry in names.doubtful}
        summary = {"species": names.species, "synonyms": synonyms, "doubtful": doubts}
        print_json(summary | {"photos": total} | asdict(photos))
        return
    print(f"{len(names.species)} species, with {len(synonyms)} synonyms merged into them")
    print(f"{len(names.doubtful)} doubtful names, listed in {out / 'doubtful.csv'}")
    if not archive:
        print(f"Next, post {out / 'gbif-request.json'} to GBIF and give its download as --archive")
        return
    without = sum(count == 0 for count in photos.by_species.values())
    print(f"{total} photos, credited in {out / 'credits.csv'}; {without} species have none")
    for reason, count in photos.dropped.items():
        print(f"  dropped, {reason}: {count}")


def _progress(items: Sequence[Any], description: str) -> Iterable[Any]:
    return with_progress(items, description, len(items))
