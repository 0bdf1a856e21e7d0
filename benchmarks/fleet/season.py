"""A made-up sticky trap's records: 72 captures and about 25 insects a day, the same every time.

Its images are random bytes, of the sizes that `day_bytes` measures for real ones.
"""

import json
from datetime import UTC, datetime, timedelta
from random import Random

from msgspec.structs import replace

from trapline.device.store.images import Attachment, Role
from trapline.shared.health import Gap, Health, Setup
from trapline.shared.records import Capture, Crop, Individual, Waypoint

START = datetime(2026, 6, 1, tzinfo=UTC)
EVERY = timedelta(minutes=20)
A_DAY = 72
SETTINGS = {"mode": "sticky", "site": {"latitude": 49.2, "longitude": 2.3, "timezone": "CET"}}

_CROP_BYTES, _PREVIEW_BYTES = 1500, 20_000
_INSECT_EVERY, _PREVIEW_EVERY, _GAP_EVERY = 3, 12, 50


def time_of(number):
    return START + EVERY * number


def step(seed, number, frame_bytes=0):
    """The records and images of one capture. Numbers start at 1."""
    random, time = Random(f"{seed} {number}"), time_of(number)
    dated = {"number": number, "time": time, "time_source": "ntp"}
    capture = Capture(**dated, mode="sticky", width=2592, height=1944, card=1)
    capture = replace(capture, in_view=number // _INSECT_EVERY, covered=round(random.random(), 3))
    health = Health(
        **dated,
        next_capture=time + EVERY,
        next_contact=time + EVERY,
        temperature_c=round(random.uniform(5, 30), 1),
        humidity_percent=round(random.uniform(30, 90), 1),
        battery_v=round(random.uniform(12, 13), 2),
        disk_free_mb=20_000,
    )
    records, images = [health], []
    if number == 1:
        records.append(Setup(**dated, software="0", settings_json=json.dumps(SETTINGS)))
    if number % _GAP_EVERY == 0:
        records.append(Gap(number=number, time=time, last=time, captures=1, reason="busy"))
    if number % _PREVIEW_EVERY == 1:
        images.append(Attachment(Role.PREVIEW, random.randbytes(_PREVIEW_BYTES), time))
        capture = replace(capture, preview_sha256=images[-1].sha256)
        if frame_bytes:
            images.append(Attachment(Role.FRAME, random.randbytes(frame_bytes), time))
            capture = replace(capture, frame_sha256=images[-1].sha256)
    if number % _INSECT_EVERY == 0:
        insect, crop = _arrival(seed, number)
        records.append(insect)
        images.append(crop)
    elif number % _INSECT_EVERY == 1 and number > 1:  # the last one is measured again, or was dirt
        insect, _ = _arrival(seed, number - 1)
        records.append(replace(insect, length_mm=3.0, withdrawn=random.random() < 0.1))
    return [capture, *records], images


def live(store, seed, until, frame_bytes=0, at_once=1):
    """Carry a store on to that capture, from the checkpoint that it commits with the records."""
    while (done := int(store.state("season") or 0)) < until:
        last = min(done + at_once, until)
        steps = [step(seed, number, frame_bytes) for number in range(done + 1, last + 1)]
        store.commit(
            [record for records, _ in steps for record in records],
            [image for _, images in steps for image in images],
            {"season": b"%d" % last},
        )


def _arrival(seed, number):
    random, time = Random(f"{seed} insect {number}"), time_of(number)
    box = random.randrange(2500), random.randrange(1850), *random.sample(range(30, 90), 2)
    crop = Attachment(Role.CROP, random.randbytes(_CROP_BYTES))
    insect = Individual(
        number=number // _INSECT_EVERY,
        mode="sticky",
        first_capture=number,
        first_seen=time,
        last_capture=number,
        last_seen=time,
        present=True,
        card=1,
        score=round(random.uniform(0.5, 1), 2),
        track=(Waypoint(number, box),),
        crops=(Crop(number, box, crop.sha256),),
        outline=tuple(box[place % 2] + random.randrange(30) for place in range(24)),
    )
    return insect, crop
