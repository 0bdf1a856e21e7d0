"""Carries out the server's orders. Settings, models and software are on trial until they work."""

import shutil
from typing import Literal

import msgspec
from msgspec.structs import replace

from trapline.device.capture.routine import Routine
from trapline.device.parts import Parts
from trapline.device.updates.keeper import Keeper, Layers, Trial
from trapline.device.updates.releases import Releases
from trapline.shared.bundle import Bundle
from trapline.shared.errors import UserError
from trapline.shared.settings.trap import Table
from trapline.shared.sync.messages import STANDING_ORDERS, Order

# "reload" starts the station again in this process; "relaunch" needs a new one.
Change = Literal["reload", "relaunch"]

_MOST_FAILED_SYNCS = 3


class Orders:
    def __init__(self, parts: Parts, keeper: Keeper, releases: Releases | None) -> None:
        self._parts, self._keeper, self._releases = parts, keeper, releases
        self._inbox = parts.store.inbox

    def waiting(self) -> list[Order]:
        on_trial = self._keeper.trial is not None  # one change at a time, so blame is clear
        return [o for o in self._inbox.pending() if not (on_trial and o.kind in STANDING_ORDERS)]

    def obey(self, routine: Routine, *, came_by_network: bool) -> Change | None:
        for order in self.waiting():
            try:
                if order.kind in STANDING_ORDERS:
                    return self._begin_trial(order, came_by_network)
                if order.kind == "new_card":
                    new_card(self._parts)
                else:
                    routine.test_shot()
                self._inbox.answer(order.id, "applied")
            except (UserError, OSError) as error:
                self._inbox.answer(order.id, "refused", str(error))
            self._parts.recorder.commit(always=True)  # which has the courier carry the answer
        return None

    def test_trial(self) -> Change | None:
        """Run the self-test, if this start is the first under a change."""
        trial = self._keeper.trial
        if trial is None:
            return None
        if trial.release and trial.release != (self._releases and self._releases.running):
            return self._roll_back(trial, "the new software would not start")
        if not trial.tested:
            from trapline.device.selftest.trial import failure_under, missing_import

            if trial.has_crashed:
                return self._roll_back(trial, "the trap crashed during its self-test")
            before = trial.previous.settings("earlier settings")
            if failure := (trial.release and missing_import()) or failure_under(
                self._parts, before
            ):
                return self._roll_back(trial, f"the self-test failed: {failure}")
            trial.tested = True
            self._keeper.save()
        if not trial.needs_server:
            self._confirm(trial)
        return None

    def judge_call(self, reached: bool) -> Change | None:
        trial = self._keeper.trial
        if trial is None:
            return None
        if reached:
            self._confirm(trial)
            return None
        trial.failed_syncs += 1
        self._keeper.save()
        if trial.failed_syncs < _MOST_FAILED_SYNCS:
            return None
        return self._roll_back(trial, "the server could not be reached afterwards")

    def _begin_trial(self, order: Order, came_by_network: bool) -> Change:
        keeper, layers, release = self._keeper, self._keeper.layers, None
        if order.kind == "settings":
            layers = self._with_settings(order)
        elif order.kind == "model":
            layers = self._with_model(order)
        elif self._releases is None:
            raise UserError("only a trap set up by trapline's installer can update its software")
        else:
            release = str(order.sha256)[:16]
            self._releases.stage(self._inbox.file(order), release)
        keeper.trial = Trial(order.id, keeper.layers, came_by_network, release)
        keeper.layers = layers
        try:
            keeper.save()
        except OSError:
            self._undo(keeper.trial)
            raise
        return "relaunch" if release else "reload"

    def _with_settings(self, order: Order) -> Layers:
        try:
            table = msgspec.json.decode(order.text, type=Table)
        except msgspec.DecodeError as error:
            raise UserError(f"the pushed settings cannot be read: {error}") from None
        layers, before = self._keeper.layers.with_pushed(table), self._parts.settings
        after = layers.settings("the pushed settings")
        if after.mode != before.mode or after.server.credentials != before.server.credentials:
            raise UserError("a trap's mode and credentials can be changed only on the trap")
        if after.camera.is_real != before.camera.is_real:
            raise UserError("a real camera and a simulated one cannot be swapped from afar")
        return layers

    def _with_model(self, order: Order) -> Layers:
        folder = self._parts.data.absolute() / "models" / str(order.sha256)[:16]
        bundle = Bundle.unpack(self._inbox.file(order).read_bytes(), folder)
        counting: Table = {"model": str(folder)}
        if bundle.manifest.kind != "detector":
            if self._parts.settings.mode != "duct":
                raise UserError(f"this trap has no use for a {bundle.manifest.kind}")
            counting = {"duct": {"sex_model": str(folder)}}
        layers = self._keeper.layers.yielding_to({"counting": counting})
        return replace(layers, model={"counting": layers.model.get("counting", {}) | counting})

    def _confirm(self, trial: Trial) -> None:
        if trial.release and self._releases:
            self._releases.keep()
        self._inbox.answer(trial.order_id, "applied")
        self._keeper.trial = self._parts.memory.rolled_back = None
        self._conclude()

    def _roll_back(self, trial: Trial, reason: str) -> Change:
        self._inbox.answer(trial.order_id, "rolled_back", reason)
        self._parts.memory.rolled_back = self._parts.timekeeper.now(), reason
        self._undo(trial)
        self._conclude()
        running_it = self._releases is not None and trial.release == self._releases.running
        return "relaunch" if running_it else "reload"

    def _undo(self, trial: Trial) -> None:
        if self._releases:
            self._releases.abandon()
        keeper = self._keeper
        on_site = keeper.layers.on_site
        keeper.layers = replace(trial.previous, file=keeper.layers.file).with_on_site(on_site)
        keeper.trial = None

    def _conclude(self) -> None:
        self._keeper.save()
        self._parts.recorder.commit(always=True)  # which has the courier carry the answer
        in_use = msgspec.json.encode(self._keeper.layers).decode()
        for folder in (self._parts.data / "models").glob("*"):
            if folder.name not in in_use:
                shutil.rmtree(folder)


def new_card(parts: Parts) -> None:
    if parts.settings.mode != "sticky":
        raise UserError("only a sticky trap has cards")
    parts.recorder.new_card()
