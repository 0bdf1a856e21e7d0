import random

from msgspec.structs import replace

COMES, PRONUBA = "Noctua comes", "Noctua pronuba"


def test_a_name_is_kept_with_who_gave_it_and_can_be_undone(site, client, decide, undo):
    (moth,) = site.catch(COMES)
    action = decide("name", [moth], name="NOCTUA PRONUBA (Linnaeus, 1758)")
    row = site.row(moth)
    assert (row.taxon, row.identified_how, row.identified_by) == (PRONUBA, "person", "admin")
    undo(action)
    assert (site.row(moth).taxon, site.row(moth).identified_how) == (COMES, "model")
    (kept,) = client.get(f"/api/review/individuals/{moth}/actions").json()
    assert (kept["value"], kept["by"], kept["undone_by"]) == (PRONUBA, "admin", "admin")


def test_a_model_that_comes_later_does_not_overrule_a_person(site, decide):
    site.installed = False
    moth, dirt = site.catch(COMES, "debris")
    decide("name", [moth], name="debris")
    decide("name", [dirt], name="Diptera")
    site.installed = True
    site.work()
    assert site.encoder.views > 0
    assert site.counted() == ["Diptera"]


def test_confirm_stop_at_a_rank_and_add_names(site, client, decide):
    ids = site.catch(COMES, COMES, "stranger", "stranger")
    decide("confirm", ids[:1], seen=[PRONUBA], status=400)
    decide("confirm", ids[:1], seen=[COMES])
    decide("rank", ids[1:2], rank="family")
    decide("name", ids[2:3], name="Noctua sp. 3", new_rank="morphospecies", parent="Noctua")
    decide("name", ids[3:], name="Noctua orbona Hufnagel", status=400)
    decide("name", ids[3:], name="Noctua orbona Hufnagel", new_rank="species")
    assert site.counted() == [COMES, "Noctua orbona", "Noctua sp. 3", "Noctuidae"]
    assert {site.row(one).identified_how for one in ids} == {"person"}
    (match,) = client.get("/api/review/taxa", params={"text": "noc orb"}).json()
    assert match["above"] == ["Insecta", "Lepidoptera", "Noctuidae", "Noctua"]
    assert client.get("/api/review/taxa", params={"text": "fly"}).json()[0]["name"] == "Diptera"


def test_a_cricket_is_sexed(new_site, client, decide, undo):
    duct = new_site(name="farm", mode="duct")
    (cricket,) = duct.catch(duct.insect("fly", sex="male", direction="forward"))
    action = decide("sex", [cricket], sex="female")
    tiles = client.get("/api/review", params={"trap": "farm", "show": "reviewed"}).json()["tiles"]
    assert [tile["sex"] for tile in tiles] == ["female"]
    undo(action)
    assert duct.row(cricket).reviewed_sex is None
    decide("confirm", [cricket])
    assert (duct.row(cricket).reviewed_sex, duct.encoder.views) == ("male", 0)


def test_a_hopeless_guess_cannot_become_a_person_s_word(site, client, decide):
    ids = site.catch("stranger")
    (tile,) = client.get("/api/review/tiles", params={"ids": ids}).json()
    assert (tile["name"], tile["guess"]) == ("Lepidoptera", "")
    decide("guess", ids, status=400)
    decide("rank", ids, rank="genus", status=400)
    known = site.catch(COMES)
    decide("guess", known)
    assert (site.row(known[0]).taxon, site.row(known[0]).identified_how) == (COMES, "person")
    assert '<option value="moth" selected>' in client.get("/identification").text.split("bundle")[0]


def test_a_merge_and_a_name_stand_when_the_night_is_processed_again(site, decide, undo):
    old = [site.insect(COMES, 0, 3, left=100), site.insect(COMES, 5, 8, left=900)]
    ids = site.catch(*old)
    merge = decide("merge", ids)
    decide("name", ids[:1], name=PRONUBA)
    assert site.counted() == [PRONUBA]

    site.catch(*(replace(one, withdrawn=True) for one in old))
    assert site.counted() == []
    bystander = site.insect("fly", 0, 8, left=500)
    site.catch(site.insect(COMES, 5, 8, left=905), bystander, site.insect(COMES, 0, 3, left=94))
    assert site.counted() == ["Diptera", PRONUBA]
    undo(merge)
    assert site.counted() == ["Diptera", COMES, PRONUBA]


def test_a_name_follows_the_trap_s_own_merge(site, decide):
    first, second = site.insect(COMES, 0, 3), site.insect(COMES, 5, 8)
    decide("name", site.catch(first, second)[1:], name=PRONUBA)
    site.catch(replace(second, withdrawn=True, merged_into=first.number))
    assert site.counted() == [PRONUBA]


def test_a_name_follows_its_photo_into_another_series(site, server, decide):
    imported = site.insect(COMES, 0, left=100)
    site.send(site.capture(0, frame_sha256="a" * 64))
    decide("name", site.catch(imported), name=PRONUBA)
    site.send(site.capture(0), replace(imported, withdrawn=True))
    site.send(site.capture(7, frame_sha256="a" * 64), site.insect(COMES, 7, left=100), epoch="own")
    site.work()
    assert site.counted() == [PRONUBA]


def two_in_one_track(site):
    one, other = site.insect(COMES, 0, 8, left=100), site.insect("fly", 5, left=300)
    return replace(one, track=one.track + other.track, crops=one.crops + other.crops)


def test_each_side_of_a_split_is_counted_and_identified(site, decide, undo):
    site.send(*(site.capture(number) for number in range(9)))
    track = two_in_one_track(site)
    ids = site.catch(track)
    decide("split", ids, capture=9, status=400)
    split = decide("split", ids, capture=5)
    site.work()
    assert site.counted() == ["Diptera", COMES]

    site.catch(replace(track, last_capture=9, last_seen=site.time_of(9)))
    assert site.counted() == ["Diptera", COMES]
    site.catch(replace(track, withdrawn=True), two_in_one_track(site))
    assert site.counted() == ["Diptera", COMES]
    undo(split)
    assert len(site.counted()) == 1


def test_undoing_everything_in_any_order_gives_the_models_answers(site, client, decide, undo):
    tracks = [site.insect(COMES, 0, 8) for _ in range(5)]
    site.catch(*tracks)
    chance, actions = random.Random(0), []
    for _ in range(25):
        tiles = client.get("/api/review", params={"show": "counted", "sort": "newest"}).json()
        rows = [site.row(tile["id"]) for tile in tiles["tiles"]]
        row = chance.choice(rows)
        do = chance.choice(["merge", "split", "name"])
        if do == "merge" and len(rows) > 2:
            actions.append(decide(do, [one.id for one in chance.sample(rows, 2)]))
        elif do == "split" and row.last_capture > row.first_capture:
            capture = chance.randint(row.first_capture + 1, row.last_capture)
            actions.append(decide(do, [row.id], capture=capture))
        else:
            actions.append(decide("name", [row.id], name=PRONUBA))
        change = {"Merged": -1, "Split": 1, "Named": 0}[actions[-1]["summary"].split()[0]]
        assert len(site.counted()) == len(rows) + change
    for action in chance.sample(actions, len(actions)):
        undo(action)
    site.work()
    assert site.counted() == [COMES] * 5


def test_an_insect_that_is_gone_or_of_another_trap_is_refused(site, new_site, decide):
    gone = site.insect(COMES)
    (here,), (there,) = site.catch(COMES), new_site(name="field").catch(COMES)
    assert "one trap" in decide("merge", [here, there], status=400)["detail"]
    ids = site.catch(replace(gone, withdrawn=True))
    assert "reload" in decide("name", [here, *ids], name=PRONUBA, status=400)["detail"]
    assert site.row(here).taxon == COMES


def test_a_viewer_cannot_decide(site, client_as):
    wish = {"do": "name", "ids": site.catch(COMES), "name": "debris"}
    assert client_as("viewer").post("/api/review/actions", json=wish).status_code == 403
