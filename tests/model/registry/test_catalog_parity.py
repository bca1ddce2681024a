"""Parity with transformers on the catalog's checkpoints. GPT-2 is always tested, and the others by `make parity`."""

from collections import defaultdict

import numpy as np
import pytest
from transformers import AutoTokenizer

from streamglass.model.generation import generate
from streamglass.model.registry.catalog import CATALOG, TEXT_MODEL_IDS
from tests.support.float64_parity import assert_matches_in_float64
from tests.support.parity import (
    INTERVENTION_BUILDERS,
    ReferenceModel,
    assert_matches_reference,
    build_model_params,
    run_with_token_count,
)
from tests.support.shared_models import load_shared_model

IDS_WITH_DECODER = [model_id for model_id in TEXT_MODEL_IDS if CATALOG[model_id].family != "encoder"]
IOI_PROMPT = "When Mary and John went to the store, John gave a drink to"
TRANSLATION_PROMPT = "translate English to French: I like the red house."
TOKENIZER_TEXTS = [
    IOI_PROMPT,
    TRANSLATION_PROMPT,
    "猫在沙发上 🙂 sofà",
    "“curly” it’s a\u00a0b\tc\nd",
    " spaces  before and between",
    "the the the the",
    "</script><img src=x onerror=alert(1)> {{7*7}} =1+1",
    "שלום עולם مرحبا",
    "1234567 3.14 naïve CAFÉ",
]


def parametrize_models(*model_ids):
    return pytest.mark.parametrize("model", build_model_params(model_ids), indirect=True, scope="module")


def build_parity_params(*values):
    """Return `values` as parameters that only `make parity` selects."""
    return [pytest.param(value, marks=pytest.mark.parity) for value in values]


@pytest.fixture(scope="module", params=build_model_params(TEXT_MODEL_IDS))
def model(request):
    return load_shared_model(request.param)


@pytest.fixture(scope="module")
def reference(model):
    return ReferenceModel(CATALOG[model.id].find_cached_directory())


@pytest.fixture(scope="module")
def max_errors(model):
    """The largest error per tensor part. `pytest -s` prints them as a row of the table in docs/models.md."""
    errors = defaultdict(float)
    yield errors
    cells = [f"{errors[part]:.0e}" for part in ("stream", "write", "pattern", "act", "probs")]
    print(f"\n| `{model.id}` | {' | '.join(cells)} |")


def get_top_prediction(run, position):
    """Return the label of the most probable token at `position`, and its probability to three decimals."""
    probs = run.tensor("probs", rows=position % run.token_counts[run.output_stack])
    return run.model.vocabulary.label_token(int(probs.argmax()))["text"], round(float(probs.max()), 3)


@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize("token_count", [1, 17, *build_parity_params(2, 64, 300)])
def test_tensors_match_transformers(model, reference, max_errors, token_count, intervention):
    run = run_with_token_count(model, token_count, **INTERVENTION_BUILDERS[intervention](model.config))
    assert token_count < 3 or set(run.token_counts.values()) == {token_count}
    assert_matches = assert_matches_in_float64 if model.id == "pythia-70m" else assert_matches_reference
    for part, error in assert_matches(run, reference).items():
        max_errors[part] = max(max_errors[part], error)


@parametrize_models(*IDS_WITH_DECODER)
@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize("token_count", [4, *build_parity_params(24)])
def test_greedy_decoding_matches_transformers_with_and_without_kv_cache(model, reference, intervention, token_count):
    prompt = TRANSLATION_PROMPT if "t5" in model.id else IOI_PROMPT
    run = model.run(prompt, **INTERVENTION_BUILDERS[intervention](model.config))
    expected_ids = reference.generate_greedily(run, token_count)
    for use_kv_cache in (True, False):
        assert [token["id"] for token in generate(run, token_count, cache=use_kv_cache)] == expected_ids


@parametrize_models(*TEXT_MODEL_IDS, "vit-base")
def test_catalog_entry_matches_downloaded_files(model, reference):
    entry = CATALOG[model.id]
    assert entry.parameter_count == model.parameters == reference.model.num_parameters()
    directory = entry.find_cached_directory()
    assert entry.download_bytes == sum((directory / filename).stat().st_size for filename in entry.filenames)
    if reference.model.config.is_encoder_decoder:
        expected_family = "encoder-decoder"
    else:
        expected_family = "decoder" if reference.model.can_generate() else "encoder"
    assert entry.family == model.config.family == expected_family


def test_token_ids_match_transformers(model, reference):
    entry, vocabulary = CATALOG[model.id], model.vocabulary
    tokenizer = AutoTokenizer.from_pretrained(entry.repo_id, revision=entry.revision)
    # transformers drops a trailing space that Flan-T5's tokenizer.json preserves. Streamglass follows the file.
    for text in TOKENIZER_TEXTS if model.id == "flan-t5-small" else [*TOKENIZER_TEXTS, "a final space "]:
        assert vocabulary.encode(text) == tokenizer(text).input_ids, text
    assert vocabulary.mask_id == tokenizer.mask_token_id
    assert vocabulary.end_ids == (() if entry.family == "encoder" else (tokenizer.eos_token_id,))
    assert vocabulary.decoder_start_id == getattr(reference.model.config, "decoder_start_token_id", None)


@parametrize_models("gpt2")
@pytest.mark.parametrize(("ablated_heads", "expected"), [([], 0.446), ([(10, 7)], 0.676), ([(8, 10)], 0.487)])
def test_gpt2_predicts_indirect_object(model, ablated_heads, expected):
    ablations = [{"station": f"decoder.{block}.self_attn", "head": head} for block, head in ablated_heads]
    assert get_top_prediction(model.run(IOI_PROMPT, ablations=ablations), -1) == (" Mary", expected)


@parametrize_models("smollm2-135m")
def test_smollm2_predicts_city_of_landmark(model):
    assert get_top_prediction(model.run("The Eiffel Tower is located in the city of"), -1) == (" Paris", 0.881)


@parametrize_models("bert-base-uncased")
def test_bert_predicts_masked_capital(model):
    assert get_top_prediction(model.run("The capital of France is [MASK]."), 6) == ("paris", 0.417)


@parametrize_models("t5-small")
def test_t5_translates_into_french(model):
    assert model.generate(TRANSLATION_PROMPT, 20)["text"] == "Je m'aime la maison rouge."


@parametrize_models(*IDS_WITH_DECODER)
@pytest.mark.parametrize("token_count", [2, 9, *build_parity_params(3, 8, 10, 16, 17, 33, 65, 130)])
def test_decoder_prefix_output_is_independent_of_later_tokens(model, token_count):
    prefix_length, ids = token_count // 2, list(range(1000, 999 + token_count))
    modified_ids = ids[: prefix_length - 1] + [token_id + 500 for token_id in ids[prefix_length - 1 :]]
    output, modified_output = (
        model.run("The", continuation=continuation)["decoder.out"] for continuation in (ids, modified_ids)
    )
    assert len(output) == token_count
    assert np.array_equal(output[:prefix_length], modified_output[:prefix_length])
    assert not np.allclose(output[prefix_length], modified_output[prefix_length])
