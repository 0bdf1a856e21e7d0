"""The trap's store when space runs out, and when its file is damaged."""

import errno
from contextlib import closing
from random import Random

import pytest
from benchmarks.fleet import season

from trapline.device.store import images
from trapline.device.store.images import Attachment, Role
from trapline.device.store.store import Store
from trapline.shared.records import Capture
from trapline.shared.sync.messages import Held, ImageReceipt, Mark


def capture(store, number, frame_bytes):
    records, small = season.step("a", number)
    frame = Attachment(Role.FRAME, Random(number).randbytes(frame_bytes), season.time_of(number))
    return frame, small, store.commit(records, [*small, frame])


def acknowledge(store, image):
    held = (Held(image.sha256, len(image.content)),)
    store.outbox.take_image_receipt(ImageReceipt(mark=Mark("0" * 16, 1), held=held))


def test_within_a_quota_every_count_survives_and_what_the_server_has_goes_first(tmp_path):
    with closing(Store(tmp_path, quota_bytes=20 * 10**6)) as store:
        frames, crops, dropped = [], [], []
        for number in range(1, 51):
            frame, small, gone = capture(store, number, 10**6)
            frames, crops, dropped = frames + [frame], crops + small, dropped + gone
            if number == 10:
                acknowledge(store, frame)

        assert len(list(store.records(Capture))) == 50
        assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 20e6
        assert (dropped[0].sha256, dropped[0].on_server) == (frames[9].sha256, True)
        missing = {frame.sha256 for frame in frames if not store.images.read(frame.sha256)}
        assert missing == {image.sha256 for image in dropped}
        assert store.dropped_images == len(missing) - 1
        assert all(store.images.read(image.sha256) == image.content for image in crops)


def test_on_a_disk_that_something_else_has_filled_frames_give_way_but_not_crops(
    tmp_path, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(Store(tmp_path)) as store:
        first, (crop,), _ = capture(store, 3, 1000)
        monkeypatch.setattr(images, "write_atomically", full)
        second, (other_crop,), dropped = capture(store, 6, 1000)

        assert [image.sha256 for image in dropped] == [first.sha256, second.sha256]
        assert store.images.read(crop.sha256) and store.images.read(other_crop.sha256)
        assert [record.number for record in store.records(Capture)] == [3, 6]


def test_records_and_their_checkpoint_commit_together_or_not_at_all(tmp_path):
    with closing(Store(tmp_path)) as store:
        with pytest.raises(OSError):
            store.commit(season.step("a", 1)[0], state={"checkpoint": b"1", "other": object()})
        assert (list(store.records(Capture)), store.state("checkpoint")) == ([], None)


def test_a_damaged_store_is_kept_aside_and_a_new_series_begins(tmp_path):
    with closing(Store(tmp_path)) as store:
        season.live(store, "a", 3)
        before = store.outbox.hello().store
    (tmp_path / "store/store.sqlite").write_bytes(b"noise" * 1000)

    with closing(Store(tmp_path)) as store:
        season.live(store, "a", 1)
        assert store.outbox.hello().store != before
    assert len(list(tmp_path.glob("store-damaged-*/store.sqlite"))) == 1
