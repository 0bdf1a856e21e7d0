"""Stands in for rpi-lgpio 0.6. As on a Pi, a pin keeps its level after its process has gone."""

import os
from pathlib import Path

BCM, OUT, IN, PUD_DOWN, PUD_UP, BOTH = 11, 0, 1, 21, 22, 33

_HEADER = Path(os.environ.get("STAND_IN_GPIO", "/nowhere"))  # a file for each pin
if not _HEADER.is_dir():
    raise RuntimeError("This module can only be run on a Raspberry Pi!")

_directions, _mode = {}, []
callbacks = {}


class BusyError(Exception):
    """lgpio's error is no subclass of a built-in one."""


def setwarnings(value):
    pass


def setmode(mode):
    _mode[:] = [mode]


def setup(pin, direction, pull_up_down=None, initial=None):
    if _mode != [BCM]:
        raise RuntimeError("Please set pin numbering mode")
    if (_HEADER / f"{pin}.busy").exists():
        raise BusyError("GPIO busy")
    _directions[pin] = direction
    _set(pin, initial if direction == OUT else pull_up_down == PUD_UP)


def output(pin, high):
    if _directions.get(pin) != OUT:
        raise RuntimeError("The GPIO channel has not been set up as an OUTPUT")
    _set(pin, high)


def input(pin):
    if pin not in _directions:
        raise RuntimeError("You must setup() the GPIO channel first")
    return int((_HEADER / str(pin)).read_text()[-1])


def add_event_detect(pin, edge, callback, bouncetime):
    if pin in callbacks:
        raise RuntimeError("Conflicting edge detection already enabled for this GPIO channel")
    callbacks[pin] = callback


def cleanup(pin):
    callbacks.pop(pin, None)
    del _directions[pin]


def _set(pin, high):
    with (_HEADER / str(pin)).open("a") as history:
        history.write(str(int(high)))
