"""HTTP that is polite to the museums and volunteers who host the photos."""

import ipaddress
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from importlib.metadata import version

import httpx

MAX_BYTES = 30 * 2**20
_ATTEMPTS = 3
_LONGEST_WAIT_S = 120.0
_LONGEST_TRANSFER_S = 300.0
_FAILURES_THAT_REST_A_HOST = 5
_REDIRECTS = 5


class RefusedError(Exception):
    """Asking again would not help."""


class UnavailableError(Exception):
    """It may work on a later run."""


class _BusyError(Exception):
    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class Fetcher:
    """Paces its requests to each host, obeys Retry-After, and leaves a failing host alone.

    Addresses come from strangers' records, so hosts on a private network are refused unless the
    user has named them in `trusted_hosts`.
    """

    def __init__(
        self,
        requests_per_s: float,
        trusted_hosts: Collection[str] = (),
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        agent = f"trapline/{version('trapline')} (collects training photos of insects)"
        self._client = httpx.Client(headers={"User-Agent": agent}, timeout=30)
        self._interval_s = 1 / requests_per_s
        self._trusted_hosts = trusted_hosts
        self._clock, self._sleep = clock, sleep
        self._lock = threading.Lock()
        self._free_at: dict[str, float] = {}
        self._failures: Counter[str] = Counter()

    def get(self, address: str) -> bytes:
        try:
            url = httpx.URL(address)
            for _ in range(_REDIRECTS + 1):
                reply = self._get_with_retries(url)
                if isinstance(reply, bytes):
                    return reply
                url = reply
        except (httpx.InvalidURL, UnicodeError, OverflowError):
            raise RefusedError("not a web address") from None
        raise RefusedError("too many redirects")

    def close(self) -> None:
        self._client.close()

    def _get_with_retries(self, url: httpx.URL) -> bytes | httpx.URL:
        if url.scheme not in ("http", "https") or not url.host:
            raise RefusedError("not a web address")
        if url.host not in self._trusted_hosts and _is_private(url.host):
            raise RefusedError("the address is on a private network")
        cause = "it failed too often in this run"
        for attempt in range(_ATTEMPTS):
            if self._failures[url.host] >= _FAILURES_THAT_REST_A_HOST:
                break
            self._wait_for_turn(url.host)
            try:
                reply = self._get_once(url)
            except _BusyError as busy:
                cause = str(busy)
                with self._lock:
                    if busy.wait_s > _LONGEST_WAIT_S:
                        self._failures[url.host] = _FAILURES_THAT_REST_A_HOST
                    later = self._clock() + max(busy.wait_s, self._interval_s * 4**attempt)
                    self._free_at[url.host] = max(self._free_at[url.host], later)
            else:
                self._failures[url.host] = 0
                return reply
        self._failures[url.host] += 1
        raise UnavailableError(f"{url.host}: {cause}")

    def _wait_for_turn(self, host: str) -> None:
        while True:  # another thread may be told to back off while this one sleeps
            with self._lock:
                now = self._clock()
                wait_s = self._free_at.get(host, now) - now
                if wait_s <= 0:
                    self._free_at[host] = now + self._interval_s
                    return
            if wait_s > _LONGEST_WAIT_S:
                raise UnavailableError(f"{host}: it asked us to come back later")
            self._sleep(wait_s)

    def _get_once(self, url: httpx.URL) -> bytes | httpx.URL:
        """The content, or where it has moved to."""
        deadline = self._clock() + _LONGEST_TRANSFER_S
        try:
            with self._client.stream("GET", url) as reply:
                status = f"HTTP {reply.status_code}"
                if reply.next_request:
                    return reply.next_request.url
                if reply.status_code in (408, 429) or reply.is_server_error:
                    raise _BusyError(status, _seconds(reply.headers.get("Retry-After", "0")))
                if not reply.is_success:
                    raise RefusedError(status)
                content = bytearray()
                for chunk in reply.iter_bytes():
                    content += chunk
                    if len(content) > MAX_BYTES:
                        raise RefusedError(f"larger than {MAX_BYTES >> 20} MB")
                    if self._clock() > deadline:
                        raise _BusyError("too slow")
                return bytes(content)
        except httpx.RequestError as error:
            raise _BusyError(str(error) or type(error).__name__) from None


def _seconds(retry_after: str) -> float:
    # The header may give a date instead, by a clock that we cannot check.
    return float(retry_after) if retry_after.isdecimal() else 60.0


def _is_private(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return False  # the request itself will report this, or a proxy will look it up
    return any(not ipaddress.ip_address(found[4][0]).is_global for found in addresses)
