"""The index of static files, and the content hash in their URLs."""

import gzip
import hashlib
from functools import lru_cache
from pathlib import Path

from ..core.packages import STATIC_DIRECTORY, find_package_directory

PLOTLY_PATH = find_package_directory("plotly") / "package_data" / "plotly.min.js"

# Not from `mimetypes`: the Windows registry may map .js to text/plain, and browsers then reject the modules.
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".bin": "application/octet-stream",
}


class AssetIndex:
    """`paths` maps each servable name to its file. A requested name is only looked up, and never used as a path."""

    def __init__(self) -> None:
        self.scan_files()

    def scan_files(self) -> None:
        """Update `paths` and `content_hash`. The hash depends only on names and contents, so replicas agree on it."""
        static_paths = (path for path in STATIC_DIRECTORY.rglob("*") if path.suffix in MEDIA_TYPES)
        paths = {path.relative_to(STATIC_DIRECTORY).as_posix(): path for path in static_paths}
        self.paths = paths | {PLOTLY_PATH.name: PLOTLY_PATH}
        digests = [(name, _hash_file(path, path.stat().st_mtime_ns)) for name, path in sorted(self.paths.items())]
        self.content_hash = hashlib.sha256(repr(digests).encode()).hexdigest()[:12]


@lru_cache(maxsize=512)
def compress_file(path: Path, mtime_ns: int) -> bytes:
    """Return the gzipped content of `path`. `mtime_ns` is only part of the cache key."""
    return gzip.compress(path.read_bytes(), compresslevel=6)


@lru_cache(maxsize=512)
def _hash_file(path: Path, mtime_ns: int) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
