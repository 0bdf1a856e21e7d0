import huggingface_hub
import pytest
from msgspec.structs import replace

from trapline.server.identify import grid
from trapline.server.identify.download import download_wanted
from trapline.server.identify.models import open_installed
from trapline.shared.identification.encoder import VIEWS
from trapline.shared.identification.encoder_weights import SMALL

COMES, PRONUBA = "Noctua comes", "Noctua pronuba"


def test_each_stage_refines_the_last_and_debris_is_not_counted(site):
    site.catch("debris", "fly", COMES, PRONUBA, "stranger", "thrips")
    assert site.counted() == ["Diptera", "Insecta", "Lepidoptera", COMES, PRONUBA]


def test_an_individual_is_embedded_once_when_it_has_shown_its_best(site, clock):
    moth = site.insect(COMES, present=True, first_seen=clock())
    site.catch(moth)
    assert site.encoder.views == 0
    clock.advance(minutes=11)
    site.work()
    site.catch(replace(moth, present=False, last_capture=9))
    assert (site.counted(), site.encoder.views) == ([COMES], VIEWS)


def test_a_late_or_damaged_crop_holds_up_no_other(site, server, clock):
    late, damaged = site.insect(COMES), site.insect(COMES)
    content = server.images.get(late.crops[0].sha256)
    server.images.delete(late.crops[0].sha256)
    crop = replace(damaged.crops[0], sha256=server.images.put(b"not a picture"))
    site.catch(late, replace(damaged, crops=(crop,)), "fly")
    assert site.counted() == ["", "", "Diptera"]
    server.images.put(content)
    clock.advance(hours=2)
    site.work()
    assert site.counted() == ["", "Diptera", COMES]


def test_with_no_encoder_all_is_counted_and_the_dashboard_says_what_waits(site, client):
    site.installed = False
    site.catch(COMES, "debris")
    assert site.counted() == ["", ""]
    for page in ("/", "/review"):
        assert "2 insects are counted and wait" in client.get(page).text
    assert "Download from Hugging Face" in client.get("/identification").text


def test_nothing_is_downloaded_until_an_admin_asks(server, client, monkeypatch):
    asked = []

    def offline(name, *_, tqdm_class, **__):
        with tqdm_class(total=88_000_000, initial=44_000_000):
            asked.append((name, client.get("/api/identification").json()["encoders"][0]["percent"]))
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert (open_installed(server, SMALL), download_wanted(server), asked) == (None, 0, [])
    client.post("/api/identification/encoder", json={"name": "dinov2-small"}).raise_for_status()
    assert (download_wanted(server), download_wanted(server)) == (1, 0)
    assert asked == [(SMALL.name, 50)]
    assert "ould not download facebook/dinov2-small" in client.get("/identification").text


@pytest.mark.parametrize(
    "content",
    [
        b"species\nNoctua comes\n",
        b"Our moths;;\r\n\r\nNo;Scientific Name\r\n1;NOCTUA COMES Hbn.\r\n",
    ],
)
def test_a_checklist_masks_species_on_its_own_traps_from_kept_embeddings(
    site, new_site, client, content
):
    other = new_site(name="field")
    (elsewhere,) = other.catch(PRONUBA)
    listed, unlisted = site.catch(COMES, PRONUBA)
    views = site.encoder.views
    sent = {"data": {"traps": ["wood"]}, "files": {"file": ("list.csv", content)}}
    assert client.post("/api/identification/checklist", **sent).json()["species"] == 1
    site.work()
    assert [site.row(one).taxon for one in (listed, elsewhere)] == [COMES, PRONUBA]
    assert site.row(unlisted).taxon in ("Lepidoptera", "Noctuidae", "Noctua")

    client.post("/api/identification/checklist/lift", json={"traps": ["wood"]}).raise_for_status()
    site.work()
    assert (site.row(unlisted).taxon, site.encoder.views) == (PRONUBA, views)


def test_the_grid_sorts_by_doubt_and_by_likeness(site, client, decide):
    kinds = ["fly", COMES, "fly", "stranger", COMES, "fly"]
    kind_of = dict(zip(site.catch(*kinds), kinds, strict=True))

    def shown(**filters):
        tiles = client.get("/api/review", params=filters).raise_for_status().json()["tiles"]
        return [kind_of[tile["id"]] for tile in tiles]

    assert shown(sort="doubt")[0] == "stranger"
    assert shown(like=2)[:2] == [COMES] * 2
    assert shown(like=1)[:3] == shown(sort="likeness")[:3] == ["fly"] * 3
    decide("confirm", [1, 3, 6])
    assert sorted(shown()) == [COMES, COMES, "stranger"]
    assert shown(trap="wood", first="2026-06-01")[0] == "stranger"
    assert shown(show="reviewed") == ["fly"] * 3
    assert shown(show="counted", taxon="Noctuidae") == [COMES] * 2


def test_paging_reaches_every_individual_in_every_order(site, client, monkeypatch):
    monkeypatch.setattr(grid, "PAGE_SIZE", 2)
    monkeypatch.setattr(grid, "POOL", 4)
    ids = site.catch(*["fly", COMES, "stranger"] * 3)
    for filters in ({}, {"trap": "wood"}, {"sort": "likeness"}, {"sort": "newest"}):
        pages = [
            client.get("/api/review", params=filters | {"page": n}).json() for n in range(1, 6)
        ]
        assert [page["more"] for page in pages] == [True] * 4 + [False]
        assert sorted(tile["id"] for page in pages for tile in page["tiles"]) == ids
