"""SmolLM2 Instruct's greedy replies equal those of transformers with the model's template."""

import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from streamglass.model import load
from streamglass.model.registry.catalog import CATALOG

MODEL_ID = "smollm2-135m-instruct"
MAX_TOKEN_COUNT = 24


@pytest.mark.parity
@pytest.mark.parametrize("system", [None, "You are a pirate."])
def test_greedy_replies_match_transformers_over_three_turns(system):
    model, directory = load(MODEL_ID), CATALOG[MODEL_ID].find_cached_directory()
    tokenizer = AutoTokenizer.from_pretrained(directory)
    reference = AutoModelForCausalLM.from_pretrained(directory, dtype="float32")
    history = []
    for text in ("What is the capital of France?", "And of Italy?", "Write 12 + 30 in words. 谢谢"):
        reply = model.generate(text, MAX_TOKEN_COUNT, chat={"system": system, "history": history})
        history.append({"role": "user", "content": text})
        messages = [{"role": "system", "content": system}, *history] if system else history
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        [output_ids] = reference.generate(**inputs, max_new_tokens=MAX_TOKEN_COUNT, do_sample=False)
        expected_ids = output_ids[inputs["input_ids"].shape[1] :].tolist()
        assert [token["id"] for token in reply["tokens"]] == expected_ids
        assert reply["text"] == tokenizer.decode(expected_ids, skip_special_tokens=True)
        history.append({"role": "assistant", "content": reply["text"]})
