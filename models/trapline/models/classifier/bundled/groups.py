"""How `insect-groups` is made."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from trapline.models.classifier.bundled import species
from trapline.models.classifier.bundled.group_views import (
    card_crops,
    drawn_caddisflies,
    screen_crops,
    sheet_moths,
    web_photos,
)
from trapline.models.classifier.embedding import public_data_encoder
from trapline.models.classifier.folders import Progress
from trapline.models.public_sets import STICKY_PI_CREDIT
from trapline.shared.bundle import Bundle
from trapline.shared.identification.classifier import GROUPS, save_head
from trapline.shared.identification.encoder import Encode
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.fitting import Example
from trapline.shared.identification.groups import GROUP_LABELS
from trapline.shared.identification.training import Trained, train

# Most of what is known of screens is moths, so a stranger there looks most like one. This evens
# the two kinds of mistake on sites that were left out.
_MOTH_HANDICAP = 0.04

_CARD = """\
# {name}

Insect or debris, and the broad group: a head on the embeddings of {encoder}.
"insect" is any other, such as a bug or a caddisfly, or one that is too small or too broken to
place, as most on a card are. Only moths, flies, "insect" and debris were fitted on many crops from
traps; the other groups come from photos of live insects, and are seldom told on a card.

## Data

The crops' groups, and all debris, are model-labelled: see `crop-labels.csv` beside the builder.
Insects were also cut out and put on simulated screens, along with drawn caddisflies.

- `insect-groups`: Kaggle's "Agricultural Pests Image Dataset". No licence is stated in the copy
  used, and a few of its folder names are wrong.
- {moths}
- {sticky_pi}
- `sticky-cards/train`: SPoHF v9, by Salz and Riebner, on Roboflow Universe (CC BY 4.0).
- `moth-screen/train`, with model-labelled boxes: RolnickLab/ami-data-companion (repository
  AGPL-3.0) and ami-ml (MIT).
- The blue sheet of `moth-screen/unlabelled`: Hubbard Brook (repository Apache-2.0).
- The encoder: DINOv2, by Oquab et al. 2023 (Apache-2.0).

## Scores

Photos, and screens by their site, were held back in turn, in five folds, to calibrate the head.
`benchmarks/identification/groups.py` also measures it on cards and screens that it never saw.

| Label | Held back | Right top label |
| --- | --- | --- |
{table}
"""


def group_examples(data: Path, encode: Encode, progress: Progress) -> list[Example]:
    sightings = chain(
        screen_crops(data),
        card_crops(data),
        web_photos(data),
        sheet_moths(data),
        drawn_caddisflies(),
    )
    return [
        Example(one.label, one.source, encode(one.views), testable=one.real)
        for one in progress(sightings, "Embedding", None)
    ]


def train_groups(examples: Sequence[Example]) -> Trained:
    """Its set is closed, since "insect" already stands for every kind that it does not know."""
    return train(examples, GROUP_LABELS, SMALL, open_set=False, handicaps={"moth": _MOTH_HANDICAP})


def insect_groups(data: Path, out: Path, progress: Progress) -> Bundle:
    trained = train_groups(group_examples(data, public_data_encoder(), progress))
    held = trained.held_out
    tested, right = Counter(held.truth), Counter(held.truth[held.evidence.argmax(1) == held.truth])
    rows = (
        f"| {label.name} | {tested[number]} | {right[number] / tested[number]:.0%} |"
        for number, label in enumerate(GROUP_LABELS)
    )
    card = _CARD.format(
        name=GROUPS,
        encoder=SMALL.name,
        moths=species.CREDIT,
        sticky_pi=STICKY_PI_CREDIT,
        table="\n".join(rows),
    )
    save_head(out, trained.settings, trained.head, card)
    return Bundle.load(out)
