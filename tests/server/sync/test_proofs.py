"""Short runs of the proofs under benchmarks/fleet."""

import pytest
from benchmarks.fleet import backlog, day_bytes, faults

from trapline.server.broker.mosquitto import find_mosquitto


@pytest.fixture(autouse=True)
def mosquitto(needs):
    needs(find_mosquitto(), "Mosquitto")


def test_faults_leave_the_records_of_an_undisturbed_run(tmp_path):
    result = faults.compare(tmp_path, faults=20, seed=1)
    assert len(result.rows["north"]["capture"]) > 40
    assert result.rows == result.right_rows
    assert result.images <= result.right_images
    assert len(result.right_images - result.images) <= result.reported_dropped


def test_a_month_s_backlog_drains_whole_in_little_memory(tmp_path):
    result = backlog.measure(tmp_path, days=30, frame_bytes=300_000)
    assert result["whole"]
    assert result["memory grown, MB"] < result["MB of images"] / 2


def test_a_typical_day_takes_under_a_hundredth_of_its_jpegs(real_data, tmp_path):
    day = day_bytes.measure(real_data, tmp_path)
    assert (day["captures"], day["previews"]) == (72, 4)
    assert day["new insects"] >= 20
    assert day["bytes in all"] < day["bytes of the JPEGs"] / 100
