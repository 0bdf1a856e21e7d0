"""Properties of ingest and of the envelope parser."""

import hashlib
import itertools
import zlib
from contextlib import suppress

import msgspec
import pytest
from benchmarks.fleet import season
from benchmarks.fleet.rig import rows_of
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw

from trapline.server.context import Server
from trapline.server.deployments import deployments_of
from trapline.server.sync.enrolment import enrol
from trapline.server.sync.ingest import Ingest
from trapline.server.traps import trap_named
from trapline.shared.health import Setup
from trapline.shared.sync import envelope
from trapline.shared.sync.envelope import Envelope, EnvelopeError, seal
from trapline.shared.sync.messages import Entry, Hello, Images, Piece, Records

KEY, EPOCH = b"k" * 32, "e" * 16
MOVED = Setup(
    number=2,
    time=season.time_of(4),
    time_source="ntp",
    software="0",
    settings_json='{"mode": "sticky", "site": {"timezone": "America/Lima"}}',
)
RECORDS = [*(record for number in range(1, 8) for record in season.step("a", number)[0]), MOVED]
ENTRIES = [Entry(n, 7, Raw(msgspec.msgpack.encode(r))) for n, r in enumerate(RECORDS, start=1)]
ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=9)
    | st.binary(max_size=9)
    | st.sampled_from(["\0", 2**31 - 1, "9999-12-31T23:59:59-23:00"]),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def new_trap(tmp_path_factory, new_data_folder):
    """Gives a fresh trap's `send`, and a function that gives all that the server holds of it."""
    with Server.open(new_data_folder(tmp_path_factory.mktemp("ingest"))) as server:
        ingest, serials = Ingest(server), itertools.count()

        def make():
            key = enrol(server, f"trap-{next(serials)}")

            def send(message):
                reply = ingest.reply_to(key.trap, seal(key.trap, key.key, message))
                return Envelope.parse(reply).open_down(key.key)

            def state():
                with server.database.read() as session:
                    stays = deployments_of(session, trap_named(session, key.trap).id)
                return rows_of(server, key.trap), [(d.start, d.end, d.timezone) for d in stays]

            return send, state

        make.server = server
        yield make


@pytest.fixture(scope="module")
def in_order(new_trap):
    send, state = new_trap()
    send(Records(epoch=EPOCH, entries=tuple(ENTRIES)))
    rows, stays = state()
    assert [row["day"].day for row in rows["capture"]] == [1, 1, 1, 31, 31, 31, 31]
    assert [row["length_mm"] for row in rows["individual"]] == [3.0, 3.0]
    return rows, stays


@settings(max_examples=20)
@given(st.lists(st.sampled_from(ENTRIES), max_size=15), st.randoms(use_true_random=False))
def test_any_order_and_any_repeats_give_the_same_state(new_trap, in_order, repeats, random):
    entries = random.sample(ENTRIES + repeats, len(ENTRIES) + len(repeats))
    send, state = new_trap()
    while entries:
        size = random.randint(1, 12)
        batch, entries = entries[:size], entries[size:]
        assert len(send(Records(epoch=EPOCH, entries=tuple(batch))).stored) == len(batch)
    assert state() == in_order


@given(st.lists(st.tuples(st.sampled_from(RECORDS), st.integers(0, 30), ANYTHING), max_size=30))
def test_a_record_with_any_value_in_any_field_is_stored_or_refused(new_trap, spoilt):
    entries = [ENTRIES[0]]
    for record, place, value in spoilt:
        fields = msgspec.msgpack.decode(msgspec.msgpack.encode(record))
        fields[record.__struct_fields__[place % len(record.__struct_fields__)]] = value
        entries.append(Entry(len(entries) + 1, 7, Raw(msgspec.msgpack.encode(fields))))
    receipt = new_trap()[0](Records(epoch=EPOCH, entries=tuple(entries)))
    assert receipt.stored[0].revision == 1
    assert len(receipt.stored) + len(receipt.refused) == len(entries)


@settings(max_examples=15)
@given(st.binary(min_size=40, max_size=40), st.permutations([0, 5, 10, 10, 20, 30]), st.booleans())
def test_an_image_s_pieces_in_any_order_make_it_only_if_its_hash_agrees(
    new_trap, content, offsets, spoilt
):
    send, images = new_trap()[0], new_trap.server.images
    sha256 = hashlib.sha256(content + b"!" * spoilt).hexdigest()
    images.delete(sha256)
    for offset in offsets:
        send(Images(pieces=(Piece(sha256, 40, offset, content[offset : offset + 10]),)))
    assert images.get(sha256) == (None if spoilt else content)


SEALED = seal("north", KEY, Records(epoch=EPOCH, entries=tuple(ENTRIES)))


def test_an_envelope_opens_only_with_its_key_and_in_its_direction():
    assert len(SEALED) < sum(len(entry.record) for entry in ENTRIES) / 2
    assert Envelope.parse(SEALED).open_up(KEY).entries == tuple(ENTRIES)
    with pytest.raises(EnvelopeError, match="signature"):
        Envelope.parse(SEALED).open_up(b"other")
    with pytest.raises(EnvelopeError, match="the other way"):
        Envelope.parse(SEALED).open_down(KEY)


@settings(max_examples=300)
@given(st.integers(0, len(SEALED)), st.integers(0, 20), st.binary(max_size=20))
def test_any_change_to_an_envelope_is_refused(start, length, inserted):
    changed = SEALED[:start] + inserted + SEALED[start + length :]
    if changed != SEALED:
        with pytest.raises(EnvelopeError):
            Envelope.parse(changed).open_up(KEY)


def signed(body, compressed):
    content = b"TL\1U" + bytes([compressed, 5]) + b"north" + body
    return Envelope.parse(content + envelope._signature(KEY, content))


@settings(max_examples=200)
@given(st.binary(max_size=60) | ANYTHING.map(msgspec.msgpack.encode), st.booleans())
def test_any_signed_body_is_a_message_or_is_refused(body, compressed):
    with suppress(EnvelopeError):
        assert isinstance(signed(body, compressed).open_up(KEY), Hello | Records | Images)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (bytes(5_000_000), "bytes unpacked"),
        (b"\x82\xa4type\xa5hello\xa1x" + b"\x91" * 500_000, "malformed"),
    ],
    ids=["large", "deep"],
)
def test_a_body_past_the_limits_is_refused(body, reason):
    with pytest.raises(EnvelopeError, match=reason):
        signed(zlib.compress(body, 1), True).open_up(KEY)
