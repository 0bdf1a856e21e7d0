"""`trapline count`: individuals in a folder, a video or another detector's boxes."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from trapline.cli import vision_options as options
from trapline.cli.output import print_json, warn, with_progress
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

if TYPE_CHECKING:
    from datetime import tzinfo

    from trapline.shared.results.tracks import TrackLog
    from trapline.shared.series import Count


def count(
    mode: options.Mode,
    source: Path = typer.Argument(help="A folder of photos, a video, or MOT text."),
    as_json: bool = typer.Option(False, "--json", help="Print the summary as JSON."),
    out: Path | None = typer.Option(None, help="A folder for the tables, tracks and chart."),
    timezone: str = typer.Option("UTC", help="The site's zone, such as Europe/Paris."),
    fps: float | None = typer.Option(None, help="Frames a second, where they have no times."),
    every: float | None = typer.Option(None, help="Seconds between photos that have no times."),
    detections: bool = typer.Option(False, "--detections", help="SOURCE is MOT text."),
    size: str | None = typer.Option(None, metavar="WxH", help="The frames' size, for MOT text."),
    forward: Literal["right", "left", "up", "down"] = typer.Option(
        "right", "--forward", "--direction", help="Duct: the way through the frame that is forward."
    ),
    finder: Literal["background", "detector"] | None = typer.Option(
        None, help="Duct: what finds the crickets; the background, unless --model is given."
    ),
    sex_model: Path | None = typer.Option(None, help="Duct: a model from `trapline train sex`."),
    crops: Path | None = typer.Option(None, help="Duct: a new folder for crops, sorted by sex."),
    model: options.Model = None,
    runtime: options.Runtime = "onnx",
    threshold: options.Threshold = None,
    px_per_mm: options.PxPerMm = None,
    min_length_mm: options.MinLength = None,
    max_length_mm: options.MaxLength = None,
    region: options.Region = options.WHOLE_FRAME,
) -> None:
    """Count each insect once, however many frames show it. No server is needed."""
    from dataclasses import asdict

    from trapline.cli.sources import interval_of, open_source
    from trapline.shared.results.tracks import TrackLog
    from trapline.shared.series import Count
    from trapline.shared.summary import summarise

    counting = options.counting_settings(
        model=model, runtime=runtime, threshold=threshold, px_per_mm=px_per_mm,
        min_length_mm=min_length_mm, max_length_mm=max_length_mm, region=region,
        duct={"forward": forward, "finder": finder, "sex_model": sex_model},
    )  # fmt: skip
    if crops and mode != "duct":
        raise UserError("--crops is for the duct mode")
    if crops and crops.exists() and (crops.is_file() or any(crops.iterdir())):
        raise UserError(
            f"{crops} is not empty, and crops that you have sorted must not be mixed up"
        )
    site = options.site_in(timezone)
    opened = open_source(source, mode, site.zone, interval_of(fps, every), detections, size)
    for warning in opened.warnings:
        warn(warning)
    if out:
        out.mkdir(parents=True, exist_ok=True)  # better to fail now than after the work
    with tempfile.TemporaryFile(dir=out) as scratch:
        tracks = TrackLog(scratch) if out else None
        counted = Count(mode, counting, site, tracks, crops)
        for frames, total in opened.series:
            counted.add_series(with_progress(frames, "Counting", total))
        if out and tracks:
            _write(out, counted, tracks, site.zone)
    summary = summarise(mode, counted.captures.values(), counted.individuals, site.zone)
    summary["frames_skipped"] = [*map(asdict, opened.skipped), *summary["frames_skipped"]]
    _warn_of(summary)
    if as_json:
        print_json(summary)
    else:
        _describe(summary)


def _write(out: Path, counted: "Count", tracks: "TrackLog", zone: "tzinfo") -> None:
    from trapline.shared.results.chart import chart_png
    from trapline.shared.results.tables import captures_csv, individuals_csv

    individuals, captures = counted.individuals, counted.captures
    write_atomically(out / "individuals.csv", individuals_csv(individuals, captures, zone))
    write_atomically(out / "captures.csv", captures_csv(captures, zone))
    write_atomically(out / "tracks.txt", tracks.chunks())
    if captures:
        chart = chart_png(counted.mode, list(captures.values()), individuals, zone)
        write_atomically(out / "chart.png", chart)


def _warn_of(summary: dict[str, Any]) -> None:
    from trapline.shared.modes.sticky import CARD_FULL_SHARE

    for skipped in summary["frames_skipped"]:
        warn(f"{skipped['file']}: {skipped['reason']}")
    for place, card in enumerate(summary.get("cards", ()), 1):
        if card["covered"] >= CARD_FULL_SHARE:
            warn(f"card {place} is filling up ({card['covered']:.0%} covered): insects may hide")


def _describe(summary: dict[str, Any]) -> None:
    used, skipped = summary["frames_used"], len(summary["frames_skipped"])
    print(f"{summary['individuals']} individuals in {used} frames ({skipped} skipped)")
    for place, card in enumerate(summary.get("cards", ()), 1):
        span = " to ".join(card[end][:16].replace("T", " ") for end in ("start", "end"))
        print(
            f"  card {place}, {span}: {card['individuals']} ({card['already_there']} at the start)"
        )
    for night in summary.get("nights", ()):
        found = f"{night['individuals']} (at most {night['most_at_once']} at once)"
        print(f"  night of {night['night']}: {found if night['frames'] else 'no usable frame'}")
    if "net" in summary:
        print("  forward {forward}, backward {backward}, net {net}".format(**summary))
        print("  net female {female}, male {male}, unknown {unknown}".format(**summary))
    if interval := summary.get("female_share_interval"):
        print("  females {:.0%} ({:.0%} to {:.0%})".format(summary["female_share"], *interval))
