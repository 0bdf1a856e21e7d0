"""Flash cards, and hold them to cloud-init's own schema: pi_cards.py FOLDER CLOUDINIT_PACKAGE."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from jsonschema import Draft4Validator

from trapline.shared.sync.credentials import Credentials

cards, cloud_init = map(Path, sys.argv[1:])
shutil.copytree(Path(__file__).parents[1] / "tests/device/cards", cards)
credentials = cards / "orchard.trapline.json"
credentials.write_bytes(Credentials(trap="orchard_3", secret="0" * 64).to_json())
schema = json.loads((cloud_init / "config/schemas/schema-cloud-config-v1.json").read_text())
rules = Draft4Validator(schema)
assert not rules.is_valid({"runcmd": 1}), "the schema takes anything"
for card in (cards / "stock", cards / "imager"):
    flash = ["flash", credentials, card, "--mode=moth", "--timezone=Europe/Paris"]
    subprocess.check_output([sys.executable, "-m", "trapline.cli", *flash])
    errors = [
        e.message for e in rules.iter_errors(yaml.safe_load((card / "user-data").read_text()))
    ]
    assert not errors, errors
    assert (card / "user-data").read_text().startswith("#cloud-config\n")
    print(f"{card.name}/user-data is valid")
