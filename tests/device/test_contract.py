"""The contract that `trapline check --contract` runs on a Pi, held to every back end."""

import dataclasses
from contextlib import closing

import cv2
import pytest

from trapline.device.clock import SystemClock
from trapline.device.hardware.board import board_for
from trapline.device.hardware.host import SimulatedHost
from trapline.device.hardware.simulated_camera import SimulatedCamera
from trapline.device.selftest.contract import CLAUSES, Bench, check_contract
from trapline.shared.settings.trap import trap_settings


def bench_for(kind, folder, mode="sticky"):
    table = {
        "mode": mode,
        "camera": {"kind": kind, "size": [600, 450]},  # whose small stream has padded rows
        "wiring": {"preset": "mothbox-diy", "status": 4},
        "power": {"between_captures": "halt"},
    }
    settings, clock = trap_settings(table, "test"), SystemClock()
    board = dataclasses.replace(board_for(settings, clock, folder), host=SimulatedHost(clock))
    return Bench(board, settings, clock)


@pytest.mark.parametrize("kind", ["simulated", "pi", "usb"])
def test_each_back_end_keeps_the_contract(kind, pi, webcam, tmp_path):
    pi.sharpest_dioptres = 1.0
    bench = bench_for(kind, tmp_path)
    with closing(bench.board):
        findings = check_contract(bench)
    assert len(findings) == len(CLAUSES)
    assert [finding for finding in findings if finding.verdict != "ok"] == []


def test_the_contract_fails_a_camera_that_ignores_its_exposure(tmp_path, scene):
    bench = bench_for("simulated", tmp_path)
    camera = SimulatedCamera(scene, bench.clock)
    camera.lock = lambda lock: None
    camera.glimpse = lambda: cv2.bitwise_not(scene()[..., 1])
    bench = dataclasses.replace(bench, board=dataclasses.replace(bench.board, camera=camera))
    assert [finding.detail for finding in check_contract(bench) if finding.verdict == "fail"] == [
        "the small stream shows the same scene",
        "a shorter exposure is darker",
    ]
