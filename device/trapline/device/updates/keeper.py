"""The settings in force: trap.toml, with what the server pushed and what a phone set laid over it.

For each setting the latest word wins, whoever gave it. The last settings that were good are kept,
so that a trap whose file is broken carries on as before.
"""

import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from trapline.shared.errors import UserError
from trapline.shared.files import write_atomically
from trapline.shared.settings.trap import Table, TrapSettings, overlaid, read_table, trap_settings


class Layers(Struct, frozen=True):
    file: Table = {}
    pushed: Table = {}
    model: Table = {}  # names the bundle that was pushed
    on_site: Table = {}

    def settings(self, source: str) -> TrapSettings:
        table = self.file
        for layer in (self.pushed, self.model, self.on_site):
            table = overlaid(table, layer)
        return trap_settings(table, source)

    def yielding_to(self, changes: Table) -> "Layers":
        pushed, model, on_site = (
            _without(layer, changes) for layer in (self.pushed, self.model, self.on_site)
        )
        return Layers(self.file, pushed, model, on_site)

    def with_pushed(self, table: Table) -> "Layers":
        return replace(self.yielding_to(_changes(self.pushed, table)), pushed=table)

    def with_on_site(self, changes: Table) -> "Layers":
        return replace(self, on_site=overlaid(self.on_site, changes))


class Trial(Struct):
    """An order that is in force, but is undone unless the trap still works."""

    order_id: str
    previous: Layers
    needs_server: bool  # not if it came on a stick
    release: str | None = None  # if it is new software
    tests_begun: int = 0
    tested: bool = False
    failed_syncs: int = 0

    @property
    def has_crashed(self) -> bool:
        """Once may have been a power cut."""
        return not self.tested and self.tests_begun > 2


class _Kept(Struct):
    layers: Layers = field(default_factory=Layers)
    trial: Trial | None = None


class Keeper:
    def __init__(self, config: Path, data: Path, fallback: Path | None = None) -> None:
        """`fallback` is used if `config` is broken before it has ever been good."""
        self._config, self._fallback = config, fallback
        self._path = data / "settings-1.json"  # the number is the format's
        kept = _Kept()
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            kept = msgspec.json.decode(self._path.read_bytes(), type=_Kept)
        self.layers, self.trial = kept.layers, kept.trial
        self.problem: str | None = None

    def load(self) -> TrapSettings:
        """If the file is broken, `problem` says how, and the last good settings are given."""
        try:
            settings = self.read(self._config)
        except UserError as error:
            self.problem = f"{error}; the last good settings run"
            if self.layers.file:
                return self.layers.settings("the last good settings")
            if self._fallback is None:
                raise
            return self.read(self._fallback)
        self.problem = None
        return settings

    def load_to_run(self) -> TrapSettings:
        """Counts the start against a change on trial, which may not even let the trap start."""
        settings = self.load()
        if self.trial is None or self.trial.tested:
            return settings
        self.trial.tests_begun += 1
        with contextlib.suppress(OSError):
            self.save()
        return (
            self.trial.previous.settings("earlier settings") if self.trial.has_crashed else settings
        )

    def save(self) -> None:
        content = msgspec.json.format(msgspec.json.encode(_Kept(self.layers, self.trial)))
        if not self._path.exists() or self._path.read_bytes() != content:
            write_atomically(self._path, content)

    def read(self, path: Path) -> TrapSettings:
        """Take `path` as the file. Raises UserError, changing nothing, if it is broken."""
        # Through JSON, so that it compares equal to the copy that is kept.
        table = msgspec.json.decode(msgspec.json.encode(written := read_table(path)))
        layers = self.layers.yielding_to(_changes(self.layers.file, table))
        settings = replace(layers, file=written).settings(str(path))
        self.layers = replace(layers, file=table)
        return settings


def _changes(before: Table, after: Table) -> Table:
    """What `after` newly says."""
    return {
        name: _changes(before[name], value) if _both_tables(before.get(name), value) else value
        for name, value in after.items()
        if before.get(name) != value
    }


def _without(table: Table, unwanted: Table) -> Table:
    return {
        name: _without(value, unwanted[name]) if name in unwanted else value
        for name, value in table.items()
        if name not in unwanted or _both_tables(value, unwanted[name])
    }


def _both_tables(first: object, second: object) -> bool:
    return isinstance(first, dict) and isinstance(second, dict)
