"""A checkpoint's chat template gives the ids of transformers' `apply_chat_template`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from streamglass.model import Experiment, Refusal, load
from streamglass.model.checkpoints.native import save_checkpoint
from tests.support.chat_templates import TEMPLATES

CONTENTS = st.lists(st.sampled_from(["The", " cat", " ", "\n", "猫", "user", "</s>", "{{7*7}}", "é"]), min_size=1).map(
    "".join
)


def write_tokenizer_config(directory, **fields):
    (directory / "tokenizer_config.json").write_text(json.dumps(fields), "utf-8")


@pytest.mark.parametrize(
    ("model_type", "name", "storage"),
    [("llama", "headers", "string"), ("llama", "brackets", "file"), ("gpt2", "reasoning", "list")],
)
def test_token_ids_match_apply_chat_template(copy_checkpoint, tmp_path, model_type, name, storage):
    directory, source = copy_checkpoint(model_type), TEMPLATES[name]
    named_templates = [{"name": "tool_use", "template": "unused"}, {"name": "default", "template": source}]
    fields = {"bos_token": "<s>", "eos_token": "</s>"} if model_type == "llama" else {}
    chat_template = {"string": source, "file": "overridden", "list": named_templates}[storage]
    write_tokenizer_config(directory, chat_template=chat_template, **fields)
    if storage == "file":
        (directory / "chat_template.jinja").write_text(source, "utf-8")
    model, tokenizer = load(directory), AutoTokenizer.from_pretrained(directory)
    save_checkpoint(model, tmp_path)  # as a static site does
    native_model = load(tmp_path)

    @settings(max_examples=20)
    @given(st.none() | CONTENTS, st.lists(st.tuples(CONTENTS, CONTENTS), max_size=2), CONTENTS)
    def check_ids(system, turns, text):
        history = [
            {"role": role, "content": content}
            for turn in turns
            for role, content in zip(("user", "assistant"), turn, strict=True)
        ]
        messages = [{"role": "system", "content": system}] * bool(system) + [
            *history,
            {"role": "user", "content": text},
        ]
        expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        experiment = Experiment(model="", text=text, chat={"system": system, "history": history})
        assert (
            model.encode_experiment(experiment) == native_model.encode_experiment(experiment) == {"decoder": expected}
        )

    check_ids()


@pytest.mark.parametrize(
    ("model_type", "chat_template", "expected_code"),
    [
        ("gpt2", "{% if %}", "broken_chat_template"),
        ("gpt2", 7, "no_chat_template"),
        ("t5", TEMPLATES["headers"], "no_chat_template"),
    ],
)
def test_unusable_template_affects_only_chat(copy_checkpoint, model_type, chat_template, expected_code):
    directory = copy_checkpoint(model_type)
    write_tokenizer_config(directory, chat_template=chat_template, extra_ids=0)
    model = load(directory)
    assert "role" not in model.run("The cat").tokens["decoder"][0]
    with pytest.raises(Refusal) as error:
        model.run("The cat", chat={})
    assert error.value.code == expected_code
