"""The main journeys, in Chromium."""

import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from trapline.server.access.links import login_link
from trapline.server.duct.tables import Batch
from trapline.server.fleet.watch import update_alerts
from trapline.server.imports.worker import Worker
from trapline.server.serving import Part, serving
from trapline.shared.bundle import Bundle
from trapline.shared.health import Fault
from trapline.shared.sync.credentials import Credentials
from trapline.shared.vision.picture import encode_jpeg

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """It fails the test if a script breaks or the page asks any other host for anything."""
    with browser.new_context(viewport=DESK) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda said: "Content Security" in said.text and faults.append(said.text)
        )
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        page.on("dialog", lambda question: question.accept())
        yield page
        assert faults == []


@pytest.fixture
def page(tab, server, fleet):
    fleet["sticky"].call(battery_v=11.2, faults=(Fault("battery", "it is at 11.2 V"),))
    update_alerts(server)
    with serving(server, [Part.WEB], port=0) as running:
        tab.goto(login_link(server, running.url))
        tab.home = running.url
        yield tab


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


def test_from_the_trap_that_needs_a_visit_to_its_insects_and_their_taxon(page):
    expect(page.locator("#attention")).to_contain_text("Bring a charged battery")
    expect(page.locator(".map .pin")).to_have_text("3")
    press(page, "Battery", "link")
    expect(page).to_have_url(re.compile("sort=battery"))
    page.locator("#attention").get_by_role("link", name="sticky").click()
    expect(page.locator(".frame rect")).to_have_count(4)
    page.wait_for_function("() => window.Chart?.getChart(document.querySelector('canvas'))")
    with page.expect_download() as saving:
        page.get_by_role("link", name="CSV").click()
    assert "2026-06-28,0" in saving.value.path().read_text()

    page.goto(f"{page.home}/traps/1/frames?day=2026-06-27")
    expect(page.locator(".frame rect")).to_have_count(3)
    page.get_by_role("slider").press("ArrowLeft")
    expect(page).to_have_url(re.compile("frame=2"))
    expect(page.locator(".frame rect")).to_have_count(0)
    page.reload()
    expect(page.locator("#frame time")).to_have_text("27 Jun 2026, 23:20:00")
    press(page, "Play")
    page.locator(".frame a").first.click()
    expect(page.locator("h1")).to_contain_text("Noctua comes")
    press(page, "Noctuidae", "link")
    expect(page.locator(".stat dd").first).to_contain_text("9")
    press(page, "Insects", "link")
    page.get_by_label("Taxon").fill("noc pro")
    expect(page.locator("#known-taxa option")).to_have_attribute("value", "Noctua pronuba")


def test_adding_a_trap_sending_it_things_and_revoking_it_on_a_phone(page):
    page.set_viewport_size(PHONE)
    press(page, "Add a trap", "link")
    page.get_by_label("Group").first.fill("north")
    page.get_by_placeholder("orchard-3").fill("oak 1")
    press(page, "Add the trap")
    expect(page.locator("#toast")).to_contain_text("cannot name a trap")
    page.get_by_placeholder("orchard-3").fill("oak-1")
    press(page, "Add the trap")
    with page.expect_download() as saving:
        page.get_by_role("link", name="Save oak-1.trapline.json").click()
    assert Credentials.load(saving.value.path()).trap == "oak-1"

    press(page, "its page", "link")
    press(page, "Manage", "link")
    page.get_by_label("Every").fill("15m")
    press(page, "Send the schedule")
    expect(page.locator("#sent")).to_contain_text("Settings Wanted")
    page.get_by_text("A detector model").click()
    files = list(Bundle.load("moth-detector").folder.iterdir())
    page.get_by_label("All the files").set_input_files(files)
    press(page, "Send the model")
    expect(page.locator("#sent")).to_contain_text("Model Wanted")
    press(page, "Revoke")
    expect(page.locator("h1")).to_contain_text("Revoked")
    press(page, "Menu")
    press(page, "Log out")
    expect(page.get_by_label("Password")).to_be_visible()


def test_from_a_phones_photos_to_their_analysis_and_export(page, server):
    blank = encode_jpeg(np.full((300, 400, 3), 200, np.uint8))
    files = {"20260620230000.jpg": blank, "20260620231000.jpg": blank, "IMG_1.jpg": blank[:100]}
    page.set_viewport_size(PHONE)
    page.goto(f"{page.home}/upload")
    page.locator("#upload [name=trap]").fill("garden")
    page.get_by_label("Photos", exact=True).set_input_files(
        [{"name": name, "mimeType": "image/jpeg", "buffer": b} for name, b in files.items()]
    )
    press(page, "Upload and count")
    expect(page.locator("#imports")).to_contain_text("Waiting to be counted")
    expect(page.locator("#remarks")).to_contain_text("IMG_1.jpg")
    worker = Worker(server)
    while worker():
        pass
    expect(page.locator("#imports")).to_contain_text("0 individuals")
    press(page, "Upload and count")
    expect(page.locator("#sending")).to_contain_text("0 new, 2 known already, 1 skipped")

    page.goto(f"{page.home}/analysis?trap=garden")
    press(page, "Export these records", "link")
    with page.expect_download() as saving:
        press(page, "Download")
    assert ",garden,sticky,2026-06-20,zero,0," in saving.value.path().read_text()


def test_an_open_page_keeps_itself_current(page, fleet):
    page.clock.install()
    page.reload()
    fleet["moth"].catch(fleet["moth"].capture())
    page.clock.fast_forward(15_000)
    expect(page.locator("#totals")).to_contain_text("13 insects")


# By default, one page of each layout. TRAPLINE_ALL_PAGES=1 checks the others too.
PAGES = """/ /traps/1 /traps/1/frames /traps/1/manage /taxa/Noctua /review?sort=newest /analysis
    /upload /duct/3"""
OTHER_PAGES = """ /traps/1/cards /traps/2/days /traps/1/health /traps/1/deployments /individuals
    /individuals/1 /taxa /alerts /alerts/rules /alerts/set-aside /updates?target=farm /enrol /export
    /identification /review/history /review/split/1 /batches/1 /batches/1/audit /users /account
    /api-manual /login"""


def test_pages_pass_axe_on_a_desk_by_day_and_on_a_phone_by_night(page, server, fleet):
    with server.database.write() as db:
        start = server.clock() - timedelta(days=5)
        db.add(Batch(trap_id=fleet["duct"].id, name="Box 1", by="admin", start=start))
    faults, axe = [], Axe()
    for path in (PAGES + OTHER_PAGES * ("TRAPLINE_ALL_PAGES" in os.environ)).split():
        assert page.goto(page.home + path).ok, path
        expect(page.locator("#working")).to_have_count(0)
        page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
        page.evaluate(axe.axe_script)
        for size, scheme in ((DESK, "light"), (PHONE, "dark")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate(
                "axe.run({resultTypes: ['violations']}).then((r) => r.violations)"
            )
            faults += [(path, scheme, v["id"], v["nodes"][0]["html"][:120]) for v in found]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append((path, "it scrolls sideways"))
    assert faults == []


def test_the_demo_shows_real_photos_insects(tab, real_data):
    photos = ["--photos", real_data / "sticky-pi" / "pair", "--mode", "sticky", "--port", "0"]
    command = [sys.executable, "-m", "trapline.cli", "demo", *photos]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            links = (re.search(r"http://\S+key=\S+", line) for line in demo.stdout)
            tab.goto(next(filter(None, links))[0])
            tab.get_by_role("link", name="pair").first.click()
            expect(tab.locator(".frame img")).to_be_visible()
            expect(tab.locator(".frame rect").nth(10)).to_be_visible()
            tab.wait_for_function("() => document.querySelector('.crops img')?.naturalWidth")
            expect(tab.get_by_text("Simulated")).to_have_count(0)
        finally:
            demo.terminate()
