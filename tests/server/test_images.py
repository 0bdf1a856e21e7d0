"""One contract for the image store: in a folder, and on a real S3-compatible server."""

import hashlib

import pytest
from benchmarks.fleet.rig import write_settings
from benchmarks.fleet.services import find_tool, running_s3

from trapline.server.context import Server
from trapline.server.images import ImageStore
from trapline.shared.errors import UserError


def keeps_its_contract(open_store, folder):
    store, elsewhere = open_store(), open_store()
    contents = [b"crop", b"frame" * 1_000_000, *(b"%d" % number for number in range(20))]
    hashes = [hashlib.sha256(content).hexdigest() for content in contents]
    assert hashes[0] not in elsewhere and list(elsewhere) == []

    assert store.put_all(contents) == hashes
    assert store.put(b"crop") == hashes[0]
    assert elsewhere.get_all(hashes) == contents
    assert hashes[0] in elsewhere

    store.delete(hashes[0])
    store.delete(hashes[0])
    assert hashes[0] not in elsewhere and elsewhere.get(hashes[0]) is None
    assert store.get("../server.toml") is None and hashes[1][:2] not in store

    backup = ImageStore(str(folder / "backup"))
    backup.put(contents[1])
    assert set(elsewhere.missing_from(backup)) == set(hashes[2:])


def test_a_folder(tmp_path):
    keeps_its_contract(lambda: ImageStore(str(tmp_path / "images")), tmp_path)


def test_s3_by_settings_alone(tmp_path, needs):
    needs(find_tool("weed"), "SeaweedFS")
    with running_s3() as options:
        data = write_settings(
            tmp_path / "server", images="s3://trapline/images", image_options=options
        )

        def open_store():
            with Server.open(data) as server:
                return server.images

        keeps_its_contract(open_store, tmp_path)
        assert not (data / "images").exists()

        write_settings(data, image_options=options | {"secret": "mistyped"})
        with pytest.raises(UserError, match="cannot reach the image store"):
            open_store()
