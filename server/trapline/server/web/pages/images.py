"""Crops and frames, by the hash of their content."""

from fastapi import APIRouter, HTTPException, Response

from trapline.server.web.dependencies import TheServer

router = APIRouter()

# The store also holds pushed models and software, which are not for viewers.
_PICTURE_TYPES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png"}


@router.get("/images/{sha256}")
def image(server: TheServer, sha256: str) -> Response:
    content = server.images.get(sha256) or b""
    for start, media_type in _PICTURE_TYPES.items():
        if content.startswith(start):
            forever = {"cache-control": "private, max-age=31536000, immutable"}
            return Response(content, media_type=media_type, headers=forever)
    raise HTTPException(404, "this picture has not reached the server")
