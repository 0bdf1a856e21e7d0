"""Crops and frames, by the hash of their content."""

from fastapi import APIRouter, Response

from trapline.server.web.dependencies import TheServer

router = APIRouter()

# The store also holds pushed models and software, which are not for viewers.
_PICTURE_TYPES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png"}
_ON_ITS_WAY = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">
<text x="50" y="53" text-anchor="middle" font-family="sans-serif" font-size="10" fill="#777"
>not here yet</text></svg>"""


@router.get("/images/{sha256}")
def image(server: TheServer, sha256: str) -> Response:
    content = server.images.get(sha256) or b""
    for start, media_type in _PICTURE_TYPES.items():
        if content.startswith(start):
            forever = {"cache-control": "private, max-age=31536000, immutable"}
            return Response(content, media_type=media_type, headers=forever)
    # Records arrive before their pictures. Browsers show this in place of a broken image.
    return Response(_ON_ITS_WAY, 404, media_type="image/svg+xml")
