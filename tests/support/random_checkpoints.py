"""Small random checkpoints of every Hugging Face architecture, saved by transformers."""

import json
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

WORDS = [
    "the", "of", "and", "to", "in", "is", "it", "on", "a", "I", "cat", "sat", "mat", "like", "red", "house", "The",
    "capital", "city", "France", "Paris",
]  # fmt: skip
ROBERTA_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
PRINTABLE_CHARACTERS = [chr(code_point) for code_point in range(33, 127)]

COMMON_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 512,
}
# By `model_type`: the name of the class in transformers, and its config.
MODEL_DEFINITIONS = {
    "gpt2": (
        "GPT2LMHeadModel",
        {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512, "bos_token_id": 0, "eos_token_id": 0},
    ),
    "gpt_neox": ("GPTNeoXForCausalLM", COMMON_SIZES | {"rotary_pct": 0.5, "eos_token_id": 0}),
    "llama": ("LlamaForCausalLM", COMMON_SIZES | {"num_key_value_heads": 2, "bos_token_id": 1, "eos_token_id": 2}),
    "mistral": ("MistralForCausalLM", COMMON_SIZES | {"num_key_value_heads": 2, "sliding_window": 3}),
    "qwen2": ("Qwen2ForCausalLM", COMMON_SIZES | {"num_key_value_heads": 2, "eos_token_id": 0}),
    "qwen3": (
        "Qwen3ForCausalLM",
        COMMON_SIZES
        | {"num_key_value_heads": 2, "head_dim": 12, "eos_token_id": 0}
        | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1},
    ),
    "bert": ("BertForMaskedLM", COMMON_SIZES),
    "distilbert": ("DistilBertForMaskedLM", {"dim": 32, "hidden_dim": 48, "n_layers": 2, "n_heads": 4}),
    "roberta": ("RobertaForMaskedLM", COMMON_SIZES),
    "xlm-roberta": ("XLMRobertaForMaskedLM", COMMON_SIZES | {"type_vocab_size": 1}),
    "t5": (
        "T5ForConditionalGeneration",
        {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0},
    ),
}
# XLM-RoBERTa has RoBERTa's modules, so only the tests of its keys, tokenizer and output heads include it.
MODEL_TYPES = tuple(model_type for model_type in MODEL_DEFINITIONS if model_type != "xlm-roberta")
ENCODER_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta")


def save_random_checkpoint(
    model_type,
    directory,
    *,
    dtype="float32",
    max_shard_size="1GB",
    base_model_only=False,
    class_name=None,
    **config_overrides,
):
    """Save two blocks of four heads per stack, with a tokenizer for any English text. Return `directory`."""
    import torch  # slow to import, and most tests that import this module do not need it
    import transformers

    directory = Path(directory)
    tokenizer = TOKENIZER_BUILDERS[model_type]()
    default_class_name, settings = MODEL_DEFINITIONS[model_type]
    model_class = getattr(transformers, class_name or default_class_name)
    settings = {"vocab_size": tokenizer.get_vocab_size()} | settings | config_overrides
    model = model_class(model_class.config_class(**settings))
    generator = torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        is_gain = weight.ndim == 1 and name.endswith("weight")
        # T5 does not scale its attention scores, so its query weights are smaller.
        std = 0.1 if name.endswith("Attention.q.weight") else 0.25
        weight.data = is_gain + std * torch.randn(weight.shape, generator=generator)
    model.to(getattr(torch, dtype))
    transformers.logging.disable_progress_bar()
    (model.base_model if base_model_only else model).save_pretrained(directory, max_shard_size=max_shard_size)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


def replace_tokenizer_file(directory):
    """Replace tokenizer.json with vocab.txt, or with vocab.json and merges.txt."""
    path = directory / "tokenizer.json"
    Tokenizer.from_file(str(path)).model.save(str(directory))
    path.unlink()


def update_json_file(path, *, removed_keys=(), **updates):
    settings = json.loads(path.read_text("utf-8")) | updates
    path.write_text(json.dumps({key: value for key, value in settings.items() if key not in removed_keys}), "utf-8")


def _assign_ids(tokens):
    return {token: token_id for token_id, token in enumerate(dict.fromkeys(tokens))}


def _build_bpe_tokenizer(special_tokens, alphabet, space_symbol, **options):
    """Return a BPE tokenizer whose merges build each of `WORDS`, after a space, one letter at a time."""
    prefix_pairs = ((space_symbol + word[:index], letter) for word in WORDS for index, letter in enumerate(word))
    merges = list(dict.fromkeys(prefix_pairs))
    return Tokenizer(models.BPE(_assign_ids([*special_tokens, *alphabet, *map("".join, merges)]), merges, **options))


def _build_byte_level_tokenizer():
    tokenizer = _build_bpe_tokenizer(["<|endoftext|>"], sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġ")
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def _build_byte_fallback_tokenizer():
    special_tokens, byte_tokens = ["<unk>", "<s>", "</s>"], [f"<0x{byte:02X}>" for byte in range(256)]
    alphabet = [*byte_tokens, "▁", *PRINTABLE_CHARACTERS]
    tokenizer = _build_bpe_tokenizer(special_tokens, alphabet, "▁", unk_token="<unk>", byte_fallback=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return _add_special_tokens(tokenizer, special_tokens, "<s> $A")


def _build_word_piece_tokenizer():
    special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = [*PRINTABLE_CHARACTERS, *(f"##{character}" for character in PRINTABLE_CHARACTERS), *WORDS]
    tokenizer = Tokenizer(models.WordPiece(_assign_ids([*special_tokens, *map(str.lower, tokens)]), unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    return _add_special_tokens(tokenizer, special_tokens, "[CLS] $A [SEP]")


def _build_unigram_tokenizer(special_tokens=("<pad>", "</s>", "<unk>"), template="$A </s>"):
    tokens = [*special_tokens, "▁", *PRINTABLE_CHARACTERS, *(f"▁{word}" for word in WORDS)]
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=tokens.index("<unk>")))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    return _add_special_tokens(tokenizer, list(special_tokens), template)


def _build_roberta_tokenizer():
    tokenizer = _build_bpe_tokenizer(ROBERTA_TOKENS, sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġ")
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return _add_special_tokens(tokenizer, ROBERTA_TOKENS, "<s> $A </s>")


def _add_special_tokens(tokenizer, special_tokens, template):
    """Register `special_tokens`, and a post-processor that inserts them as in `template`. Return `tokenizer`."""
    tokenizer.add_special_tokens(special_tokens)
    tokens_with_ids = [(token, tokenizer.token_to_id(token)) for token in special_tokens]
    tokenizer.post_processor = processors.TemplateProcessing(single=template, special_tokens=tokens_with_ids)
    return tokenizer


TOKENIZER_BUILDERS = {
    "gpt2": _build_byte_level_tokenizer,
    "gpt_neox": _build_byte_level_tokenizer,
    "llama": _build_byte_fallback_tokenizer,
    "mistral": _build_byte_fallback_tokenizer,
    "qwen2": _build_byte_level_tokenizer,
    "qwen3": _build_byte_level_tokenizer,
    "bert": _build_word_piece_tokenizer,
    "distilbert": _build_word_piece_tokenizer,
    "roberta": _build_roberta_tokenizer,
    "xlm-roberta": lambda: _build_unigram_tokenizer(ROBERTA_TOKENS, "<s> $A </s>"),
    "t5": _build_unigram_tokenizer,
}
