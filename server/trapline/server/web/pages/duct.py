"""A duct's live page, a batch's report, and its audit."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from trapline.server.tables import Trap
from trapline.server.web.api import batches as api
from trapline.server.web.api.batches import Amendment, Answer, NewBatch, TheBatch
from trapline.server.web.api.duct import show_live
from trapline.server.web.api.individuals import InsectFilter, list_individuals
from trapline.server.web.api.traps import TheTrap, show_trap
from trapline.server.web.dependencies import Admin, Db, Id, Now, Reviewer, TheServer
from trapline.server.web.fields import BigId, PageNumber
from trapline.server.web.rendering import redirect, render
from trapline.shared.modes.duct.ratio import LEAST_AUDIT

router = APIRouter()

_LATEST_CRICKETS = 6


@router.get("/duct/{trap_id}")
def live(request: Request, db: Db, now: Now, trap: TheTrap, page: PageNumber = 1) -> Response:
    if trap.mode != "duct":
        return redirect(f"/traps/{trap.id}", "Only a cricket duct has batches.")
    latest = list_individuals(db, InsectFilter(trap=trap.id, limit=_LATEST_CRICKETS)).individuals
    values = {"trap": show_trap(db, now, trap), "live": show_live(db, now, trap), "latest": latest}
    if request.headers.get("hx-target") == "live":
        return render(request, "duct_live.html", **values)
    listed = api.list_batches(db, now, trap, page)
    return render(request, "duct.html", **values, listed=listed, page=page)


@router.post("/duct/{trap_id}")
def start(
    server: TheServer, now: Now, reviewer: Reviewer, trap: TheTrap, new: Annotated[NewBatch, Form()]
) -> Response:
    batch = api.start_batch(server, now, reviewer, trap, new)
    return redirect(f"/duct/{trap.id}", f"{batch.name} has started.")


@router.get("/batches/{batch_id}")
def report(request: Request, db: Db, now: Now, batch: TheBatch) -> Response:
    trap = show_trap(db, now, db.get_one(Trap, batch.trap_id))
    shown = api.report_batch(db, now, batch)
    return render(request, "batch.html", trap=trap, batch=shown, least_audit=LEAST_AUDIT)


@router.post("/batches/{batch_id}/stop")
def stop(server: TheServer, now: Now, reviewer: Reviewer, batch_id: Id) -> Response:
    batch = api.stop_batch(server, now, reviewer, batch_id)
    return redirect(f"/batches/{batch.id}", f"{batch.name} has stopped.")


@router.post("/batches/{batch_id}")
def amend(
    db: Db, server: TheServer, now: Now, reviewer: Reviewer, batch: TheBatch,
    form: Annotated[Amendment, Form()],
) -> Response:  # fmt: skip
    # The form holds every field, so an empty one is cleared. Its times have no seconds or zone,
    # so those that were left alone are not sent on.
    shown, changes = api.view_of(db, batch, now), form.model_dump()
    for name, time in (("start", shown.start), ("end", shown.end)):
        if changes[name] in (None, time and _as_in_form(time)):
            del changes[name]
    api.amend_batch(server, now, reviewer, batch.id, Amendment.model_construct(None, **changes))
    return redirect(f"/batches/{batch.id}", "Saved.")


@router.post("/batches/{batch_id}/delete")
def delete(server: TheServer, admin: Admin, batch: TheBatch) -> Response:
    api.delete_batch(server, admin, batch.id)
    return redirect(f"/duct/{batch.trap_id}", f"{batch.name} is deleted. Its crickets are kept.")


@router.get("/batches/{batch_id}/audit")
def audit(
    request: Request, db: Db, now: Now, _: Reviewer, batch: TheBatch, last: BigId | None = None
) -> Response:
    cricket = next(iter(api.next_to_audit(db, now, batch)), None)
    shown = api.view_of(db, batch, now)
    return render(
        request, "batch_audit.html", batch=shown, cricket=cricket, last=last, least=LEAST_AUDIT
    )


@router.post("/batches/{batch_id}/audit")
def answer(
    server: TheServer,
    now: Now,
    reviewer: Reviewer,
    batch: TheBatch,
    given: Annotated[Answer, Form()],
) -> Response:
    api.answer_audit(server, now, reviewer, batch, given)
    return redirect(f"/batches/{batch.id}/audit?last={given.individual_id}")


def _as_in_form(time: datetime) -> datetime:
    return time.replace(second=0, microsecond=0, tzinfo=None)
