"""The catch across the fleet: individuals and taxa."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from trapline.server.tables import Trap
from trapline.server.web.api.individual import show_individual
from trapline.server.web.api.individuals import InsectFilter, count_individuals, list_individuals
from trapline.server.web.api.taxa import TaxonFilter, WholeYear, list_taxa, show_taxon
from trapline.server.web.dependencies import Db, TheServer
from trapline.server.web.errors import found
from trapline.server.web.fields import BigId, Line
from trapline.server.web.rendering import render

router = APIRouter()

_LATEST_INSECTS = 18


@router.get("/individuals")
def individuals_page(
    request: Request, db: Db, server: TheServer, wanted: Annotated[InsectFilter, Query()]
) -> Response:
    return render(
        request,
        "individuals.html",
        wanted=wanted,
        trap=wanted.trap and found(db.get(Trap, wanted.trap), "trap"),
        listed=list_individuals(db, wanted),
        total=count_individuals(db, server, wanted).total,
    )


@router.get("/individuals/{individual_id}")
def individual_page(request: Request, db: Db, individual_id: Annotated[BigId, Path()]) -> Response:
    return render(request, "individual.html", insect=show_individual(db, individual_id))


@router.get("/taxa")
def taxa_page(
    request: Request, server: TheServer, wanted: Annotated[TaxonFilter, Query()]
) -> Response:
    return render(request, "taxa.html", wanted=wanted, listed=list_taxa(server, wanted))


@router.get("/taxa/{name:path}")
def taxon_page(
    request: Request,
    db: Db,
    server: TheServer,
    name: Annotated[Line, Path()],
    window: Annotated[WholeYear, Query()],
) -> Response:
    taxon = show_taxon(server, name, window)
    latest = InsectFilter(taxon=taxon.name, last=window.last, limit=_LATEST_INSECTS)
    insects = list_individuals(db, latest).individuals
    return render(request, "taxon.html", taxon=taxon, window=window, insects=insects)
