import contextlib
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from trapline.device.updates.keeper import Keeper
from trapline.shared.errors import UserError
from trapline.shared.settings.base import Section
from trapline.shared.settings.trap import TrapSettings, load_trap_settings, overlaid

CLEAN = 'mode = "moth"\n[site]\ntimezone = "Europe/Paris"\n[schedule]\nevery = "90m"\n'


def names(section=TrapSettings):
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from ((name, *inner) for inner in names(field.annotation))
        else:
            yield (name,)


def load(folder, content):
    (folder / "trap.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_trap_settings(folder / "trap.toml")


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [name for name in names() if f"`{name[-1]}`" not in manual] == []


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace('"90m"', '"1 h 30 min"'),
        CLEAN.replace('"moth"', '"Moth"').replace("[site]", "[Site]").replace("every", "Every"),
    ],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, saved):
    assert load(tmp_path, saved).capture_schedule() == load(tmp_path, CLEAN).capture_schedule()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace('"90m"', "90"), "schedule.every: '90' is not a length of time"),
        (CLEAN.replace('"moth"', "“moth”"), "line 1.*straight"),
        (CLEAN.replace("every", "evry"), "schedule.evry: no such setting"),
        (CLEAN + 'EVERY = "1h"', "every is given twice"),
        (CLEAN + 'start = "sunset"', "needs site.latitude"),
        (CLEAN + "[wiring]\nflash = 4\nbutton = 4", "pin 4 has two jobs"),
        (CLEAN + "#" * 64_000, "larger than 64 kB"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 5000 + "a = 1", "nested too deeply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        load(tmp_path, content)


def test_a_preset_brings_its_way_of_sleeping_unless_told_otherwise(tmp_path):
    preset = CLEAN + '[wiring]\npreset = "mothbox-pro"\n'
    assert load(tmp_path, preset).power.between_captures == "halt"
    awake = preset + '[power]\nbetween_captures = "awake"'
    assert load(tmp_path, awake).power.between_captures == "awake"


def test_a_preset_can_be_added_to_and_taken_from(tmp_path):
    mothbox = CLEAN + '[wiring]\npreset = "mothbox-diy"\nbutton = 22\nactive_low = 22\n'
    assert set(load(tmp_path, mothbox).wiring.active_low) == {20, 21, 22, 26}
    assert set(load(tmp_path, mothbox + "flash = 20").wiring.active_low) == {21, 22, 26}
    settings = load(tmp_path, CLEAN + '[wiring]\npreset = "sticky-pi"\ndht22 = false')
    reported = TrapSettings.model_validate_json(settings.model_dump_json(exclude_unset=True))
    assert reported.wiring.dht22 is settings.wiring.dht22 is None


SCALARS = st.integers() | st.floats() | st.text(max_size=8) | st.booleans() | st.times()


@given(
    st.sampled_from(list(names())).flatmap(lambda n: st.sampled_from([n, n[:1]])),
    SCALARS | st.lists(SCALARS, max_size=4),
)
def test_any_value_is_taken_or_refused_in_one_line(tmp_path_factory, name, value):
    for part in reversed(name):
        value = {part: value}
    config = tmp_path_factory.mktemp("trap") / "trap.toml"
    config.write_text(tomlkit.dumps(overlaid({"mode": "moth"}, value)))
    with contextlib.suppress(UserError):
        keeper = Keeper(config, config.parent)
        settings = keeper.load()
        keeper.save()
        config.unlink()
        assert Keeper(config, config.parent).load() == settings
