"""From a stock card to an installed trap. The scripts run on a folder, with stand-in commands."""

import configparser
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from trapline.cli.app import app
from trapline.cli.flash import card
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import load_trap_settings, trap_settings
from trapline.shared.sync.credentials import Credentials

CARDS = Path(__file__).parent / "cards"
PI = Path(__file__).parents[2] / "deploy/pi"
SECRET = "5e" * 32
# The scripts' PATH holds only these, so they cannot reach a command that changes this machine.
HARMLESS = (
    "sh cat chmod cmp cp dirname grep mkdir openssl readlink realpath rm sed shred sort touch tr"
)
STAND_INS = {
    **dict.fromkeys(["chgrp", "nmcli", "raspi-config", "sync", "usermod", "runuser"], ""),
    "systemctl": '[ "$2" != is-active ] || [ -e "$R/active" ]',
    "id": 'case $1 in -u) echo 0;; -un) echo "${WHO:-root}";; *) [ -e "$R/$1" ];; esac',
    "useradd": '[ ! -e "$R/$7" ] && touch "$R/$7"',
    "uname": "echo barn",
    "dpkg": '[ "$1" != --print-architecture ] || echo "${ARCH:-arm64}"',
    "dpkg-query": '[ -e "$R/packages" ] && echo installed',
    "apt-get": '[ -z "${OFFLINE:-}" ] && touch "$R/packages"',
    "install": f'[ "$4" != -o ] || set -- -d "$8"; {shutil.which("install")} "$@"',
    "python3": 'echo 2.2.4; [ "$1" = -c ] || install -D "$R/bin/python" "$4/bin/python"',
    "python": 'echo "${TRAPLINE_RELEASE:-}|${PYTHONPATH:-}"; exit "${PYTHON_STATUS:-0}"',
}
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they need GNU's tools")


class Pi:
    def __init__(self, root, stock):
        self.root, self.boot, self.etc = root, root / "boot/firmware", root / "etc/trapline"
        shutil.copytree(CARDS / stock, self.boot)
        (root / "bin").mkdir()
        (root / "etc/cloud").mkdir(parents=True)
        for name in HARMLESS.split():
            (root / "bin" / name).symlink_to(shutil.which(name))
        for name, body in STAND_INS.items():
            (root / "bin" / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"$R/log"\n{body}\n')
            (root / "bin" / name).chmod(0o755)
        self.key = root.parent / "orchard.trapline.json"
        self.key.write_bytes(Credentials(trap="orchard", secret=SECRET).to_json())

    def flash(self, *options):
        arguments = ["flash", str(self.key), str(self.boot), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    def run(self, script, *arguments, status=0, **environment):
        environment |= {"PATH": self.root / "bin", "TRAPLINE_ROOT": self.root, "R": self.root}
        (self.root / "log").write_text("")
        command = [self.root / "bin/sh", script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        self.log = (self.root / "log").read_text()
        return done.stdout + done.stderr

    def files(self, under=""):
        paths = (path for path in (self.root / under).rglob("*") if path.is_file())
        return {p: p.read_bytes() for p in paths if "bin" not in p.parts and p.name != "log"}


@pytest.fixture
def make_pi(tmp_path, monkeypatch):
    monkeypatch.setattr(card, "own_wheel", lambda: ("trapline-1-py3-none-any.whl", b"wheel"))
    return lambda stock="imager": Pi(tmp_path / "pi", stock)


def test_flashing_keeps_what_imager_wrote_and_can_be_repeated(make_pi):
    pi = make_pi()
    pi.flash("--mode=moth", "--preset=mothbox-diy")
    once = pi.files()
    pi.flash()
    assert pi.files() == once

    imagers = yaml.safe_load((CARDS / "imager/user-data").read_text())
    imagers["runcmd"].append("sh /boot/firmware/trapline/first-boot.sh")
    assert yaml.safe_load((pi.boot / "user-data").read_text()) == imagers
    for name in ("network-config", "meta-data", "cmdline.txt", "config.txt"):
        assert (pi.boot / name).read_text().startswith((CARDS / "imager" / name).read_text())
    assert "gpio=26=op,dh" in (pi.boot / "config.txt").read_text()
    settings = load_trap_settings(pi.boot / "trap.toml")
    assert (settings.mode, settings.wiring.lure) == ("moth", (26, 21))
    text = (pi.boot / "trap.toml").read_text()
    assert '\ntimezone = "Europe/Oslo"\n# latitude' in text and "Notepad" in text


def test_every_line_that_trap_toml_offers_can_be_switched_on():
    lines = (PI / "trap.toml").read_text().splitlines()
    table = tomllib.loads("\n".join(x.removeprefix("# ") if " = " in x else x for x in lines))
    assert trap_settings(table, "trap.toml").power.low_battery_v == 12


def test_a_card_becomes_a_trap_and_keeps_no_secret(make_pi):
    pi = make_pi()
    printed = pi.flash("--mode=sticky", "--wifi=Hof; #1", "--wifi-password=open sesame")
    password = printed.split("the password, ")[1].split()[0]
    pi.run(pi.boot / "trapline/first-boot.sh")
    left = b"".join(pi.files("boot").values())
    for secret in (SECRET, password, "psk=", "notARealHash", "example-key-from-imager"):
        assert secret.encode() not in left
    assert (pi.root / "etc/cloud/cloud-init.disabled").exists()

    installer = pi.root / "opt/trapline/from-card/install.sh"
    pi.run(installer, "--from-card", status=1, OFFLINE="yes")  # and systemd tries it again
    assert password not in pi.run(installer, "--from-card")  # its log is on the boot partition
    assert "do_wifi_country NO" in pi.log and "any.whl[device] numpy==2.2.4" in pi.log
    assert not installer.exists()
    assert Credentials.load(pi.etc / "credentials.json").secret == SECRET

    connections, keyfiles = pi.root / "etc/NetworkManager/system-connections", {}
    for name in ("wifi", "hotspot"):
        keyfiles[name] = configparser.ConfigParser()
        keyfiles[name].read(connections / f"trapline-{name}.nmconnection")
    assert bytes(map(int, keyfiles["wifi"]["wifi"]["ssid"].split(";")[:-1])) == b"Hof; #1"
    assert keyfiles["hotspot"]["wifi"]["ssid"] == "trapline-orchard"
    assert keyfiles["hotspot"]["wifi-security"]["psk"] == password
    private = [*connections.iterdir(), *pi.etc.rglob("*-*"), pi.etc / "credentials.json"]
    assert not [path for path in private if path.is_file() and path.stat().st_mode & 0o007]


def test_the_wifi_key_is_the_standards(make_pi):
    pi = make_pi()
    pi.flash("--mode=sticky", "--wifi=IEEE", "--wifi-password=password")
    assert "psk=f42c6fc52df0ebef" in (pi.boot / "trapline/secrets/wifi.nmconnection").read_text()


def test_a_used_card_can_be_flashed_again(make_pi):
    pi = make_pi()
    pi.flash("--mode=sticky")
    pi.run(pi.boot / "trapline/first-boot.sh")
    pi.flash("--wifi=barn", "--wifi-password=")
    assert not (pi.boot / "firstrun.sh").exists()
    pi.run(pi.root / "opt/trapline/board.sh")
    assert (pi.root / "etc/NetworkManager/system-connections/trapline-wifi.nmconnection").exists()


def test_no_trap_is_given_anothers_position(make_pi, tmp_path):
    pi, here, there = (
        make_pi(),
        ["--latitude=1", "--longitude=2"],
        ["--latitude=3", "--longitude=4"],
    )
    assert "at 1.0, 2.0" in pi.flash("--mode=moth", *here)
    assert "at 1.0, 2.0" in pi.flash()
    copy = f"--settings={shutil.copy(pi.boot / 'trap.toml', tmp_path)}"
    with pytest.raises(UserError, match="another trap's"):
        pi.flash(copy)
    pi.key.write_bytes(Credentials(trap="meadow", secret=SECRET).to_json())
    with pytest.raises(UserError, match="position of orchard"):
        pi.flash()
    assert "at 3.0, 4.0" in pi.flash(copy, *there)


def test_a_card_that_has_booted_as_a_plain_pi_does_not_rely_on_cloud_init(make_pi):
    pi = make_pi()
    cmdline = pi.boot / "cmdline.txt"
    cmdline.write_text(cmdline.read_text().replace(" resize", ""))
    for _ in range(2):
        pi.flash("--mode=sticky")
    assert cmdline.read_text().count("systemd.run=") == 1
    assert (pi.boot / "firstrun.sh").read_text().count("boot-finished ] || sh /boot") == 1


@pytest.mark.parametrize(
    "imagers", ["", "#!/bin/bash\nset_user\nrm -f /boot/firstrun.sh\nexit 0\n"]
)
def test_bookworm_is_started_by_firstrun(make_pi, imagers):
    pi = make_pi("bookworm")
    if imagers:
        (pi.boot / "firstrun.sh").write_text(imagers)
    for _ in range(2):
        pi.flash("--mode=duct", "--country=uk")
    script, cmdline = ((pi.boot / name).read_text() for name in ("firstrun.sh", "cmdline.txt"))
    assert script.count("trapline/first-boot.sh\nrm -f") == 1
    assert ("set_user" in script) == bool(imagers)
    assert cmdline.count("systemd.run=") == cmdline.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--mode"),
        (["--mode=moth"], "--timezone"),
        (["--mode=wasp"], "mode"),
        (["--mode=moth", "--timezone=Paris"], "Paris"),
        (["--mode=moth", "--latitude=3"], "longitude"),
        (["--mode=duct", "--wifi=barn", "--wifi-password=12345678"], "country"),
        (["--mode=duct", "--country=France"], "France"),
        (["--mode=duct", "--country=FR", "--wifi=barn", "--wifi-password=short"], "8 to 63"),
        (["--mode=duct", "--country=FR", "--wifi=a\nb", "--wifi-password="], "printable"),
    ],
)
def test_a_mistake_leaves_the_card_untouched(make_pi, options, cause):
    pi = make_pi("stock")
    before = pi.files()
    with pytest.raises(UserError, match=cause):
        pi.flash(*options)
    assert pi.files() == before


def test_a_folder_that_is_no_card_is_refused(make_pi):
    pi = make_pi()
    (pi.boot / "cmdline.txt").unlink()
    with pytest.raises(UserError, match="not a Pi's boot partition"):
        pi.flash("--mode=moth")


def test_the_installer_is_safe_to_run_twice(make_pi):
    pi, options = make_pi(), ["--mode", "moth", "--credentials"]
    assert "64-bit" in pi.run(PI / "install.sh", status=2, ARCH="armhf")
    (pi.root / "etc/localtime").symlink_to("/nowhere/zoneinfo/America/Panama")
    pi.run(PI / "install.sh", *options, pi.key)
    assert load_trap_settings(pi.boot / "trap.toml").site.timezone == "America/Panama"
    assert load_trap_settings(pi.boot / "trap.toml").server.credentials.name == "credentials.json"
    with (pi.boot / "trap.toml").open("a") as notepad:
        notepad.write("daily_budget_mb = 3\n")
    shutil.copy(pi.boot / "trap.toml", pi.etc)
    before = pi.files()
    pi.run(PI / "install.sh", *options, pi.key, OFFLINE="yes")
    assert pi.files() == before


def test_libraries_that_were_never_wholly_installed_are_installed_afresh(make_pi):
    pi = make_pi()
    pi.run(PI / "install.sh", "--mode", "moth", status=1, PYTHON_STATUS="1")
    assert "--force-reinstall" not in pi.log  # the software waits for its libraries
    library = pi.root / "opt/trapline/venv/library.so"
    for kept in (False, True):
        library.touch()
        pi.run(PI / "install.sh", "--mode", "moth")
        assert library.exists() == kept


def test_a_trap_can_be_its_own_server(make_pi):
    pi = make_pi()
    (pi.root / "bin/runuser").write_text(f'#!/bin/sh\nshift 4\nexec {sys.executable} "$@"\n')
    for _ in range(2):
        printed = pi.run(PI / "install.sh", "--mode", "duct", "--with-server")
    assert "http://barn.local:8000" in printed and "enable trapline-server" in pi.log
    credentials = Credentials.load(pi.etc / "credentials.json")
    assert (credentials.trap, credentials.host) == ("barn", "127.0.0.1")
    assert load_trap_settings(pi.boot / "trap.toml").server.credentials is not None


def test_an_image_holds_no_secret(make_pi):
    pi = make_pi()
    pi.run(PI / "install.sh", "--image")
    assert list(pi.etc.iterdir()) == [] and "restart" not in pi.log


def test_a_changed_trap_toml_is_fitted_once_with_one_reboot(make_pi):
    pi = make_pi()
    pi.run(PI / "install.sh", "--mode", "moth")
    for status, reboots in (("1", False), ("10", True), ("10", False)):
        pi.run(PI / "board.sh", PYTHON_STATUS=status)
        assert ("reboot" in pi.log) == reboots


def test_a_release_on_trial_gets_five_starts_and_root_runs_none(make_pi):
    pi = make_pi()
    pi.run(PI / "install.sh", "--mode", "moth")
    releases = pi.root / "var/lib/trapline/releases"
    releases.mkdir()
    (releases / "current").symlink_to("old")
    (releases / "trial").symlink_to("new")
    started = [pi.run(PI / "launcher.sh", "run", WHO="trapline").strip() for _ in range(6)]
    assert started == [f"new|{releases}/new"] * 5 + [f"old|{releases}/old"]

    (pi.root / "active").touch()
    pi.run(PI / "launcher.sh", "check")
    steps = [line.split(" /")[0] for line in pi.log.splitlines()[-3:]]
    assert steps == [
        "systemctl stop trapline.service",
        "runuser -u trapline --",
        "systemctl --no-block start trapline.service",
    ]
