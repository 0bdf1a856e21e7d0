"""The web application: every page and API route, behind one gate."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from trapline.server.access.attempts import Attempts
from trapline.server.context import Server
from trapline.server.web import monitoring
from trapline.server.web.api import access as access_api
from trapline.server.web.api import alerts as alerts_api
from trapline.server.web.api import analysis as analysis_api
from trapline.server.web.api import (
    batches,
    catch,
    deployments,
    enrolment,
    frames,
    individual,
    individuals,
    orders,
    taxa,
    trap_health,
    traps,
)
from trapline.server.web.api import duct as duct_api
from trapline.server.web.api import exports as exports_api
from trapline.server.web.api import fleet as fleet_api
from trapline.server.web.api import identification as identification_api
from trapline.server.web.api import imports as imports_api
from trapline.server.web.api import review as review_api
from trapline.server.web.api import updates as updates_api
from trapline.server.web.dependencies import check_csrf
from trapline.server.web.errors import PROBLEMS, explain_errors
from trapline.server.web.gate import Gate
from trapline.server.web.pages import (
    account,
    alerts,
    analysis,
    api_manual,
    duct,
    enrol,
    fleet,
    identification,
    images,
    insects,
    login,
    manage,
    review,
    trap,
    updates,
    upload,
    users,
)
from trapline.server.web.slow_work import SlowWork

PAGES: list[APIRouter] = [
    account.router,
    alerts.router,
    analysis.router,
    api_manual.router,
    duct.router,
    enrol.router,
    fleet.router,
    identification.router,
    images.router,
    insects.router,
    login.router,
    manage.router,
    monitoring.router,
    review.router,
    trap.router,
    updates.router,
    upload.router,
    users.router,
]
# Served under /api and described in /openapi.json.
API: list[APIRouter] = [
    fleet_api.router,
    traps.router,
    catch.router,
    frames.router,
    trap_health.router,
    individuals.router,
    individual.router,
    taxa.router,
    duct_api.router,
    batches.router,
    review_api.router,
    identification_api.router,
    alerts_api.router,
    enrolment.router,
    deployments.router,
    orders.router,
    updates_api.router,
    access_api.router,
    analysis_api.router,
    imports_api.router,
    exports_api.router,
]
# The start of each path that takes more than the gate's usual limit, and its own limit in bytes.
LARGE_BODIES: dict[str, int] = {
    **identification_api.LARGE_BODIES,
    "/orders/files/": orders.MAX_UPLOAD_BYTES,
    "/api/orders/files/": orders.MAX_UPLOAD_BYTES,
    "/api/photos/": imports_api.MAX_PHOTO_BYTES,
}

# Only describes the scheme; the gate has already checked the token.
_TOKEN = Depends(HTTPBearer(auto_error=False, description="An API token from the Account page"))


def create_app(server: Server) -> FastAPI:
    app = FastAPI(
        title="trapline",
        version=version("trapline"),
        # FastAPI's own documentation pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(check_csrf)],
    )
    app.state.server = server
    app.state.attempts = Attempts()
    app.state.analyses = SlowWork(server.clock)
    for router in PAGES:
        app.include_router(router, include_in_schema=False)
    for router in API:
        app.include_router(router, prefix="/api", responses=PROBLEMS, dependencies=[_TOKEN])
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    explain_errors(app)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Gate, server=server, large_bodies=LARGE_BODIES)
    return app
