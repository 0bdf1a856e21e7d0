import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.shared.errors import UserError
from trapline.shared.identification.encoder import Encoder
from trapline.shared.identification.encoder_weights import SMALL
from trapline.shared.identification.fitting import Example, evidence_for, fit_head
from trapline.shared.identification.labels import CONFIDENT, Calibration, Label, LabelTree
from trapline.shared.identification.training import train
from trapline.shared.taxonomy.checklist import parse_checklist


def moth(family, species, *synonyms):
    above = {"order": "Lepidoptera", "family": family, "genus": species.split()[0]}
    return Label(species, above | {"species": species}, synonyms)


LABELS = [
    moth("Noctuidae", "Noctua comes", "Triphaena comes"),
    moth("Noctuidae", "Noctua pronuba"),
    moth("Noctuidae", "Xestia baja"),
    moth("Geometridae", "Idaea aversata"),
    Label("fly", {"order": "Diptera"}),
    Label("debris"),
]
TREE = LabelTree(LABELS)


def answer_to(shares):
    return TREE.answers(np.log(np.array([shares]) + 1e-12), {"label": Calibration()})[0]


@pytest.mark.parametrize(
    ("shares", "name"),
    [
        ((95, 5, 0, 0, 0, 0), "Noctua comes"),
        ((60, 35, 5, 0, 0, 0), "Noctua"),
        ((50, 10, 35, 5, 0, 0), "Noctuidae"),
        ((50, 0, 0, 45, 5, 0), "Lepidoptera"),
        ((50, 0, 0, 0, 50, 0), "Insecta"),
        ((0, 0, 0, 0, 20, 80), "Insecta"),
        ((0, 0, 0, 0, 5, 95), "debris"),
    ],
)
def test_the_answer_is_the_deepest_rank_that_is_confident(shares, name):
    assert answer_to(shares).name == name


@given(st.lists(st.sampled_from([0, 1, 7, 100, 3000]), min_size=6, max_size=6).filter(any))
def test_an_answer_s_score_is_the_sum_of_the_labels_below_it(shares):
    answer = answer_to(shares)
    below = [
        share
        for share, label in zip(shares, LABELS, strict=True)
        if answer.name in ([t.name for t in label.taxon.lineage] if label.taxon else ["debris"])
    ]
    assert answer.score == pytest.approx(sum(below) / sum(shares), abs=1e-6)
    assert answer.score >= CONFIDENT or answer.name == "Insecta"


def test_a_checklist_allows_species_by_any_name_and_all_that_is_broader():
    listed = parse_checklist(b"Triphaena comes\nIDAEA AVERSATA (L.)", "list").taxonomy()
    assert TREE.allowed_by(listed).tolist() == [True, False, False, True, True, True]


def sightings(centres, each, noise, random):
    return [
        Example(str(kind), f"{kind} {n}", centre + noise * random.normal(size=(1, len(centre))))
        for kind, centre in enumerate(centres)
        for n in range(each)
    ]


def test_probabilities_are_calibrated_and_strangers_are_not_named():
    random = np.random.default_rng(0)
    centres = random.normal(size=(60, 200))
    labels = [Label(str(kind), {"group": str(kind)}) for kind in range(40)]
    trained = train(sightings(centres[:40], 15, 1.6, random), labels, SMALL)
    fresh = sightings(centres, 15, 1.6, random)[:660]  # about a tenth are strangers
    evidence = evidence_for(trained.head, fresh)
    answers = LabelTree(labels).answers(evidence, trained.settings.calibrations)
    right = [answer.best.name == one.label for answer, one in zip(answers, fresh, strict=True)]
    assert np.mean([answer.best_score for answer in answers]) == pytest.approx(
        np.mean(right), abs=0.05
    )
    assert np.mean([answer.named for answer in answers[:600]]) > 0.7
    assert np.mean([answer.named for answer in answers[600:]]) < 0.1


def test_a_head_that_knows_one_order_does_not_put_every_stranger_in_it():
    random = np.random.default_rng(0)
    centres = random.normal(size=(40, 200))
    labels = [Label(str(n), {"order": "Lepidoptera", "group": str(n)}) for n in range(20)]
    trained = train(sightings(centres[:20], 10, 1.6, random), labels, SMALL)
    evidence = evidence_for(trained.head, sightings(centres[20:], 5, 1.6, random))
    answers = LabelTree(labels).answers(evidence, trained.settings.calibrations)
    assert np.mean([answer.is_within("Lepidoptera") for answer in answers]) < 0.15


def test_size_tells_apart_kinds_that_look_the_same():
    random = np.random.default_rng(0)

    def insects(count):
        return [
            Example(name, "", look + random.normal(size=(1, 200)), mm * random.uniform(0.9, 1.1))
            for name, look, mm in (("small", 1, 2), ("large", 1, 6), ("other", -1, 4))
            for _ in range(count)
        ]

    evidence = evidence_for(fit_head(insects(40), ["small", "large", "other"]), insects(20))
    assert np.mean(evidence.argmax(axis=1) == np.repeat([0, 1, 2], 20)) > 0.9


def test_other_weights_are_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match="damaged, or is not the weights"):
        Encoder(SMALL, tmp_path / "model.safetensors")


def test_a_handicap_holds_in_the_head_and_in_what_it_is_calibrated_on():
    random = np.random.default_rng(0)
    examples = sightings(random.normal(size=(2, 200)), 10, 1, random)
    labels = [Label(kind, {"group": kind}) for kind in "01"]
    even, uneven = (train(examples, labels, SMALL, handicaps=h) for h in ({}, {"1": 0.1}))
    taken = evidence_for(even.head, examples) - evidence_for(uneven.head, examples)
    assert np.allclose(taken, [0, 0.1], atol=1e-5)
    assert np.allclose(even.held_out.evidence - uneven.held_out.evidence, [0, 0.1], atol=1e-5)
