"""`classify` and `bundle`, with a network that calls a picture by its strongest colour."""

import csv
import json

import cv2
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from trapline.models.classifier.names import label_for
from trapline.models.classifier.own_bundle import bundle_network, label_names
from trapline.shared.errors import UserError
from trapline.shared.taxonomy.checklist import parse_checklist
from trapline.shared.taxonomy.tree import Taxonomy

NAMES = ["Noctua pronuba", "Noctua comes", "=flies"]  # red, green, blue


@pytest.fixture
def network(tmp_path):
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["mean"], axes=[2, 3], keepdims=0),
        helper.make_node("Mul", ["mean", "gain"], ["y"]),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 32, 32])
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 3])
    gain = numpy_helper.from_array(np.array(2, np.float32), "gain")
    graph = helper.make_graph(nodes, "colours", [given], [result], [gain])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    (tmp_path / "colours.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "labels.txt").write_text("\n".join(NAMES))
    return tmp_path / "colours.onnx"


def test_an_own_network_is_bundled_and_answers_as_deep_as_is_confident(trapline, network, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for name, bgr in {"red": (0, 0, 255), "yellow": (0, 235, 255), "blue": (255, 0, 0)}.items():
        cv2.imwrite(str(photos / f"{name}.png"), np.full((9, 12, 3), bgr, np.uint8))
    (photos / "empty.jpg").touch()
    (tmp_path / "site.csv").write_text("Noctua comes\n1758")
    made = trapline("bundle", network, "--labels", "labels.txt", "--out", "own.zip", cwd=tmp_path)
    assert made.returncode == 0, made.stderr

    def classify(*options, warned=""):
        done = trapline(
            "classify", "--model", "own.zip", "photos", "--out", "out.csv", *options, cwd=tmp_path
        )
        assert done.returncode == 0
        assert done.stderr == f"{warned}warning: empty.jpg: the file is empty\n"
        header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
        assert header == ["file", "best", "score", "taxon", "rank"]
        return {file: (best, float(score) > 0.9, *taxon) for file, best, score, *taxon in rows}

    assert classify() == {
        "red.png": ("Noctua pronuba", True, "Noctua pronuba", "species"),
        "yellow.png": ("Noctua pronuba", False, "Noctua", "genus"),
        "blue.png": ("'=flies", True, "'=flies", "group"),
    }
    unread = "warning: site.csv, line 2: 1758: not a scientific name\n"
    assert classify("--checklist", "site.csv", warned=unread)["yellow.png"][2] == "Noctua comes"


def test_an_encoder_that_cannot_be_fetched_is_one_line(trapline, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((20, 20, 3), np.uint8))
    done = trapline("classify", "--model", "moth-species", tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "could not download facebook/dinov2-small" in done.stderr


@pytest.mark.parametrize(
    ("names", "given", "out", "cause"),
    [
        (NAMES[:2], {}, "new", "3 scores, but there are 2 labels"),
        (NAMES, {"side_px": 64}, "new", "does not run with these settings"),
        (NAMES, {"std": (0, 1, 1)}, "new", "cannot be used"),
        (NAMES, {}, ".", "holds something else"),
    ],
)
def test_a_bundle_that_would_not_work_is_not_written(network, tmp_path, names, given, out, cause):
    (labels := tmp_path / "labels.txt").write_text("\n".join(names))
    with pytest.raises(UserError, match=cause):
        bundle_network(network, labels, tmp_path / out, Taxonomy(), given, "")
    assert not (tmp_path / out / "bundle.json").exists()


@pytest.mark.parametrize(
    "content",
    [
        "\r\n\r\n".join(NAMES).encode("utf-8-sig"),
        "\r\n".join(f'"{name}";' for name in NAMES).encode("utf-16"),
        json.dumps(NAMES).encode(),
        json.dumps({name: NAMES.index(name) for name in sorted(NAMES)}).encode(),
        json.dumps(dict(enumerate(NAMES))).encode(),
    ],
)
def test_labels_read_the_same_however_they_were_saved(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    assert label_names(tmp_path / "labels") == NAMES


@pytest.mark.parametrize(
    ("name", "lineage"),
    [
        ("noctua_pronuba", "Noctuidae > Noctua > Noctua pronuba (species)"),
        ("Noctua comes Hübner, 1813", "Noctuidae > Noctua > Noctua comes (species)"),
        ("Noctua janthina or janthe", "Noctuidae > Noctua > Noctua janthina/janthe (complex)"),
        ("Noctua spec", "Noctuidae > Noctua (genus)"),
        ("Noctua sp. 3", "Noctuidae > Noctua > Noctua sp. 3 (morphospecies)"),
        ("Drosophila suzukii", "Drosophila > Drosophila suzukii (species)"),
        ("Sciaridae", "Sciaridae (family)"),
        ("Flies", "Diptera (order)"),
        ("Green lacewing", "Green lacewing (group)"),
    ],
)
def test_a_class_is_placed_by_its_name(name, lineage):
    known = parse_checklist(b"species,family\nNoctua pronuba,Noctuidae", "list").taxonomy()
    taxon = label_for(name, known).taxon
    assert f"{' > '.join(t.name for t in taxon.lineage[1:])} ({taxon.rank})" == lineage
