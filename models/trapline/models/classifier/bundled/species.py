"""How `moth-species` is made."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from trapline.models.classifier.embedding import public_data_encoder
from trapline.models.classifier.folders import Embedded, Progress, class_folders, embedded
from trapline.models.classifier.names import label_for
from trapline.shared.bundle import Bundle
from trapline.shared.identification.classifier import MOTH_SPECIES, save_head
from trapline.shared.identification.encoder import Encode
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.training import train
from trapline.shared.taxonomy.checklist import read_checklist
from trapline.shared.taxonomy.tree import Taxonomy, taxon_from

SCOPE = "Lepidoptera"
CREDIT = (
    "`moth-species`: EU-Moths, by Korsch, Bodesheim and Denzler 2021, photographed and named by"
    " citizen scientists. No licence is stated; the authors ask for a citation."
)

_MISSPELT = {"Chlroclystis v-ata": "Chloroclystis v-ata"}
# What the checklist lacks: a species, its family, and other names that it goes by.
_UNLISTED = (
    ("Agrochola lunosa", "Noctuidae", "Omphaloscelis lunosa", "Anchoscelis lunosa"),
    ("Callimorpha dominula", "Erebidae"),
    ("Chloroclystis v-ata", "Geometridae"),
    ("Petrophora chlorosata", "Geometridae"),
    ("Spilarctia lutea", "Erebidae", "Spilosoma lutea"),
    ("Sunira circellaris", "Noctuidae", "Agrochola circellaris"),
)
_CARD = """\
# {name}

{labels} European moths: a head on the embeddings of {encoder}. A few labels are pairs of species
that photos cannot tell apart, and one is a genus. A moth that is none of them is meant to get a
genus, a family or only its order, but a close relative can take a known one's name: outside
north-west and central Europe, give the trap a checklist or fit a head of your own.

## Data

{photos:,} photos, with copies of each made small, turned and poorly lit, as a trap would see them.

- {credit}
- Families and synonyms: the UK and Denmark checklist of RolnickLab/ami-ml (MIT).
- The encoder: DINOv2, by Oquab et al. 2023 (Apache-2.0).

## Scores

Each photo and its 128 px copy were held back in turn, in five folds, to calibrate the head.
{top_1:.1%} of them got the right top label. `benchmarks/identification/species.py` measures it on
the data set's own folds, and on species that it was not fitted on.
"""


def moth_photos(data: Path, encode: Encode, progress: Progress) -> Embedded:
    known, warn = _european_moths(data), partial(print, file=sys.stderr)
    photos = embedded(class_folders(data / MOTH_SPECIES, known, warn), encode, progress, warn)
    labels = [label_for(one.name, known, _MISSPELT.get(one.name, "")) for one in photos.labels]
    return replace(photos, labels=labels)


def moth_species(data: Path, out: Path, progress: Progress) -> Bundle:
    photos = moth_photos(data, public_data_encoder(), progress)
    trained = train(photos.examples, photos.labels, SMALL, scope=SCOPE)
    held = trained.held_out
    card = _CARD.format(
        name=MOTH_SPECIES,
        labels=len(photos.labels),
        encoder=SMALL.name,
        photos=len(photos.paths),
        credit=CREDIT,
        top_1=(held.evidence.argmax(axis=1) == held.truth).mean(),
    )
    save_head(out, trained.settings, trained.head, card)
    return Bundle.load(out)


def _european_moths(data: Path) -> Taxonomy:
    known = read_checklist(data / "taxonomy" / "UK-Denmark_Moth-List_14Sep2023.csv").taxonomy()
    for species, family, *synonyms in _UNLISTED:
        genus = species.partition(" ")[0]
        known.add(
            taxon_from({"order": SCOPE, "family": family, "genus": genus, "species": species})
        )
        for synonym in synonyms:
            known.add_synonym(synonym, species)
    return known
