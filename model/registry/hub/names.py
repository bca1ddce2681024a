"""The name of a model on the hub: `owner/name`, with an optional `@revision`."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ...errors import Refusal, UnknownModelError

DEFAULT_REVISION = "main"
MIN_COMMIT_CHARACTERS = 7
COMMIT_PATTERN = re.compile("^[0-9a-f]{40}$")
_SEGMENT = r"(?![\w.-]*(?:--|\.\.))\w(?:[\w.-]{0,94}\w)?"  # the hub's rule for an owner or a repository
ID_PATTERN = re.compile(rf"(?P<repo_id>{_SEGMENT}/{_SEGMENT})(?:@(?P<revision>\w[\w./+-]{{0,199}}))?", re.ASCII)


@dataclass(frozen=True)
class HubName:
    repo_id: str
    revision: str = DEFAULT_REVISION  # a branch, a tag or a commit

    def __str__(self) -> str:
        return self.repo_id if self.revision == DEFAULT_REVISION else f"{self.repo_id}@{self.revision}"

    @property
    def key(self) -> str:
        """The hub ignores the letter case of `repo_id`."""
        return f"{self.repo_id.lower()}@{self.revision}"

    def is_commit(self, commit: str) -> bool:
        """Return whether `revision` is `commit`, or its abbreviation."""
        return len(self.revision) >= MIN_COMMIT_CHARACTERS and commit.startswith(self.revision)


def match_hub_id(model_id: str) -> HubName | None:
    match = ID_PATTERN.fullmatch(model_id)
    return HubName(match["repo_id"], match["revision"] or DEFAULT_REVISION) if match else None


def match_hub_name(text: str) -> HubName | None:
    """Like `match_hub_id`, but also accept surrounding spaces and quotes, and the URL of a model's page or file."""
    from huggingface_hub import constants, parse_hf_uri

    text = text.strip().strip("\"'`“”").removesuffix("/")
    with suppress(ValueError):  # not a URL of the hub
        uri = parse_hf_uri(text, constants.ENDPOINT)
        return match_hub_id(f"{uri.id}@{uri.revision or DEFAULT_REVISION}") if uri.type == "model" else None
    return match_hub_id(text)


def parse_hub_name(text: str) -> HubName:
    if name := match_hub_name(text):
        return name
    raise Refusal(
        "invalid_hub_name",
        "“{name}” is not a Hugging Face model. Write owner/name, such as {example}, or paste its page's address.",
        name=text.strip(),
        example="FacebookAI/roberta-base",
    )


def build_not_added_error(model_id: str) -> UnknownModelError:
    return UnknownModelError(
        "hub_model_not_added",
        "{model} is not on this server. Its operator can add it in the model picker, or with “streamglass pull”.",
        model=model_id,
    )
