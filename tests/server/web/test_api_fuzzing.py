"""Schemathesis on every route of the API, as an admin, on a server that holds a small fleet.

TRAPLINE_FUZZ=100 makes that many valid and invalid requests to each route.
"""

import os
from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from trapline.server.access import credentials
from trapline.server.access.accounts import add_user
from trapline.server.fleet import notices

EXAMPLES = int(os.environ.get("TRAPLINE_FUZZ", 3))
CHECKS = (
    schemathesis.checks.not_a_server_error,
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)
KNOWN = {"target": "farm", "taxon": "Noctua", "timezone": "Asia/Tokyo", "ids": [1, 2]}


@pytest.fixture
def token(server):
    """Its id and its user's are above 3, so that the run cannot shut itself out."""
    with server.database.write() as db:
        users = [add_user(db, f"user {n}", "admin") for n in range(4)]
        tokens = [credentials.issue(db, users[-1].id, "token", server.clock()) for _ in users]
    return {"Authorization": f"Bearer {tokens[-1]}"}


@pytest.fixture
def operations(app, fleet, token, monkeypatch):
    # Made-up addresses must never be called.
    monkeypatch.setattr(notices, "send", lambda *_: True)
    for name in ("socket.getaddrinfo", "socket.socket.connect"):
        monkeypatch.setattr(name, lambda *to, **_: pytest.fail(f"the server called out: {to}"))
    schema = schemathesis.openapi.from_asgi("/openapi.json", app, headers=token)
    schema.config.generation.update(with_security_parameters=False)
    return [found.ok() for found in schema.get_all_operations()]


def aim_at_what_exists(case):
    """Most random ids and names would get no further than "there is no such thing"."""
    for name, value in case.path_parameters.items():
        if type(value) is int and 0 < value < 2**30:
            case.path_parameters[name] = 1 + value % 3
    for values in (case.query, case.body):
        if isinstance(values, dict) and len(str(values)) % 3:
            values.update({name: KNOWN[name] for name in KNOWN if name in values})


def fuzz(operation, mode, token):
    @settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(generation_mode=mode))
    def send(case):
        aim_at_what_exists(case)
        assert case.call_and_validate(headers=token, checks=CHECKS).status_code != 401

    with suppress(Unsatisfiable, SkipTest):  # a route that takes nothing cannot be asked wrongly
        send()


def test_no_request_breaks_the_api_or_its_description(operations, token, subtests):
    assert len(operations) > 60
    # What changes or removes things comes last, so that the rest still has something to read.
    for operation in sorted(operations, key=lambda o: (o.method != "get", o.method == "delete")):
        for mode in GenerationMode:
            with subtests.test(f"{operation.label} ({mode.value})"):
                fuzz(operation, mode, token)
