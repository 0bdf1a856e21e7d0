"""`trapline train detector`, `train bundled` and `evaluate`."""

import pkgutil
from pathlib import Path
from typing import Annotated

import typer

from trapline.cli import vision_options as options
from trapline.cli.output import print_json, warn, with_progress
from trapline.shared.errors import UserError

Labelled = Annotated[
    list[Path], typer.Argument(help="Folders of photos labelled as COCO, YOLO, VOC or SVG.")
]
Empty = Annotated[Path | None, typer.Option(help="A folder of photos that show no insect.")]
Out = Annotated[Path, typer.Option(help="The model's folder. Run again to go on after a stop.")]


def train_detector(
    mode: options.Mode,
    sources: Labelled,
    out: Out,
    steps: int = typer.Option(3000, min=1, max=10**7, help="About 12 a second on one core."),
    start: str | None = typer.Option(
        None, help="A detector's folder, or 'imagenet'; by default the mode's bundled detector."
    ),
    empty: Empty = None,
    terms: str = typer.Option("not stated", help="Whose photos these are, for the model's card."),
) -> None:
    """Fit a detector to your own labelled photos, on a GPU if there is one."""
    from trapline.models.detector import training
    from trapline.models.evaluation import Trial
    from trapline.models.labels.photo import LabelledSet
    from trapline.models.labels.reading import read_empty, read_labelled
    from trapline.models.labels.split import split
    from trapline.shared.bundle import CARD, Bundle
    from trapline.shared.vision.detector import BUNDLE_KIND

    check_free(out)
    first = None if start == "imagenet" else Bundle.load(start or f"{mode}-detector", BUNDLE_KIND)
    sets, trials = [], []
    about = [
        "## Data",
        f"Started from {first.manifest.name if first else 'ImageNet'}. Terms: {terms}.",
    ]
    for source in sources:
        fitted, held, way = split(read_labelled(source, warn))
        name = source.resolve().name
        sets.append(LabelledSet(fitted))
        trials += [Trial(f"{name}, held back by {way}", held)] if held else []
        about.append(f"- {name}: fitted on {len(fitted)} photos, with {len(held)} held back")
    if empty:
        sets[0].photos.extend(read_empty(empty, warn))
    plan = training.Plan(mode, sets, steps, "\n\n".join(about), trials, start=first)
    print(training.train_detector(plan, out, with_progress).read(CARD).decode())


def train_bundled(
    name: Annotated[str, typer.Argument(help="Such as sticky-detector or sticky-matcher.")],
    data: Annotated[Path, typer.Argument(help="The folder of public data sets.")],
    out: Out,
) -> None:
    """Retrain a model that comes with trapline."""
    from trapline.models.bundled import BUILDERS
    from trapline.shared.bundle import CARD

    if name not in BUILDERS:
        raise UserError(f"no bundled model is called {name}; there are {', '.join(BUILDERS)}")
    check_free(out)
    print(pkgutil.resolve_name(BUILDERS[name])(data, out, with_progress).read(CARD).decode())


def evaluate(
    mode: options.Mode,
    sources: Labelled,
    empty: Empty = None,
    ignore_below_px: float = typer.Option(0, help="Do not hold a shorter box against the model."),
    as_json: bool = typer.Option(False, "--json", help="Print the scores as JSON."),
    model: options.Model = None,
    runtime: options.Runtime = "onnx",
    threshold: options.Threshold = None,
) -> None:
    """Score a detector against labelled photos, at IoU 0.5."""
    from trapline.models.evaluation import Trial, score_table
    from trapline.models.labels.reading import read_empty, read_labelled
    from trapline.shared.vision.detector import Detector

    counting = options.counting_settings(model=model, runtime=runtime, threshold=threshold)
    detector = Detector.load(mode, counting)
    trials = [Trial(str(s), read_labelled(s, warn), ignore_below_px) for s in sources]
    trials += [Trial(str(empty), read_empty(empty, warn))] if empty else []
    rows = [trial.run(detector) for trial in with_progress(trials, "Scoring", len(trials))]
    if as_json:
        print_json({"threshold": detector.threshold, "sets": rows})
    else:
        print(score_table(rows))


def check_free(out: Path) -> None:
    from trapline.shared.bundle import MANIFEST

    if out.exists() and not (out / MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} holds something other than a model: choose another --out")
