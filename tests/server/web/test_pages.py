import csv
import html
import io
import re
from collections import Counter
from datetime import timedelta
from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlmodel import delete, select

from trapline.server.fleet.watch import update_alerts
from trapline.server.sync.set_aside import set_aside
from trapline.server.tables import COUNTED, IndividualRow
from trapline.server.taxa import learn
from trapline.shared.health import Fault, Gap
from trapline.shared.taxonomy.tree import taxon_from

MARKUP = "<x-pest a='\"'>{{7*7}}"


def crawl(client):
    """The pages that links lead to, by address, with one of each kind."""
    waiting, pages, kinds = ["/"], {}, set()
    while waiting:
        address = waiting.pop()
        path, query = urlsplit(address)[2:4]
        kind = re.sub(r"(?<!traps/)\b\d+$", "", path), *re.findall(r"(\w+)=", query)[-1:]
        if kind in kinds or path.startswith(("/static/", "/export/file", "/analysis", "/openapi")):
            continue
        kinds.add(kind)
        pages[address] = page = client.get(address)
        if page.headers["content-type"].startswith("text/html"):
            links = re.findall(r'(?:href|src)="([^"#]+)', page.text)
            assert not [link for link in links if re.match(r"https?:|//", link)], address
            waiting += [urljoin(address, html.unescape(link)) for link in links]
    return pages


def broken(pages):
    return {address: page.status_code for address, page in pages.items() if page.status_code != 200}


def test_every_link_leads_to_a_page_on_which_peoples_text_stays_text(server, client, fleet):
    trap = fleet["sticky"]
    with server.database.write() as db:
        learn(db, [taxon_from({"order": "Diptera", "morphospecies": MARKUP})])
        set_aside(db, trap.id, MARKUP, server.clock())
    trap.catch(trap.capture(name=MARKUP), MARKUP)
    trap.call(faults=(Fault("camera", MARKUP),))
    stay = {"start": "2026-07-01T10:00", "place": MARKUP, "lure": MARKUP, "notes": MARKUP}
    for method, path, body in (
        ("PATCH", f"/api/traps/{trap.id}", {"group": MARKUP, "notes": MARKUP}),
        ("POST", f"/api/traps/{trap.id}/deployments", stay),
        ("POST", "/api/thresholds", {"taxon": MARKUP, "count": 1, "days": 1, "traps": MARKUP}),
        ("POST", "/api/users", {"name": MARKUP, "role": "viewer"}),
        ("POST", "/api/tokens", {"label": MARKUP}),
    ):
        assert client.request(method, path, json=body).is_success
    update_alerts(server)
    pages = crawl(client)
    assert broken(pages).keys() <= {"/duct/3"}
    assert sum("&lt;x-pest" in page.text for page in pages.values()) > 20
    shown = (a for a, page in pages.items() if "html" in page.headers["content-type"])
    assert [address for address in shown if "<x-pest" in pages[address].text] == []


def test_a_viewer_is_shown_no_link_that_is_closed_to_them(client_as, reporter):
    trap = reporter("oak")
    trap.catch(trap.capture(), "Noctua")
    assert broken(crawl(client_as("viewer"))) == {}


def test_an_empty_page_says_what_to_do_next(client):
    def advice(path):
        return re.search(r'class="empty">(.*?)</div>', client.get(path).text, re.DOTALL)[1]

    for path in ("/", "/individuals", "/taxa", "/alerts", "/updates"):
        assert "<a href" in advice(path), path
    client.post("/api/traps", json={"name": "new"})
    for tab in ("", "/frames", "/days", "/cards", "/health"):
        assert "trapline flash" in advice(f"/traps/1{tab}"), tab


@pytest.mark.parametrize("mode", ["sticky", "moth", "duct"])
def test_a_catch_a_zero_and_a_missing_day_differ_in_the_chart_and_its_csv(client, fleet, mode):
    trap = fleet[mode]
    dead = trap.server.clock() - timedelta(days=2, hours=-9)
    trap.send(Gap(number=0, time=dead, last=dead, captures=3, reason="battery"))
    days = client.get(f"/api/traps/{trap.id}/catch?last=2026-06-30").json()["days"]
    assert [(day["individuals"], day["usable"]) for day in days] == [
        (3, 3),
        (0, 3),
        (None, 0),
        (1, 3),
    ]
    link = re.search(r'href="([^"]*csv=[^"]*)', client.get(f"/traps/{trap.id}").text)[1]
    rows = list(csv.reader(io.StringIO(client.get(link).content.decode("utf-8-sig"))))
    assert (rows[2][:2], rows[2][-1]) == (["2026-06-28", "0"], "")
    assert (rows[3][:2], rows[3][-1]) == (["2026-06-29", ""], days[2]["missing"])
    assert "battery" in days[2]["missing"]


def test_expected_captures_follow_the_schedule_through_a_change_of_the_clocks(
    client_as, reporter, clock
):
    clock.advance(days=115)  # 24 October
    client = client_as("viewer")
    trap = reporter("wood", "moth", schedule={"start": "22:00", "end": "06:00", "every": "1h"})
    clock.advance(hours=9)
    trap.capture()
    trap.capture(unusable="fogged")
    trap.capture(test=True)
    clock.advance(hours=12)
    health = client.get(f"/api/traps/{trap.id}/health").json()
    assert (health["expected"], health["usable"], health["unusable"]) == (9, 1, {"fogged": 1})


def test_each_frame_marks_the_insects_that_were_there(client, reporter, clock):
    trap = reporter("oak")
    first, second, third = (
        trap.capture(clock() - timedelta(hours=3 - n), pictured=n == 0) for n in range(3)
    )
    trap.catch(first, already_there=True)
    trap.catch(second, present=False)
    trap.change(trap.catch(second), dismissed=True)
    trap.catch(third)
    frames = [client.get(f"/api/traps/1/frames?frame={n}").json()["frame"] for n in (1, 2, 3)]
    marks = [[(mark["individual_id"], mark["new"]) for mark in f["marks"]] for f in frames]
    assert marks == [[(1, False)], [(1, False), (2, True)], [(1, False), (4, True)]]
    assert [frame["picture"]["own"] for frame in frames] == [True, False, False]
    assert [mark["crop_sha256"] for mark in frames[2]["marks"]] == [None, trap.picture]
    assert frames[0]["time"] == "2026-07-01T11:00:00+02:00"


def test_a_new_card_starts_at_zero_and_the_season_goes_on(client, reporter, clock):
    trap = reporter("oak")
    for hours, insects in ((5, 4), (1, 3)):
        trap.card = None
        capture = trap.capture(clock() - timedelta(hours=hours))
        for _ in range(insects):
            trap.catch(capture)
    assert [c["individuals"] for c in client.get("/api/traps/1/cards").json()["cards"]] == [3, 4]
    assert len(client.get("/api/traps/1/latest").json()["marks"]) == 3
    assert client.get("/api/traps/1").json()["individuals"] == 7


def test_the_list_of_insects_is_paged_without_a_gap_or_a_repeat(client, fleet):
    seen, after = [], ""
    while after is not None:
        page = client.get(f"/api/individuals?limit=5&after={after}").json()
        seen += [insect["id"] for insect in page["individuals"]]
        after = page["next"]
    assert sorted(seen) == list(range(1, 13))


def test_a_taxons_count_on_a_traps_page_leads_to_as_many_insects(client, fleet):
    link = re.search(r'href="([^"]*taxon=Noctua&[^"]*)">1<', client.get("/traps/1").text)[1]
    assert "1 individual named no further than Noctua," in client.get(html.unescape(link)).text


def test_a_time_in_another_year_says_which(client, reporter, clock):
    trap = reporter("oak")
    for days in (365, 0):
        trap.catch(trap.capture(clock() - timedelta(days=days)))
    times = re.findall(r"<small>(\d[^<]*)", client.get("/individuals").text)
    assert times == ["1 Jul, 14:00", "1 Jul 2025, 14:00"]


def test_the_fleet_sorts_and_filters_by_its_address(client, fleet):
    def names(query):
        return [trap["name"] for trap in client.get(f"/api/traps?{query}").json()["traps"]]

    fleet["moth"].call(battery_v=11.0)
    fleet["duct"].call()
    assert names("") == ["duct", "moth", "sticky"]
    assert names("sort=battery") == ["moth", "sticky", "duct"]
    assert names("sort=battery&reverse=true") == ["sticky", "moth", "duct"]
    assert (names("q=STI"), names("q=%25"), names("mode=moth&q=farm")) == (["sticky"], [], ["moth"])


CHANGES = st.one_of(
    st.builds(dict, taxon=st.sampled_from(["", "Noctua", "Noctua comes", "Noctuidae"])),
    st.builds(dict, dismissed=st.booleans()),
    st.builds(dict, withdrawn=st.booleans()),
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(changes=st.lists(st.tuples(st.integers(1, 12), CHANGES), min_size=3, max_size=8))
def test_totals_agree_on_every_page_and_in_the_export(server, client, fleet, changes):
    with server.database.write() as db:
        db.exec(delete(IndividualRow).filter_by(id=len(changes) + 4, withdrawn=True))
        for row_id, columns in changes:
            if row := db.get(IndividualRow, row_id):
                row.sqlmodel_update(columns)
        rows = db.exec(select(IndividualRow.trap_id, IndividualRow.taxon).where(COUNTED)).all()

    def api(path):
        return client.get(f"/api/{path}").json()

    exported = csv.DictReader(io.StringIO(client.get("/api/export").content.decode("utf-8-sig")))
    assert {
        api("fleet")["individuals"],
        api("taxa")["individuals"],
        api("individuals/count")["total"],
        len(api("individuals")["individuals"]),
        sum(int(row["count"] or 0) for row in exported),
    } == {len(rows)}
    at_trap = Counter(trap_id for trap_id, _ in rows)
    for trap in api("traps")["traps"]:
        catch = api(f"traps/{trap['id']}/catch")
        drawn = sum(n or 0 for series in catch["chart"]["series"] for n in series["values"])
        assert {trap["individuals"], trap["recent"], catch["individuals"], drawn} == {
            at_trap[trap["id"]]
        }
    genus = sum(taxon.startswith("Noctua") for _, taxon in rows)
    assert (
        api("taxa/Noctua")["individuals"] == api("individuals/count?taxon=noctua")["total"] == genus
    )
    no_deeper = sum(taxon == "Noctua" for _, taxon in rows)
    assert api("individuals/count?taxon=Noctua&exact=true")["total"] == no_deeper
    assert api("taxa/Triphaena comes")["individuals"] == sum(t == "Noctua comes" for _, t in rows)
