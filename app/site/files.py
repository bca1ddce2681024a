"""The files of a site, and the archive format that static/site/worker.js reads."""

import gzip
import hashlib
import json
from collections.abc import Mapping
from compression import zstd
from pathlib import PurePosixPath
from typing import TypedDict

type Files = dict[str, bytes]  # by POSIX path

ZSTD_WINDOW_LOG = 25  # 32 MB, so that a match can refer to any earlier file of an archive


class Download(TypedDict):
    path: str  # relative to the site's root
    size: int


def add_hashed_file(files: Files, path: str, content: bytes) -> Download:
    """Add `content` to `files`, with its hash in the filename, so that no cache can serve another version."""
    plain_path = PurePosixPath(path)
    hashed_path = str(plain_path.with_stem(f"{plain_path.stem}-{compute_hash(content)}"))
    files[hashed_path] = content
    return {"path": hashed_path, "size": len(content)}


def compute_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def compress_json(value: object) -> bytes:
    """The page decompresses it, because a file server may not compress. A server would decode a file named `.gz`."""
    return gzip.compress(json.dumps(value, ensure_ascii=False).encode(), compresslevel=6, mtime=0)


def pack_gzip_archive(files: Mapping[str, bytes]) -> bytes:
    """The browser decompresses it, so it needs neither Python nor Python's memory."""
    return gzip.compress(_concatenate_files(files), compresslevel=6, mtime=0)


def pack_zstd_archive(files: Mapping[str, bytes], level: int = 9) -> bytes:
    """The worker's Python decompresses it, because `DecompressionStream` has no zstd in most browsers."""
    parameters = zstd.CompressionParameter
    options: dict[int, int] = {
        parameters.compression_level: level,
        parameters.window_log: ZSTD_WINDOW_LOG,
        parameters.checksum_flag: True,
    }
    return zstd.compress(_concatenate_files(files), options=options)


def _concatenate_files(files: Mapping[str, bytes]) -> bytes:
    """Return one line with the JSON list of `[path, size]`, followed by the contents in that order.

    A worker slices it without copying. Unpacking a ZIP or tar file would need Python, which is slower and not yet up.
    """
    index = json.dumps([[path, len(content)] for path, content in files.items()]).encode()
    return b"".join([index, b"\n", *files.values()])
