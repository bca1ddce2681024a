"""Reading the chat template of a Hugging Face checkpoint. It is compiled on first use, so it never prevents loading."""

from collections.abc import Mapping
from pathlib import Path

from ..tokenization.chat.template import ChatTemplate
from .files import convert_read_errors

TEMPLATE_FILENAME = "chat_template.jinja"


def read_chat_template(directory: Path, setting: object, special_tokens: Mapping[str, object]) -> ChatTemplate | None:
    """`setting` is `chat_template` of tokenizer_config.json. As in transformers, the file takes precedence."""
    if (path := directory / TEMPLATE_FILENAME).exists():
        with convert_read_errors(path):
            setting = path.read_text("utf-8")
    elif isinstance(setting, list):
        named_templates = (item for item in setting if isinstance(item, dict) and item.get("name") == "default")
        setting = next(named_templates, {}).get("template")
    elif isinstance(setting, dict):
        setting = setting.get("default")
    if not (setting and isinstance(setting, str)):
        return None
    return ChatTemplate(setting, tuple((key, str(token)) for key, token in special_tokens.items()))
