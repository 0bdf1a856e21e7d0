import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from trapline.cli.login import login
from trapline.server.access.links import login_link, needs_first_login
from trapline.server.database import all_tables

PASSWORD = "seven spotted ladybirds"
OPEN = {"/login", "/healthz", "/static"}
# What anyone may do to their own account, and analyses, which change no data.
OWN = ("/logout", "/account", "/api/tokens", "/analysis", "/api/analysis")


def routes(app):
    for route in iter_route_contexts(app.routes):
        for method in route.methods or ():
            if route.path not in OPEN:
                yield method, re.sub(r"\{.*?\}", "1", route.path)


def stranger(app, **options):
    return TestClient(app, follow_redirects=False, **options)


def with_token(app, client, role):
    token = client.post("/api/tokens", json={"label": "notebook", "role": role}).json()["token"]
    return stranger(app, headers={"authorization": f"Bearer {token}"})


def set_password(client, **fields):
    form = {"password": PASSWORD, "again": PASSWORD} | fields
    return client.post("/account/password", data=form, follow_redirects=False)


def log_in(browser, password=PASSWORD, name="admin", **fields):
    return browser.post("/login", data={"name": name, "password": password} | fields)


def test_every_route_is_closed_to_strangers(app):
    browser = stranger(app)
    every = list(routes(app))
    assert ("GET", "/images/1") in every and ("GET", "/openapi.json") in every
    for method, path in every:
        answer = browser.request(method, path)
        sent_to_login = answer.headers.get("location", "").startswith("/login")
        assert answer.status_code == 401 or sent_to_login, (method, path)


def test_a_viewer_can_change_nothing(app, client_as):
    viewer = client_as("viewer")
    changes = [(m, p) for m, p in routes(app) if m not in ("GET", "HEAD") and not p.startswith(OWN)]
    assert changes
    assert [(m, p) for m, p in changes if viewer.request(m, p).status_code != 403] == []


def test_a_reviewer_cannot_manage_people(client_as):
    assert client_as("reviewer").get("/api/users").status_code == 403


def test_no_change_is_made_without_the_csrf_token(app, client):
    token = client.headers.pop("x-csrf-token")
    for method, path in routes(app):
        if method not in ("GET", "HEAD"):
            assert client.request(method, path).status_code == 403, (method, path)
    form = {"name": "ada", "role": "viewer"}
    assert client.post("/users", data=form | {"csrf_token": "é"}).status_code == 403
    assert token in client.get("/users").text
    assert client.post("/users", data=form | {"csrf_token": token}).status_code == 200


def test_there_is_no_default_password(server, app):
    login_link(server, "")
    assert needs_first_login(server)
    assert log_in(stranger(app), "admin").status_code == 401


def test_a_link_lasts_a_day_and_is_no_token(server, app, clock):
    link = login_link(server, "")
    bearer = {"authorization": f"Bearer {link.partition('=')[2]}"}
    assert stranger(app).get("/api/me", headers=bearer).status_code == 401
    browser = stranger(app)
    assert "HttpOnly" in browser.get(link).headers["set-cookie"]
    assert browser.get("/api/me").json()["role"] == "admin"
    clock.advance(days=1)
    assert stranger(app).get(link).status_code == 401
    clock.advance(days=29)
    assert browser.get("/api/me").status_code == 401


def test_setting_a_password_ends_links_and_other_sessions(server, app, client_as):
    here, elsewhere, link = client_as("admin"), client_as("admin"), login_link(server, "")
    assert set_password(here, password="short", again="short").status_code == 400
    assert set_password(here).status_code == 303
    assert not needs_first_login(server)
    assert here.get("/api/me").status_code == 200
    assert elsewhere.get("/api/me").status_code == 401
    assert stranger(app).get(link).status_code == 401
    assert log_in(stranger(app), name="Admin ").status_code == 303


def test_the_command_line_lets_in_an_admin_who_forgot_their_password(server, app, client, capsys):
    set_password(client)
    login(data=server.data)
    browser = stranger(app, base_url="http://127.0.0.1:8000")
    browser.get(capsys.readouterr().out.strip())
    assert browser.get("/api/me").json()["name"] == "admin"


def test_changing_a_password_needs_the_current_one(app, client):
    set_password(client)
    browser = stranger(app)
    log_in(browser)
    token = re.search(r'csrf-token" content="(\w+)', browser.get("/account").text)[1]
    assert set_password(browser, csrf_token=token, current="a guess").status_code == 401
    assert set_password(browser, csrf_token=token, current=PASSWORD).status_code == 303


def test_guessing_is_cut_short_without_locking_the_owner_out(app, client):
    set_password(client)
    guesser = stranger(app, client=("127.0.0.2", 1))
    assert [log_in(guesser, f"guess {n}").status_code for n in range(6)] == [401] * 5 + [429]
    assert log_in(guesser).status_code == 429
    assert log_in(stranger(app)).status_code == 303


def test_logging_in_leads_only_to_this_server(app, client):
    set_password(client)
    for wanted in ("//x.invalid", "/\\x.invalid", "/\t/x.invalid", "https://x.invalid"):
        assert log_in(stranger(app), next=wanted).headers["location"] == "/"
    assert log_in(stranger(app), next="/users?a=1").headers["location"] == "/users?a=1"
    assert log_in(stranger(app, headers={"origin": "https://x.invalid"})).status_code == 403


def test_logging_out_ends_the_session_on_the_server(app, client):
    copy = stranger(app, cookies=dict(client.cookies))
    client.post("/logout")
    assert copy.get("/api/me").status_code == 401


def test_a_token_has_its_own_role_and_can_be_revoked(app, client):
    script = with_token(app, client, "viewer")
    assert script.get("/api/me").json()["role"] == "viewer"
    assert script.get("/api/users").status_code == 403
    assert script.post("/api/tokens", json={"label": "heir"}).status_code == 403
    assert set_password(script).status_code == 403
    client.delete(f"/api/tokens/{client.get('/api/tokens').json()[0]['id']}")
    assert script.get("/api/me").status_code == 401


def test_a_token_never_outranks_or_outlives_its_user(app, client, client_as):
    reviewer = client_as("reviewer")
    script = with_token(app, reviewer, "admin")
    me = script.get("/api/me").json()
    assert me["role"] == "reviewer"
    client.patch(f"/api/users/{me['id']}", json={"role": "viewer"})
    assert script.get("/api/me").json()["role"] == "viewer"
    client.delete(f"/api/users/{me['id']}")
    assert script.get("/api/me").status_code == reviewer.get("/api/me").status_code == 401


def test_the_last_admin_stays(client):
    path = f"/api/users/{client.get('/api/me').json()['id']}"
    assert "only admin" in client.delete(path).json()["detail"]
    assert client.patch(path, json={"role": "viewer"}).status_code == 400


def test_no_secret_is_stored(server, client):
    token = client.post("/api/tokens", json={"label": "x"}).json()["token"]
    set_password(client)
    with server.database.read() as db:
        stored = str([tuple(row) for t in all_tables() for row in db.execute(t.select())])
    assert "argon2id" in stored
    for secret in (token, PASSWORD, *client.cookies.values()):
        assert secret not in stored


@pytest.mark.parametrize("path", ["/login", "/api/users"])
def test_an_oversized_body_is_refused(client, path):
    assert client.post(path, data={"name": "x" * 2**21}).status_code == 413
