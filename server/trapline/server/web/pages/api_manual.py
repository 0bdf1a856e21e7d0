"""The JSON API's routes, listed from its OpenAPI description."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from trapline.server.web.rendering import render

router = APIRouter()


@router.get("/api-manual")
def api_manual(request: Request) -> Response:
    description = request.app.openapi()
    topics: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            topic = operation.get("tags", ["Other"])[0].capitalize()
            topics[topic].append(operation | {"path": path, "method": method.upper()})
    schemas = description["components"]["schemas"]
    return render(request, "api_manual.html", topics=topics, schemas=schemas)
