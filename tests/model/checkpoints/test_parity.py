"""Parity with transformers on small random checkpoints of every architecture and setting."""

import pytest
from safetensors.numpy import load_file, save_file

from streamglass.model import load
from streamglass.model.errors import LimitExceededError
from streamglass.model.generation import generate
from tests.support.parity import INTERVENTION_BUILDERS, ReferenceModel, assert_matches_reference, run_with_token_count
from tests.support.random_checkpoints import ENCODER_TYPES, MODEL_TYPES, save_random_checkpoint, update_json_file

CHECKPOINT_VARIANTS = [
    *((model_type, {"dtype": dtype}) for model_type in MODEL_TYPES for dtype in ("float16", "bfloat16")),
    *((model_type, {"max_shard_size": "20KB"}) for model_type in MODEL_TYPES),
    *((model_type, {"tie_word_embeddings": tied}) for model_type in MODEL_TYPES for tied in (True, False)),
    *(("gpt2", {"activation_function": name}) for name in ("relu", "gelu", "gelu_python", "silu", "swish")),
    *(("gpt2", {"activation_function": name}) for name in ("gelu_fast", "gelu_pytorch_tanh")),
    *(("gpt2", {"activation_function": name}) for name in ("gelu_accurate", "gelu_python_tanh")),
    ("gpt2", {"reorder_and_upcast_attn": True}),
    ("gpt2", {"base_model_only": True}),
    ("gpt2", {"n_inner": 20, "layer_norm_epsilon": 0.1}),
    ("gpt2", {"scale_attn_weights": False}),
    ("gpt2", {"vocab_size": 512}),
    ("llama", {"base_model_only": True, "tie_word_embeddings": True}),
    ("llama", {"num_key_value_heads": 1, "head_dim": 12}),
    ("llama", {"num_key_value_heads": 4, "rms_norm_eps": 0.1}),
    ("llama", {"attention_bias": True}),
    ("llama", {"mlp_bias": True, "hidden_act": "gelu"}),
    ("llama", {"rope_parameters": {"rope_type": "default", "rope_theta": 50.0}}),
    ("qwen2", {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}, "sliding_window": 4}),
    (
        "qwen2",
        {"use_sliding_window": True, "sliding_window": 4, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    ("qwen3", {"attention_bias": True, "use_sliding_window": False, "rms_norm_eps": 0.1}),
    ("mistral", {"sliding_window": None, "head_dim": 12}),
    ("mistral", {"sliding_window": 1}),
    ("gpt_neox", {"use_parallel_residual": False, "attention_bias": False, "rotary_pct": 1.0}),
    ("gpt_neox", {"base_model_only": True, "tie_word_embeddings": True}),
    ("xlm-roberta", {"hidden_act": "relu", "pad_token_id": 3}),
    ("bert", {"hidden_act": "relu", "type_vocab_size": 1, "layer_norm_eps": 0.1}),
    ("t5", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    ("t5", {"feed_forward_proj": "gated-silu"}),
    ("t5", {"feed_forward_proj": "gelu", "layer_norm_epsilon": 0.1}),
    ("t5", {"num_decoder_layers": 3, "d_kv": 5}),
    ("t5", {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}),
]

# At a base of 100, the pairs of a head have 10, 3.2, 1.02 and 0.32 rotations within 64 tokens.
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
YARN_ROPE = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 64}
# Each is a model type, its `rope_scaling`, and other keys of config.json.
ROPE_VARIANTS = [
    ("llama", {"type": "linear", "factor": 2.5}, {}),
    ("llama", LLAMA3_ROPE | {"original_max_position_embeddings": 64}, {}),
    ("llama", LLAMA3_ROPE, {"max_position_embeddings": 64}),
    ("llama", YARN_ROPE, {"original_max_position_embeddings": 32}),
    ("llama", YARN_ROPE | {"factor": None}, {}),
    ("llama", YARN_ROPE | {"beta_fast": 4.0, "beta_slow": 0.5, "truncate": False, "attention_factor": 0.8}, {}),
    ("llama", YARN_ROPE | {"mscale": 1.5, "mscale_all_dim": 0.5}, {}),
    ("qwen3", YARN_ROPE, {}),
    ("gpt_neox", YARN_ROPE, {"rotary_pct": 0.75, "rotary_emb_base": 50}),
]


@pytest.fixture(scope="module", params=MODEL_TYPES)
def model_and_reference(request, tmp_path_factory):
    directory = save_random_checkpoint(request.param, tmp_path_factory.mktemp(request.param))
    return load(directory), ReferenceModel(directory)


def assert_checkpoint_matches_reference(directory):
    assert_matches_reference(run_with_token_count(load(directory), 40), ReferenceModel(directory))


@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize("token_count", [1, 2, 17, 300])
def test_architecture_matches_transformers(model_and_reference, token_count, intervention):
    model, reference = model_and_reference
    fields = INTERVENTION_BUILDERS[intervention](model.config)
    assert_matches_reference(run_with_token_count(model, token_count, **fields), reference)


def test_sublayer_ablation_matches_transformers(model_and_reference):
    model, reference = model_and_reference
    for name in model.config.sublayers:
        assert_matches_reference(run_with_token_count(model, 9, ablations=[{"station": name}]), reference)


@pytest.mark.parametrize("intervention", ["head ablations", "mask overrides"])
def test_intervened_run_differs_from_reference_baseline(model_and_reference, intervention):
    """Otherwise the parity tests would pass with the intervention ignored."""
    model, reference = model_and_reference
    intervened_run = run_with_token_count(model, 17, **INTERVENTION_BUILDERS[intervention](model.config))
    baseline_probs = reference.compute_tensors(run_with_token_count(model, 17))["probs"]
    assert abs(intervened_run["probs"] - baseline_probs).max() > 1e-3


@pytest.mark.parametrize("intervention", INTERVENTION_BUILDERS)
@pytest.mark.parametrize(
    "model_and_reference", [name for name in MODEL_TYPES if name not in ENCODER_TYPES], indirect=True
)
def test_greedy_decoding_matches_transformers_with_and_without_kv_cache(model_and_reference, intervention):
    model, reference = model_and_reference
    run = model.run("The cat sat on the mat", **INTERVENTION_BUILDERS[intervention](model.config))
    expected_ids = reference.generate_greedily(run, 24)
    for use_kv_cache in (True, False):
        assert [token["id"] for token in generate(run, 24, cache=use_kv_cache)] == expected_ids


@pytest.mark.parametrize(("model_type", "options"), CHECKPOINT_VARIANTS, ids=str)
def test_checkpoint_variant_matches_transformers(tmp_path, model_type, options):
    assert_checkpoint_matches_reference(save_random_checkpoint(model_type, tmp_path, **options))


@pytest.mark.parametrize("model_type", ["llama", "qwen2"])
def test_loader_reads_legacy_rope_keys(tmp_path, model_type):
    save_random_checkpoint(model_type, tmp_path)
    update_json_file(tmp_path / "config.json", removed_keys=["rope_parameters"], rope_theta=50, rope_scaling=None)
    assert load(tmp_path).config.rope_base == 50
    assert_checkpoint_matches_reference(tmp_path)


@pytest.mark.parametrize(("model_type", "rope_scaling", "updates"), ROPE_VARIANTS, ids=str)
def test_rope_scaling_matches_transformers(copy_checkpoint, model_type, rope_scaling, updates):
    directory = copy_checkpoint(model_type)
    settings = {"rope_scaling": rope_scaling, "rope_theta": 100.0} | updates
    update_json_file(directory / "config.json", removed_keys=["rope_parameters"], **settings)
    assert load(directory).config.rope_scaling.factor > 1
    assert_checkpoint_matches_reference(directory)


def test_dynamic_rope_matches_transformers_up_to_trained_length_and_rejects_more(copy_checkpoint):
    directory = copy_checkpoint("llama")
    rope_scaling = {"rope_type": "dynamic", "factor": 4.0}
    update_json_file(directory / "config.json", rope_scaling=rope_scaling, max_position_embeddings=40)
    model = load(directory)
    run = run_with_token_count(model, 40)
    assert run.token_counts == {"decoder": 40}
    assert_matches_reference(run, ReferenceModel(directory))
    with pytest.raises(LimitExceededError, match="40"):
        run_with_token_count(model, 41)
    with pytest.raises(LimitExceededError, match="40"):
        list(generate(run, 2))


@pytest.mark.parametrize("is_declared_tied", [True, False])
def test_loader_reads_untied_t5_with_legacy_and_current_keys(tmp_path, is_declared_tied):
    """Flan-T5's published config.json declares it untied. Saved by transformers 5, it declares it tied and unscaled."""
    save_random_checkpoint("t5", tmp_path, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    tensors = load_file(tmp_path / "model.safetensors")
    save_file(tensors | {"lm_head.weight": tensors["shared.weight"][::-1].copy()}, tmp_path / "model.safetensors")
    removed_keys = [] if is_declared_tied else ["scale_decoder_outputs", "dense_act_fn", "is_gated_act"]
    update_json_file(tmp_path / "config.json", removed_keys=removed_keys, tie_word_embeddings=is_declared_tied)
    config = load(tmp_path).config
    assert (config.tied, config.scale_output) == (False, False)
    assert_checkpoint_matches_reference(tmp_path)


@pytest.mark.parametrize("stored_names", [("lm_head.weight",), ("lm_head.weight", "model.embed_tokens.weight")])
def test_loader_holds_one_tied_matrix_under_any_stored_name(tmp_path, stored_names):
    path = save_random_checkpoint("llama", tmp_path, tie_word_embeddings=True) / "model.safetensors"
    tensors = load_file(path)
    embedding_matrix = tensors.pop("model.embed_tokens.weight")
    save_file(tensors | dict.fromkeys(stored_names, embedding_matrix), path)
    assert "output.table" not in load(tmp_path).weights
    assert_checkpoint_matches_reference(tmp_path)
