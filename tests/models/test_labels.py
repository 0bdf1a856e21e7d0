"""Labels in each format, and holding photos back."""

import base64
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from trapline.models.evaluation import Tally
from trapline.models.labels.photo import Label, LabelledPhoto
from trapline.models.labels.reading import read_labelled
from trapline.models.labels.split import split
from trapline.shared.errors import UserError
from trapline.shared.vision.detections import Detections

JPEG = cv2.imencode(".jpg", np.full((100, 200, 3), 200, np.uint8))[1].tobytes()
EMBEDDED = f'xlink:href="data:image/jpeg;base64,{base64.b64encode(JPEG).decode()}"'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {}</svg>'
COCO = {
    "images": [{"id": 7, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 7, "bbox": [20, 10, 40, 30]}],
}
VOC = """<annotation><object><bndbox>
<xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object></annotation>"""


def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


@pytest.mark.parametrize(
    "files",
    [
        {"a.jpg": JPEG, "annotations.json": json.dumps(COCO)},
        {"images/A.JPG": JPEG, "annotations/all.json": "\ufeff" + json.dumps(COCO)},
        {"a.jpg": JPEG, "a.txt": "0 0.2 0.25 0.2 0.3\r\n\r\n", "classes.txt": "fly"},
        {"images/train/a.jpg": JPEG, "labels/train/a.txt": "3 .1 .1 .3 .1 .3 .4 .2 .4 .1 .3"},
        {"JPEGImages/a.jpg": JPEG, "Annotations/a.xml": VOC},
        {"img1/1.jpg": JPEG, "gt/gt.txt": "1,1,20,10,40,30,1,1,1\n"},
        {
            "a.svg": SVG.format(
                f'width="200" height="100"><image width="200" height="100" {EMBEDDED}/>'
                '<path d="m 20,10 h 40 v 30 l -40,-5 z"/>'
            )
        },
        {
            "a.svg": SVG.format(
                f'><image w="100" h="50" {EMBEDDED}/><path d="M 10,5 30,5 30,20 z"/>'
            )
        },
        {
            "a.svg": SVG.format(
                'width="50mm" height="25mm" viewBox="0 0 400 200">'
                f'<image x="6" y="0" width="400" height="200" {EMBEDDED}/>'
                '<g transform="translate(6,20)"><path d="M 40,0 120,0 120,60 z"/></g>'
            )
        },
    ],
)
def test_every_format_gives_the_same_box(tmp_path, files):
    (photo,) = read_labelled(folder_of(tmp_path, files), pytest.fail)
    assert photo.boxes().tolist() == [pytest.approx([20, 10, 60, 40], abs=0.01)]
    assert photo.picture().width == 200


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no labels"),
        ({"a.txt": "0 40 25 40 30"}, "line 1: YOLO's numbers are shares"),
        ({"a.txt": "\n0;0,2;0,25;0,2;0,3"}, "line 2: expected a class"),
        ({"a.xml": "<annotation><object/></annotation>"}, "object 1"),
        ({"a.xml": VOC.replace("21", "321").replace("60", "360")}, "lies outside"),
        ({"a.json": '{"annotations": ['}, "not a COCO file"),
        ({"a.svg": SVG.format(">")}, "one photo"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(tmp_path, files, cause):
    with pytest.raises(UserError, match=cause):
        read_labelled(folder_of(tmp_path, {"a.jpg": JPEG, **files}), pytest.fail)


def test_no_trap_is_on_both_sides_of_a_split():
    photos = [
        LabelledPhoto(Path(f"{trap:08x}.2020-06-30_0{hour}-00-00.jpg"), [Label.of_box(0, 0, 9, 9)])
        for hour in range(3)
        for trap in range(7)
    ]
    fitted, held, way = split(photos)
    assert (way, len(fitted), len(held), len({p.path.name[:8] for p in held})) == ("trap", 18, 3, 1)


def test_scoring_matches_once_and_excuses_what_is_not_judged():
    labels = [Label.of_box(0, 0, 40, 40), Label.of_box(100, 0, 140, 40)]
    photo = LabelledPhoto(Path("a.jpg"), [*labels, Label.of_box(200, 0, 300, 99, ignored=True)])
    corners = [[0, 0, 40, 40], [2, 0, 42, 40], [210, 10, 250, 50], [50, 50, 60, 60]]
    found = Detections(np.array(corners, np.float32), np.ones(4))
    scores = Tally.of_photo(photo, found, unjudged_below_px=30).at(0.5)
    assert (scores["found"], scores["false"], scores["f1"]) == (1, 1, 0.5)
