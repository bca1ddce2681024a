"""Every key of transformers' config classes is honored, rejected by name, or has no effect on inference."""

import dataclasses
import inspect
import json
import re
from importlib import import_module

import pytest
import transformers

from streamglass.model import Refusal, load
from streamglass.model.checkpoints.hugging_face import ARCHITECTURES, COMMON_FIXED_SETTINGS, GenerationSettings
from tests.support.parity import ReferenceModel, assert_matches_reference
from tests.support.random_checkpoints import MODEL_DEFINITIONS, MODEL_TYPES, update_json_file

TEXT = "The cat sat on the mat and I like the red house in Paris"
FAMILY_KEYS = {"is_causal", "is_encoder_decoder"}  # rejected unless they agree with the model's family
INERT_KEYS = {
    # Metadata, and options that do not change the result. Both libraries are compared in float32.
    "transformers_version", "dtype", "output_hidden_states", "return_dict", "use_cache", "chunk_size_feed_forward",
    "pretraining_tp", "_attn_implementation",
    # Training.
    "initializer_range", "initializer_factor", "resid_pdrop", "embd_pdrop", "attn_pdrop", "attention_dropout",
    "hidden_dropout_prob", "attention_probs_dropout_prob", "dropout_rate",
    # Classification heads: test_output_heads.py has an encoder's, and the others are rejected.
    "id2label", "label2id", "num_labels", "problem_type", "classifier_dropout", "hidden_dropout", "summary_type",
    "summary_use_proj", "summary_activation", "summary_proj_to_labels", "summary_first_dropout", "summary_last_dropout",
    # The tokenizer adds a text's start token, and no text is padded.
    "bos_token_id", "pad_token_id",
}  # fmt: skip
INERT_KEYS_BY_MODEL_TYPE = {
    "gpt2": {"reorder_and_upcast_attn"},  # computes the same scores in float32
    "gpt_neox": {"is_decoder"},  # never read
    "bert": {"embedding_size"},  # only disables a check of the sizes
    **dict.fromkeys(("roberta", "xlm-roberta"), frozenset({"embedding_size"})),
    # Dropout, and the initial values of the position embeddings, which are stored.
    "distilbert": {"dropout", "qa_dropout", "seq_classif_dropout", "sinusoidal_pos_embds"},
    "t5": {"is_decoder"},  # overwritten for each stack
}
# Values that another number or a negation would not produce, and keys that the classes read but do not declare.
EXTRA_PERTURBATIONS = {
    "return_dict": [],  # transformers' models fail with false
    "is_causal": [True, False, None],
    "sliding_window": [2],
    "attention_chunk_size": [2],
    "partial_rotary_factor": [0.5],
    "rope_theta": [500.0],
    "tie_word_embeddings": [False, True],
    "scale_decoder_outputs": [False, None],
    "is_gated_act": [True, None],
    "dense_act_fn": ["gelu"],
    "feed_forward_proj": ["gelu"],
    "hidden_act": ["relu"],
    "activation_function": ["relu"],
}


def get_config_class(model_type):
    return transformers.CONFIG_MAPPING[model_type]


def list_accepted_keys(architecture_type):
    aliases = [field.validation_alias for field in architecture_type.model_fields.values() if field.validation_alias]
    return {*architecture_type.model_fields, *(key for alias in aliases for key in alias.choices)}


def list_perturbations(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value // 2, value * 2]
    return [0.3] if isinstance(value, float) else [2] if value is None else []


def assert_matches_transformers(directory):
    model = load(directory)
    fields = {"target": "I like the cat"} if model.config.family == "encoder-decoder" else {}
    assert_matches_reference(model.run(TEXT, **fields), ReferenceModel(directory))


@pytest.mark.parametrize("model_type", MODEL_DEFINITIONS)
def test_every_config_key_is_honored_rejected_or_listed_as_inert(model_type):
    config_class, architecture_type = get_config_class(model_type), ARCHITECTURES[model_type]
    source = inspect.getsource(import_module(config_class.__module__.replace(".configuration_", ".modeling_")))
    keys = {field.name for field in dataclasses.fields(config_class)} | config_class.attribute_map.keys()
    keys |= set(re.findall(r'\bconfig(?:\.|, ")(\w+)', source))
    rejected_keys = FAMILY_KEYS | COMMON_FIXED_SETTINGS.keys() | architecture_type.fixed_settings.keys()
    inert_keys = INERT_KEYS | INERT_KEYS_BY_MODEL_TYPE.get(model_type, set())
    assert keys - list_accepted_keys(architecture_type) - rejected_keys - inert_keys == set()


@pytest.mark.parametrize("model_type", MODEL_DEFINITIONS)
def test_config_defaults_equal_those_of_transformers(model_type):
    architecture_type, reference = ARCHITECTURES[model_type], get_config_class(model_type)()
    assert architecture_type().build_config() == architecture_type(**reference.to_dict()).build_config()
    assert architecture_type().eos_token_id == reference.eos_token_id


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_perturbed_config_key_matches_transformers_or_is_rejected(copy_checkpoint, model_type):
    path, config_class = copy_checkpoint(model_type) / "config.json", get_config_class(model_type)
    settings, reference_config = json.loads(path.read_bytes()), config_class.from_pretrained(path.parent)
    keys = [*(field.name for field in dataclasses.fields(config_class)), *config_class.attribute_map]
    perturbations = {key: list_perturbations(getattr(reference_config, key)) for key in keys} | EXTRA_PERTURBATIONS
    compared_count = 0
    for key, value in [(key, value) for key, values in perturbations.items() for value in values]:
        path.write_text(json.dumps(settings | {key: value}))
        try:
            load(path.parent)
        except Refusal as error:
            is_size_error = error.code in (
                "impossible_sizes",
                "missing_tensor",
                "unexpected_tensor",
                "misshapen_tensor",
            )
            assert is_size_error or key in str(error), (key, value, error)
            continue
        try:
            ReferenceModel(path.parent)
        except Exception:  # transformers rejects the value, so there is no reference
            continue
        try:
            assert_matches_transformers(path.parent)
        except Exception as error:
            error.add_note(f"{key}: {value}")
            raise
        compared_count += 1
    assert compared_count > 15


@pytest.mark.parametrize("keeps_canonical_key", [False, True])
@pytest.mark.parametrize(
    ("model_type", "alias"),
    [(model_type, alias) for model_type in MODEL_TYPES for alias in get_config_class(model_type).attribute_map],
)
def test_config_alias_matches_transformers(copy_checkpoint, model_type, alias, keeps_canonical_key):
    path, key = copy_checkpoint(model_type) / "config.json", get_config_class(model_type).attribute_map[alias]
    value = json.loads(path.read_bytes())[key]
    update_json_file(path, removed_keys=[] if keeps_canonical_key else [key], **{alias: value, key: 2 * value})
    assert_matches_transformers(path.parent)


@pytest.mark.parametrize("model_type", ["llama", "qwen2"])
@pytest.mark.parametrize(
    ("updates", "expected_base"),
    [
        ({"rope_scaling": {}}, 500),
        ({"rope_scaling": None, "rope_theta": 70.0}, 500),
        ({"rope_scaling": {"type": "default"}}, 10_000),
        ({"rope_scaling": {"factor": 1.0}, "rope_theta": 70.0}, 70),
        ({"rope_scaling": {"rope_type": "default", "rope_theta": 30.0}}, 30),
        ({"rope_parameters": {}, "rope_theta": 70.0}, 70),
    ],
    ids=str,
)
def test_rope_keys_match_transformers(copy_checkpoint, model_type, updates, expected_base):
    directory = copy_checkpoint(model_type)
    update_json_file(directory / "config.json", **{"rope_parameters": {"rope_theta": 500.0}} | updates)
    assert load(directory).config.rope_base == expected_base
    assert_matches_transformers(directory)


def test_loader_rejects_rope_parameters_per_layer_type(copy_checkpoint):
    directory = copy_checkpoint("qwen2")
    update_json_file(directory / "config.json", rope_parameters={"full_attention": {"rope_theta": 500.0}})
    with pytest.raises(Refusal, match=r"rope_parameters\.full_attention"):
        load(directory)


def test_every_special_token_of_generation_config_is_honored_or_listed():
    """The other keys are decoding options, which a request supplies. None of them changes the logits."""
    keys = {key for key in vars(transformers.GenerationConfig()) if key.endswith("token_id")}
    assert keys - GenerationSettings.model_fields.keys() == {
        "pad_token_id",
        "forced_bos_token_id",
        "forced_eos_token_id",
    }


def test_decoder_starts_with_bos_token_if_no_start_token_is_set(copy_checkpoint):
    directory = copy_checkpoint("t5")
    for filename in ("config.json", "generation_config.json"):
        update_json_file(directory / filename, removed_keys=["decoder_start_token_id"], bos_token_id=5)
    run = load(directory).run(TEXT)
    reference = ReferenceModel(directory).model
    expected_id = reference.generate(reference.dummy_inputs["input_ids"], max_new_tokens=1)[0, 0]
    assert run.token_ids["decoder"] == [expected_id] == [5]
