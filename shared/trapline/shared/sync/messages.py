"""Every message. A trap asks and the server answers, so neither relies on what a broker holds."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from trapline.shared.health import Gap, Health, Setup
from trapline.shared.records import Capture, Count, Individual, Instant, Sha256, Text

AnyRecord = Capture | Individual | Health | Gap | Setup
KINDS: dict[type[Struct], str] = {
    Capture: "capture",
    Individual: "individual",
    Health: "health",
    Gap: "gap",
    Setup: "setup",
}

MAX_ENTRIES = 1000  # records, or pieces of files, in one message
MAX_ORDERS = 32
MAX_MARKS = 16
MAX_NUMBER = 2**30  # the server numbers the individuals that it makes itself from here up
MAX_LOAD_BYTES = 800_000  # of records or files in one message
MAX_IMAGE_BYTES = 64 * 2**20
MAX_PUSHED_BYTES = 512 * 2**20

Big = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Token = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
OrderKind = Literal["settings", "model", "software", "capture_now", "new_card", "send_frame"]
STANDING_ORDERS = ("settings", "model", "software")  # each holds until the next of its kind
OrderState = Literal["received", "applied", "rolled_back", "refused"]


class Mark(Struct, frozen=True, array_like=True):
    """One of the server's commits: the `number`th for this trap by the process called `run`."""

    run: Token
    number: Count


class Entry(Struct, frozen=True, array_like=True):
    revision: Big  # rises with every write to the store, so it also stands for the record's id
    birth: Big  # tells apart the records of two copies of a card; 0 where it is forgotten
    record: Raw  # decoded by itself, so that a bad one holds back no other


class Piece(Struct, frozen=True, array_like=True):
    """Part of a file."""

    sha256: Sha256
    size: Annotated[int, Meta(gt=0, le=MAX_PUSHED_BYTES)]
    offset: Count
    content: Annotated[bytes, Meta(min_length=1, max_length=MAX_LOAD_BYTES)]


class Order(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something that the server wants of the trap. Its `id` is obeyed once."""

    id: Token
    kind: OrderKind
    issued: Instant  # by the server's clock: settings older than those received are stale
    # Settings: a JSON table to lay over trap.toml. Model: its name. Software: its version.
    text: Annotated[str, Meta(max_length=64_000)] = ""
    sha256: Sha256 | None = None  # the packed model, the wheel, or the frame to send
    size: Annotated[int, Meta(ge=0, le=MAX_PUSHED_BYTES)] = 0  # of the file to fetch, if any


class Answer(Struct, frozen=True, array_like=True):
    order: Token
    state: OrderState
    detail: Text = ""


class _Message(Struct, frozen=True, kw_only=True, omit_defaults=True):
    nonce: Token = "0" * 16  # a reply repeats its request's; a stick's messages need none


class _Reply(_Message, frozen=True, kw_only=True):
    queued_s: Count = 0  # how long the request waited behind other traps'


# From the trap.


class Hello(_Message, frozen=True, kw_only=True, tag="hello"):
    store: Token  # changes when the card is flashed again
    marks: Annotated[tuple[Mark, ...], Meta(max_length=MAX_MARKS)] = ()
    answers: Annotated[tuple[Answer, ...], Meta(max_length=MAX_ENTRIES)] = ()
    backlog_records: Count = 0
    backlog_bytes: Annotated[int, Meta(ge=0, le=2**50)] = 0
    dropped_images: Count = 0  # given up for space while they waited to be sent, ever


class Records(_Message, frozen=True, kw_only=True, tag="records"):
    epoch: Token
    entries: Annotated[tuple[Entry, ...], Meta(max_length=MAX_ENTRIES)]


class Images(_Message, frozen=True, kw_only=True, tag="images"):
    pieces: Annotated[tuple[Piece, ...], Meta(max_length=MAX_ENTRIES)]


class Fetch(_Message, frozen=True, kw_only=True, tag="fetch"):
    """Asks for a piece of the file that an order names."""

    sha256: Sha256
    offset: Count
    length: Annotated[int, Meta(gt=0, le=MAX_LOAD_BYTES)]


# From the server.


class Welcome(_Reply, frozen=True, kw_only=True, tag="welcome"):
    time: Instant
    lost: tuple[Mark, ...] = ()  # the server has nothing of these runs after these commits
    orders: tuple[Order, ...] = ()
    noted: tuple[Answer, ...] = ()


class Stored(Struct, frozen=True, array_like=True):
    kind: str
    number: Count
    revision: Big
    digest: bytes  # see `digest_of`


class Refused(Struct, frozen=True, array_like=True):
    revision: Big
    reason: Text


class Receipt(_Reply, frozen=True, kw_only=True, tag="receipt"):
    epoch: Token
    mark: Mark
    stored: tuple[Stored, ...] = ()
    refused: tuple[Refused, ...] = ()
    # The birth of a record whose id another copy of this card has used. Nothing was stored.
    diverged: Big | None = None


class Held(Struct, frozen=True, array_like=True):
    sha256: Sha256
    size: Count  # how much of it, from its start


class ImageReceipt(_Reply, frozen=True, kw_only=True, tag="image_receipt"):
    mark: Mark
    held: tuple[Held, ...] = ()
    refused: tuple[Sha256, ...] = ()  # the content does not match its hash, or is too large


class Delivery(_Reply, frozen=True, kw_only=True, tag="delivery"):
    piece: Piece | None  # None where the server has no such file for this trap


class Busy(_Reply, frozen=True, kw_only=True, tag="busy"):
    """The request waited too long behind other traps', and nothing of it was taken."""


Up = Hello | Records | Images | Fetch
Down = Welcome | Receipt | ImageReceipt | Delivery | Busy
