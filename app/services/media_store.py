"""The uploaded pictures and sounds. They exist only in memory, and each only for the session that uploaded it."""

import threading

from cachetools import LRUCache

from streamglass.model.media.files import Media, build_missing_media_error, check_media_size

from ..core.sessions import Session


class MediaStore:
    """An LRU cache of `max_bytes`. A client whose file was evicted uploads it again."""

    def __init__(self, max_bytes: int) -> None:
        self._files: LRUCache[tuple[str, str], Media] = LRUCache(max_bytes, getsizeof=lambda media: media.nbytes)
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return int(self._files.currsize)

    def add_media(self, media: Media, session: Session) -> None:
        check_media_size(len(media.data), int(self._files.maxsize) - (media.nbytes - len(media.data)))
        with self._lock:
            self._files.setdefault((session.cookie, media.id), media)

    def get_media(self, media_id: str, session: Session) -> Media:
        """The error is the same whether or not another session has the file."""
        with self._lock:
            if media := self._files.get((session.cookie, media_id)):
                return media
        raise build_missing_media_error(media_id)
