"""The requests that precede a download: a repository's listing, and its small JSON files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub import HfApi, get_session, hf_hub_url, hf_raise_for_status
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, RepositoryNotFoundError, RevisionNotFoundError
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from ...checkpoints.files import convert_parse_errors, parse_json_object
from ...errors import LimitExceededError, Refusal, UnknownModelError
from ..download_errors import build_download_error
from ..download_worker import classify_error
from .names import COMMIT_PATTERN, HubName, match_hub_id

TIMEOUT_SECONDS = 30
MAX_TEXT_FILE_BYTES = 100_000_000  # of a config or a tokenizer, which is parsed in memory


class Repository:
    """The files of the commit that `name` resolves to."""

    def __init__(self, name: HubName) -> None:
        self.name = name
        with _convert_hub_errors(name):
            self.info = HfApi().model_info(
                name.repo_id, revision=name.revision, files_metadata=True, timeout=TIMEOUT_SECONDS
            )
        self.file_sizes = {file.rfilename: file.size or 0 for file in self.info.siblings or ()}
        self.commit = self.info.sha or ""
        if not (COMMIT_PATTERN.fullmatch(self.commit) and match_hub_id(f"{self.info.id}@{self.commit}")):
            raise build_download_error(str(name), {"cause": "not_a_hub"})
        if COMMIT_PATTERN.fullmatch(name.revision) and self.commit != name.revision:
            raise build_download_error(name.repo_id, {"cause": "commit", "detail": self.commit}, name.revision)

    def check_file(self, filename: str) -> None:
        if filename not in self.file_sizes:
            raise Refusal(
                "hub_missing_file",
                "{model} has no {file}, which Streamglass needs. Choose another model.",
                model=str(self.name),
                file=filename,
            )
        if not filename.endswith(".safetensors") and self.file_sizes[filename] > MAX_TEXT_FILE_BYTES:
            raise LimitExceededError(
                "hub_file_too_large",
                "The file {file} of {model} exceeds the limit of {limit} MB. Choose another model.",
                model=str(self.name),
                file=filename,
                limit=MAX_TEXT_FILE_BYTES // 10**6,
            )

    def fetch_json(self, filename: str) -> dict[str, Any]:
        """The file is not cached, so a rejected model leaves nothing on disk."""
        self.check_file(filename)
        with _convert_hub_errors(self.name):
            url = hf_hub_url(self.info.id, filename, revision=self.commit)
            response = get_session().get(url, headers=build_hf_headers(), timeout=TIMEOUT_SECONDS)
            hf_raise_for_status(response)
        with convert_parse_errors(filename):
            return parse_json_object(response.content)


@contextmanager
def _convert_hub_errors(name: HubName) -> Iterator[None]:
    try:
        yield
    except GatedRepoError:
        raise Refusal(
            "hub_gated",
            "{model} is gated. Accept its terms on its Hugging Face page, and set HF_TOKEN to that account's token.",
            model=str(name),
        ) from None
    except RevisionNotFoundError:
        raise UnknownModelError(
            "hub_unknown_revision",
            "{model} has no branch, tag or commit “{revision}”. Check it, or omit it.",
            model=name.repo_id,
            revision=name.revision,
        ) from None
    except ValueError, KeyError, TypeError:  # the body is not the hub's JSON
        raise build_download_error(str(name), {"cause": "not_a_hub"}) from None
    except Exception as error:
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if isinstance(error, RepositoryNotFoundError) or status == 404:
            raise UnknownModelError(
                "hub_unknown_model",
                "Hugging Face has no model {model}, or it is private. Check the spelling, or set HF_TOKEN.",
                model=str(name),
            ) from None
        raise build_download_error(str(name), classify_error(error)) from None
