"""Each kind of alert, and what a person should do about it."""

from typing import NamedTuple


class Kind(NamedTuple):
    heading: str
    advice: str
    visit: bool = True  # someone has to go to the trap
    urgent: bool = False  # data is being lost, or a pest has passed its threshold


KINDS = {
    "silent": Kind("Silent", "Check its power and link, or end its deployment.", urgent=True),
    "stopped": Kind("Stopped", "Check its battery, then start it again.", urgent=True),
    "not_capturing": Kind("Not capturing", "Check the camera and its cable.", urgent=True),
    "camera": Kind("Camera fault", "Reseat the camera’s cable.", urgent=True),
    "lamp": Kind("Lamp dead", "Check the lamp and its wiring.", urgent=True),
    "jam": Kind("Duct jammed", "Clear the duct.", urgent=True),
    "fogged": Kind("Lens fogged", "Wipe the lens and renew the desiccant."),
    "view": Kind("Unusable pictures", "Check the focus, and that nothing blocks the view."),
    "battery": Kind("Battery low", "Bring a charged battery."),
    "power": Kind("Weak power supply", "Check the supply and its cable."),
    "card_full": Kind("Card full", "Bring a new card."),
    "dirty": Kind("Duct dirty", "Clean the duct."),
    "disk": Kind("Disk nearly full", "Collect its data, or fit a larger SD card."),
    "sensor": Kind("Sensor fault", "Check the sensor’s wiring."),
    "clock": Kind("Clock not set", "Its times are mended once it learns the time.", visit=False),
    "counting": Kind("Counting fails", "Push a model that works.", visit=False, urgent=True),
    "settings": Kind("Settings not usable", "It runs its last good settings.", visit=False),
    "update": Kind("Update failed", "It runs what it ran before.", visit=False),
    "dropped_frames": Kind("Dropping frames", "Lower the camera’s size.", visit=False),
    "set_aside": Kind("Not taken in", "See the trap’s Manage page.", visit=False),
    "threshold": Kind("Pest threshold reached", "", visit=False, urgent=True),
}
VISIT_KINDS = [name for name, kind in KINDS.items() if kind.visit]
URGENT_KINDS = [name for name, kind in KINDS.items() if kind.urgent]
