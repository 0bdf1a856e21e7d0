"""`trapline detect`: the insects in each photo, as COCO JSON."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import typer

from trapline.cli import vision_options as options
from trapline.cli.output import warn, with_progress
from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically

_MOST_THREADS = 4  # each holds a decoded photo


def detect(
    mode: options.Mode,
    paths: list[Path] = typer.Argument(help="Photos, or folders of them."),
    out: Path | None = typer.Option(None, help="The JSON file; by default standard output."),
    draw: Path | None = typer.Option(None, help="A folder for copies with the insects marked."),
    model: options.Model = None,
    runtime: options.Runtime = "onnx",
    threshold: options.Threshold = None,
    px_per_mm: options.PxPerMm = None,
    min_length_mm: options.MinLength = None,
    max_length_mm: options.MaxLength = None,
    region: options.Region = options.WHOLE_FRAME,
) -> None:
    """Find and outline the insects in each photo."""
    import msgspec

    from trapline.shared.folders import named_photos
    from trapline.shared.results.findings import CATEGORY, Findings
    from trapline.shared.vision.detector import Detector
    from trapline.shared.vision.picture import PHOTO_SUFFIXES, DamagedPhotoError, Picture

    counting = options.counting_settings(
        model=model, runtime=runtime, threshold=threshold, px_per_mm=px_per_mm,
        min_length_mm=min_length_mm, max_length_mm=max_length_mm, region=region,
    )  # fmt: skip
    if out and (out.is_dir() or out.suffix.lower() in PHOTO_SUFFIXES):
        raise UserError(f"--out names the JSON file to write, which {out} cannot be")
    photos = named_photos(paths, passing_over=_marked_name("") if draw else None)
    detector = Detector.load(mode, counting)

    def look(path: Path) -> Findings | DamagedPhotoError:
        try:
            picture = Picture.open(path)
            findings = Findings.of(picture, detector)
            if draw:
                write_atomically(draw / _marked_name(photos[path]), findings.drawn_on(picture))
        except DamagedPhotoError as error:
            return error
        return findings

    images: list[dict[str, Any]] = []
    annotations: list[msgspec.Raw] = []
    threads = min(os.cpu_count() or 1, _MOST_THREADS) if runtime == "onnx" else 1
    with ThreadPoolExecutor(threads) as pool:
        results = with_progress(pool.map(look, photos), "Detecting", len(photos))
        for result, name in zip(results, photos.values(), strict=True):
            if isinstance(result, DamagedPhotoError):
                warn(f"{name}: {result}")
                continue
            size = {"width": result.width, "height": result.height}
            images.append({"id": len(images) + 1, "file_name": name, **size})
            for annotation in result.annotations(px_per_mm):
                ids = {"id": len(annotations) + 1, "image_id": len(images)}
                # As text it takes far less memory.
                annotations.append(msgspec.Raw(msgspec.json.encode(ids | annotation)))
    coco = {"info": {}, "images": images, "annotations": annotations, "categories": [CATEGORY]}
    if out is None:
        sys.stdout.buffer.write(msgspec.json.encode(coco) + b"\n")
        return
    write_atomically(out, msgspec.json.encode(coco))
    print(f"{len(annotations)} insects in {len(images)} photos, written to {out}")


def _marked_name(name: str) -> str:
    """Never a photo's own name, so that no original is overwritten."""
    return f"{name}.marked.jpg"
