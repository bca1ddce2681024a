"""Scripts, style sheets and images, at URLs that change whenever any of the files does."""

from fastapi import APIRouter, HTTPException, Request, Response

from ..http.assets import MEDIA_TYPES, compress_file
from ..http.dependencies import AssetsDependency
from ..http.responses import accepts_gzip

router = APIRouter(include_in_schema=False)


@router.get("/static/{content_hash}/{name:path}")
def get_static_file(content_hash: str, name: str, request: Request, assets: AssetsDependency) -> Response:
    """A URL with the current hash is cached indefinitely. One with a stale hash gets the current file, uncached."""
    path = assets.paths.get(name)
    if path is None or not path.is_file():
        raise HTTPException(404)
    headers = {
        "Cache-Control": "max-age=31536000, immutable" if content_hash == assets.content_hash else "no-store",
        "Vary": "Accept-Encoding",
        "Content-Type": MEDIA_TYPES[path.suffix],
    }
    if accepts_gzip(request):
        return Response(compress_file(path, path.stat().st_mtime_ns), headers=headers | {"Content-Encoding": "gzip"})
    return Response(path.read_bytes(), headers=headers)
