"""A limit on guessing passwords."""

from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from trapline.server.access.accounts import account_name

# The tightest limit is on the pair, so that one stranger cannot lock a user out from everywhere.
_PER_PAIR = parse("5/15 minutes")
_PER_ADDRESS = parse("20/15 minutes")
_PER_NAME = parse("50/15 minutes")
WAIT_S = _PER_PAIR.get_expiry()


class Attempts:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def allow(self, address: str, name: str) -> bool:
        """Count an attempt before it is checked, so that parallel guesses gain nothing."""
        name = account_name(name)
        return (
            self._limiter.test(_PER_ADDRESS, "address", address)
            and self._limiter.test(_PER_NAME, "name", name)
            and self._limiter.hit(_PER_PAIR, "pair", address, name)
        )

    def failed(self, address: str, name: str) -> None:
        self._limiter.hit(_PER_ADDRESS, "address", address)
        self._limiter.hit(_PER_NAME, "name", account_name(name))

    def succeeded(self, address: str, name: str) -> None:
        self._limiter.clear(_PER_PAIR, "pair", address, account_name(name))
