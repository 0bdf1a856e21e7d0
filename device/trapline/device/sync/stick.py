"""Sync with no network: the same envelopes, on a USB stick."""

import errno
import logging
from pathlib import Path

from trapline.device.store.store import Store
from trapline.device.sync.replies import hello_from, take_reply
from trapline.shared.sync.credentials import Credentials
from trapline.shared.sync.envelope import Envelope, EnvelopeError, seal
from trapline.shared.sync.messages import MAX_LOAD_BYTES
from trapline.shared.sync.places import STICK_FOLDER, STICK_MARKER, Tray

log = logging.getLogger(__name__)


def sync_stick(store: Store, credentials: Credentials, stick: Path) -> bool:
    """Take what the server sent, and leave all that it lacks. False if the stick is unprepared."""
    if not (stick / STICK_FOLDER / STICK_MARKER).is_file():
        return False
    trap, key, outbox = credentials.trap, credentials.key, store.outbox
    outbox.belong_to(trap)
    outbox.retry_refused()
    for path, content in Tray(stick, trap, "down"):
        try:
            take_reply(store, Envelope.parse(content).open_down(key))
        except EnvelopeError as error:
            log.warning("Passed over %s: %s", path.name, error)
        path.unlink()

    # What is on the stick already stays: it may be the only copy from an earlier card.
    tray = Tray(stick, trap, "up")
    try:
        tray.put("1-hello", seal(trap, key, hello_from(store)))
        for records in outbox.record_batches(MAX_LOAD_BYTES):
            tray.put(f"2-records-{records.entries[0].revision:012}", seal(trap, key, records))
        for serial, images in enumerate(outbox.image_batches(MAX_LOAD_BYTES)):
            tray.put(f"3-images-{serial:08}", seal(trap, key, images))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        log.warning("The stick is full. The rest waits for the next visit.")
    return True
