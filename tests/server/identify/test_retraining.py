import pytest


@pytest.fixture
def card(new_site):
    return new_site(mode="sticky")


def fit(site, client):
    client.post("/api/identification/heads", json={"mode": site.mode}).raise_for_status()
    site.work()
    return client.get("/api/identification").json()["heads"][0]


def test_a_new_head_is_scored_on_later_nights_and_used_only_when_switched_on(card, client, decide):
    for kind, name in (("thrips", "Thysanoptera"), ("fly", "Diptera")):
        ids = card.catch(*(card.insect(kind, night * 10) for night in range(8) for _ in range(3)))
        decide("name", ids, name=name, new_rank="order")
    (unseen, corrected) = card.catch("thrips", "thrips")
    decide("name", [corrected], name="Lepidoptera")
    views = card.encoder.views

    head = fit(card, client)
    lines = {line["taxon"]: line for line in head["report"]["taxa"]}
    thrips = lines["Thysanoptera"]
    assert (thrips["confirmed"], thrips["held_back"]) == (24, 9)
    assert (thrips["current"]["found"], thrips["new"]) == (0, {"found": 1, "right": 1})
    assert "Thysanoptera" in client.get("/identification").text
    assert card.row(unseen).taxon == "Insecta"

    for in_use, name in ((True, "Thysanoptera"), (False, "Insecta")):
        client.patch(f"/api/identification/heads/{head['id']}", json={"in_use": in_use})
        card.work()
        assert (card.row(unseen).taxon, card.row(corrected).taxon) == (name, "Lepidoptera")
    assert card.encoder.views == views

    packed = client.get(f"/identification/heads/{head['id']}.zip").content
    sent = {"data": {"mode": "moth"}, "files": {"file": ("head.zip", packed)}}
    assert client.post("/api/identification/bundles", **sent).json()["in_use"] is False


def test_too_little_to_learn_from_is_said_and_cannot_be_switched_on(card, client, decide):
    decide("confirm", card.catch("fly", "fly", "fly"))
    head = fit(card, client)
    assert "two kinds or more" in head["problem"]
    switched = client.patch(f"/api/identification/heads/{head['id']}", json={"in_use": True})
    assert switched.status_code == 400


def test_what_is_no_bundle_is_refused(client):
    sent = {"data": {"mode": "moth"}, "files": {"file": ("head.zip", b"PK nonsense")}}
    answer = client.post("/api/identification/bundles", **sent)
    assert (answer.status_code, "bundle" in answer.json()["detail"]) == (400, True)
