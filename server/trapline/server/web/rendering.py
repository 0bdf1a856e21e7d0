"""From a template and its values to a page, or to the CSV of one of its charts."""

from datetime import date
from urllib.parse import quote, unquote, urlencode

from fastapi import HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from trapline.server import wording
from trapline.server.web.charts import Chart, charts_in
from trapline.server.web.navigation import NAVIGATION
from trapline.shared.spreadsheets import csv_chunks

_NOTICE_COOKIE = "trapline_notice"

templates = Environment(
    loader=PackageLoader("trapline.server.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(request: Request, template: str, /, **values: object) -> Response:
    if wanted := request.query_params.get("csv"):
        if chart := next((chart for chart in charts_in(values) if chart.id == wanted), None):
            return _csv(chart)
        if template != "error.html":
            raise HTTPException(404, "this page has no such chart")
    notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    page = templates.get_template(template).render(
        {
            "request": request,
            "visitor": request.state.visitor,
            "csrf_token": request.state.csrf_token,
            "now": request.app.state.server.clock(),
            "notice": notice,
        }
        | values
    )
    response = HTMLResponse(page)
    if notice:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def redirect(path: str, notice: str = "") -> Response:
    """Answer a form: go to `path`, which shows `notice` once."""
    response = RedirectResponse(path, 303)
    if notice:
        response.set_cookie(_NOTICE_COOKIE, quote(notice[:300]), max_age=60, httponly=True)
    return response


def _csv(chart: Chart) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(chart.id, safe='')}.csv"
    content = b"".join(csv_chunks(*chart.table()))
    return Response(content, headers={"content-disposition": disposition}, media_type="text/csv")


@pass_context
def _url_with(context: Context, **changes: object) -> str:
    """This page's address with some filters changed; None removes one."""
    request: Request = context["request"]
    kept = [pair for pair in request.query_params.multi_items() if pair[0] not in changes]
    query = urlencode(kept + [(key, str(new)) for key, new in changes.items() if new is not None])
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


@pass_context
def _csrf_input(context: Context) -> Markup:
    field = Markup('<input type="hidden" name="csrf_token" value="{}">')
    return field.format(context["csrf_token"] or "")


@pass_context
def _short(context: Context, when: date) -> str:
    return wording.short(when, context["now"])


def _icon(name: str) -> Markup:
    drawing = Markup('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>')
    return drawing.format("/static/vendor/lucide/icons.svg", name)


def _taxon_path(name: str) -> str:
    return f"/taxa/{quote(name, safe='')}"


templates.globals.update(
    navigation=NAVIGATION, url_with=_url_with, csrf_input=_csrf_input, icon=_icon
)
templates.filters.update(
    ago=wording.ago,
    counted=wording.counted,
    day=wording.day,
    duration=wording.duration,
    local=wording.local,
    number=wording.number,
    percent=wording.percent,
    sentence=wording.sentence,
    short=_short,
    significant=wording.significant,
    size=wording.size,
    taxon_path=_taxon_path,
)
