"""Sync by MQTT: one request at a time, most precious first, for as long as the trap can stay."""

import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from trapline.device.store.store import Store
from trapline.device.sync.budget import CONNECTION_BYTES, Budget
from trapline.device.sync.connection import KEEPALIVE_S, Connection, LinkError
from trapline.device.sync.replies import hello_from, take_reply
from trapline.shared.settings.server import ServerLink
from trapline.shared.sync.credentials import Credentials
from trapline.shared.sync.envelope import Envelope, EnvelopeError, seal
from trapline.shared.sync.messages import (
    MAX_LOAD_BYTES,
    Busy,
    Delivery,
    Down,
    Fetch,
    Images,
    Up,
    Welcome,
)

# A message grows while replies come quickly, so a slow link loses little when it is cut.
_FIRST_LOAD_BYTES = 32_000
_MIN_LOAD_BYTES = 4_000
_QUICK_SHARE = 0.1  # of the patience
_CROWDED_S = 3  # in the server's queue; then files wait, so that every trap's counts get in
_SILENCES_BORNE = 2  # in a row
_SPENT = "today's data budget is spent"

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    reached: bool = False  # the server answered
    drained: bool = False  # nothing is left to send or to fetch
    problem: str = ""
    server_time: datetime | None = None
    server_time_at: float = 0.0  # when that was, by `time.monotonic`


class Link:
    """For one thread at a time. `patience_s` is how long a reply may take."""

    def __init__(
        self,
        store: Store,
        credentials: Credentials,
        settings: ServerLink,
        now: Callable[[], datetime],
        patience_s: float = 30,
    ) -> None:
        self._store = store
        self._credentials = credentials
        self._settings = settings
        self._now = now
        self._patience_s = patience_s
        self._connection: Connection | None = None
        self._last_heard = 0.0
        self._load_bytes = _FIRST_LOAD_BYTES

    def sync_once(self, seconds: float) -> Outcome:
        """Blocks for up to `seconds`. A failure of the link or the disk is told, not raised."""
        outcome = Outcome()
        if self._credentials.host is None:
            return Outcome(problem="this trap was enrolled for USB sticks only")
        deadline = time.monotonic() + seconds
        try:
            self._store.outbox.belong_to(self._credentials.trap)
            today = self._now().astimezone(UTC).date()
            budget = Budget(self._store, self._settings.daily_budget_mb, today)
            if budget.new_day:
                self._store.outbox.retry_refused()
            try:
                if not budget.allows_call():
                    raise _LaterError(_SPENT)
                self._converse(outcome, budget, deadline)
            finally:
                budget.save()
        except _LaterError as reason:
            outcome.problem = str(reason)
        except (LinkError, OSError) as error:
            outcome.problem = str(error)
            self.close()
        return outcome

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _converse(self, outcome: Outcome, budget: Budget, deadline: float) -> None:
        greeted, crowded, silences = False, False, 0
        answered: object = None
        while time.monotonic() < deadline:
            answers = self._store.inbox.answers()
            request: Up | None
            if greeted and answers in ((), answered):
                request = self._next_request(budget)
            else:
                request = hello_from(self._store)
            if request is None:
                outcome.drained = True
                return
            if crowded and isinstance(request, Images | Fetch):
                raise _LaterError("the server has the counts, but is too busy for files just now")
            reply = self._ask(request, budget, deadline)
            if reply is None:
                silences += 1
                if silences > _SILENCES_BORNE:
                    break
                continue
            if isinstance(reply, Busy):
                outcome.reached = True
                raise _LaterError("the server is too busy just now")
            crowded, silences = reply.queued_s >= _CROWDED_S, 0
            if isinstance(reply, Welcome):
                outcome.reached, outcome.server_time = True, reply.time
                outcome.server_time_at = self._last_heard
                # After a restore, older receipts than those in that hello may be void too.
                greeted, answered = not reply.lost, answers
            if isinstance(request, Fetch) and isinstance(reply, Delivery) and reply.piece is None:
                self._give_up(request)
            take_reply(self._store, reply)
        if silences or not outcome.reached:
            raise LinkError("the broker is there, but the server does not answer")

    def _next_request(self, budget: Budget) -> Up | None:
        """Counts, then what the server wants installed, then crops, previews and frames."""
        outbox = self._store.outbox
        if records := next(outbox.record_batches(self._load(budget.room_for_records())), None):
            return _within(records, budget.room_for_records())
        room = budget.room_for_files()
        for order, have in self._store.inbox.missing():
            fetch = Fetch(sha256=str(order.sha256), offset=have, length=self._load(room))
            return _within(fetch, room)
        images = next(outbox.image_batches(self._load(room)), None)
        return images and _within(images, room)

    def _load(self, room_bytes: float) -> int:
        return int(max(_MIN_LOAD_BYTES, min(self._load_bytes, room_bytes)))

    def _give_up(self, fetch: Fetch) -> None:
        for order, _ in self._store.inbox.missing():
            if order.sha256 == fetch.sha256:
                self._store.inbox.answer(order.id, "refused", "the server no longer has its file")

    def _ask(self, request: Up, budget: Budget, deadline: float) -> Down | None:
        """The reply to this very request, or None if none comes in time."""
        if time.monotonic() - self._last_heard > KEEPALIVE_S * 0.75:
            self.close()
        reused = self._connection is not None
        if self._connection is None:
            budget.spend(CONNECTION_BYTES)
            left_s = max(deadline - time.monotonic(), 0.1)
            self._connection = Connection(self._credentials, min(self._patience_s, left_s))
            self._last_heard = time.monotonic()
        nonce, key = secrets.token_hex(8), self._credentials.key
        envelope = seal(self._credentials.trap, key, replace(request, nonce=nonce))
        budget.spend(len(envelope))
        asked = time.monotonic()
        try:
            self._connection.send(envelope)
            while content := self._connection.receive(min(deadline, asked + self._patience_s)):
                budget.spend(len(content))
                try:
                    reply = Envelope.parse(content).open_down(key)
                except EnvelopeError as error:
                    log.warning("Passed over a message: %s", error)
                    continue
                if reply.nonce == nonce:
                    self._last_heard = time.monotonic()
                    if reply.queued_s < _CROWDED_S:  # otherwise the time says nothing of the link
                        took_s = self._last_heard - asked - reply.queued_s
                        self._pace(max(len(envelope), len(content)), took_s)
                    return reply
        except LinkError:
            if not reused:
                raise
        if time.monotonic() < deadline:
            self._load_bytes = max(_MIN_LOAD_BYTES, self._load_bytes // 4)
        self.close()  # it may be dead, or clogged with that request
        return None

    def _pace(self, moved_bytes: int, took_s: float) -> None:
        fits = moved_bytes * self._patience_s * _QUICK_SHARE / max(took_s, 1e-6)
        if took_s > 2 * self._patience_s * _QUICK_SHARE:
            self._load_bytes = max(_MIN_LOAD_BYTES, self._load_bytes // 2)
        elif fits > self._load_bytes:
            self._load_bytes = int(min(fits, 4 * self._load_bytes, MAX_LOAD_BYTES))


class _LaterError(Exception):
    """The link is sound, but the rest must wait. The message says why."""


def _within(request: Up, room_bytes: float) -> Up:
    if room_bytes < _MIN_LOAD_BYTES:
        raise _LaterError(_SPENT)
    return request
