"""A replacement for `download_model` in this process, whose downloads end only when a test lets them."""

import threading

from streamglass.model.registry import download
from streamglass.model.registry.catalog import CatalogEntry


class MockDownloads:
    """No catalog model is cached until its download ends. After that, its files are those of `directory`."""

    def __init__(self, monkeypatch, directory=None):
        self.started_ids, self.canceled_ids, self.finished_ids = [], [], []
        self.finish_event = threading.Event()
        monkeypatch.setattr(download, "download_model", self.download_model)
        monkeypatch.setattr(
            CatalogEntry, "find_cached_directory", lambda entry: directory if entry.id in self.finished_ids else None
        )

    def download_model(self, entry):
        self.started_ids.append(entry.id)
        try:
            while not self.finish_event.wait(0.02):
                yield {"done": entry.download_bytes // 2, "total": entry.download_bytes}
        except GeneratorExit:
            self.canceled_ids.append(entry.id)
            raise
        self.finished_ids.append(entry.id)
