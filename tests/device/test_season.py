import json
import subprocess
import sys
from pathlib import Path

SEASON = Path(__file__).parents[2] / "benchmarks" / "trap_season.py"


def test_every_capture_of_a_troubled_season_is_stored_or_accounted_for():
    command = [sys.executable, SEASON, "--days=90", "--every=6h", "--small", "--json"]
    season = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {"power cut", "camera hang", "clock step", "full disk"} <= season["faults"].keys()
    assert sum(season["fates"].values()) == season["scheduled"] >= 360
    assert all(fate == "stored" or fate.startswith("in a gap") for fate in season["fates"])
    assert season["worst error of a time that is not estimated, s"] < 2
    assert "counting" not in season["faults reported"] and season["stored as failed"] < 40
    before, after = season["memory over the last quarter, MB"]
    assert after < before + 15
