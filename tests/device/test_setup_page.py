import shutil
import threading
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from trapline.device.setup import visit
from trapline.device.setup.server import SetupServer
from trapline.shared.records import Capture


@pytest.fixture
def open_page(make_trap, monkeypatch, eventually):
    """Presses a trap's button. Its time stands still for as long as the hotspot is open."""
    monkeypatch.setattr(visit, "PORT", 0)
    urls, listen, running = [], SetupServer.listen, []
    monkeypatch.setattr(SetupServer, "listen", lambda *a: urls.append(listen(*a)) or urls[-1])

    def press():
        trap = make_trap("wiring = {button = 22, flash = 23}")
        trap.clock.error, trap.clock.vouched_by = timedelta(days=-30), None
        wait = trap.clock.wait

        def wait_for_the_phone(seconds, alarm=None):
            if trap.board.host.hotspot_open:
                time.sleep(0.05)
            elif urls:
                trap.firmware.stop()
            else:
                wait(seconds, alarm)

        trap.clock.wait = wait_for_the_phone
        trap.after(lambda: [trap.board.pins.drive(22, down) for down in (True, False)], seconds=1)
        trap.thread = threading.Thread(target=trap.start().run, daemon=True)
        running.append(trap)
        trap.thread.start()
        return trap, eventually(lambda: urls)[0]

    yield press
    for trap in running:
        trap.firmware.stop()
        trap.thread.join()


def test_a_trap_is_set_up_from_a_phone(open_page, tmp_path):
    trap, url = open_page()
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(
            viewport={"width": 390, "height": 844},
            timezone_id="Europe/Paris",
            geolocation={"latitude": 48.85, "longitude": 2.35},
            permissions=["geolocation"],
        ).new_page()
        page.set_default_timeout(120_000)
        errors = []
        page.on("pageerror", errors.append)
        page.goto(url)
        expect(page.locator("#sharpness")).not_to_have_text("–")

        def tap(name, answer):
            page.get_by_role("button", name=name).click()
            expect(page.locator("body")).to_contain_text(answer)

        def drag(name, *corners):
            page.get_by_role("button", name=name).click()
            view = page.locator("#view").bounding_box()
            for (x, y), act in zip(corners, (page.mouse.down, page.mouse.up), strict=True):
                page.mouse.move(view["x"] + x * view["width"], view["y"] + y * view["height"])
                act()

        tap("Focus sweep", "Focus is locked at 5.00")
        drag("Mark region", (0.05, 0.05), (0.95, 0.9))
        drag("Measure scale", (0.25, 0.5), (0.75, 0.5))
        page.get_by_label("That line is").fill("40,0")
        tap("Save scale", "Scale: 8")
        tap("phone’s time", "The time is set")
        page.get_by_role("button", name="phone’s position").click()
        expect(page.get_by_label("Latitude")).to_have_value("48.85")
        tap("new card", "starts a new card")
        tap("Check the trap", "Safe to leave")
        page.screenshot(path=tmp_path / "setup.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        tap("Done", "back at work")
        browser.close()
    trap.thread.join()

    assert errors == [] and not trap.board.host.hotspot_open
    with trap.start().idle() as parts:
        counting, site = parts.settings.counting, parts.settings.site
        assert counting.region == pytest.approx((0.05, 0.05, 0.95, 0.9), abs=0.01)
        assert counting.px_per_mm == pytest.approx(8, abs=0.1)
        assert (site.timezone, site.latitude) == ("Europe/Paris", 48.85)
    first = trap.records(Capture)[0]
    assert first.time_source == "corrected"
    assert abs(first.time - datetime.now(UTC)) < timedelta(hours=1)


def test_the_page_refuses_what_it_should(open_page, scene):
    trap, url = open_page()
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as phone:
        for path, body, status in [
            ("/settings", {"latitude": 91, "longitude": 0}, 400),
            ("/settings", {"mode": "moth"}, 400),
            ("/settings", {"timezone": "x" * 5000}, 413),
            ("/time", {"epoch_ms": 0}, 400),
            ("/other", {}, 404),
        ]:
            assert phone.post(path, json=body).status_code == status
        assert phone.post("/new-card", content="{}").status_code == 415
        assert phone.get("/state", headers={"Host": "example.org"}).status_code == 421
        assert phone.post("/settings", json={"forward": "up"}).is_success
        assert phone.get("/state").json()["forward"] == "up"
        trap.view = lambda: scene() // 60
        verdict = phone.post("/check", json={}).json()
        failed = [item["part"] for item in verdict["findings"] if item["verdict"] == "fail"]
        assert verdict["safe"] is False and failed == ["picture", "clock"]


def test_an_unused_hotspot_closes_and_captures_go_on(make_trap, monkeypatch):
    monkeypatch.setattr(visit, "PORT", 0)
    trap, seen = make_trap("wiring = {button = 22, status = 4}"), []
    trap.after(lambda: [trap.board.pins.drive(22, down) for down in (True, False)], minutes=18)
    for minutes in (22, 24):
        trap.after(
            lambda: seen.append((trap.board.host.hotspot_open, trap.board.pins.levels[4])),
            minutes=minutes,
        )
    trap.run(minutes=45)
    assert seen == [(True, True), (False, False)]
    assert [capture.time.minute for capture in trap.records(Capture)] == [0, 23, 40]
